package partition

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// Follower identifies a replica that fetches.
type Follower struct {
	NodeID      int32
	BrokerEpoch int64
	LogStart    kafka.Offset
	Synced      kafka.Offset // see Partition.Synced
	Watch       *Watch       // its session's, or nil
}

// ReadRequest is one partition's part of a fetch.
type ReadRequest struct {
	logstore.ReadRequest
	CurrentEpoch     kafka.LeaderEpoch // or NoEpoch
	LastFetchedEpoch kafka.LeaderEpoch // or NoEpoch
	LeaderOnly       bool
}

// ReadResult is what a fetch found. The caller releases Records.
type ReadResult struct {
	Records   logstore.Region
	Aborted   []logstore.Aborted // for a reader of committed records
	Bounds    logstore.Bounds
	Diverging kafka.EpochEnd // NoEpochEnd unless the reader must cut its tail
	Mark      Mark
}

// Mark is where a read began, for asking later what has arrived since.
type Mark struct {
	log       *logstore.Log
	epoch     kafka.LeaderEpoch
	isolation logstore.Isolation
	from      logstore.Point
	start     kafka.Offset
}

// Read serves a consumer, or a follower whose progress is already recorded.
func (p *Partition) Read(request ReadRequest) (ReadResult, error) {
	p.mu.Lock()
	epoch, err := p.state.LeaderEpoch, p.admit(request.CurrentEpoch, request.LeaderOnly)
	p.mu.Unlock()
	if err != nil {
		return ReadResult{}, err
	}

	result, err := readLog(p.Log(), request)
	result.Mark.epoch = epoch
	// The log may have been cut and refilled since the role was checked.
	if p.Status().LeaderEpoch != epoch {
		result.Records.Release()
		return ReadResult{}, kerr.NotLeaderForPartition
	}
	return result, err
}

func readLog(log *logstore.Log, request ReadRequest) (ReadResult, error) {
	if last := request.LastFetchedEpoch; last != kafka.NoEpoch {
		end, bounds := log.EndOfEpoch(last), log.Bounds()
		if end == kafka.NoEpochEnd || request.Offset < bounds.Start {
			return ReadResult{}, kerr.OffsetOutOfRange
		}
		if end.Epoch < last || end.End < request.Offset {
			return ReadResult{Bounds: bounds, Diverging: end}, nil
		}
	}
	read, err := log.Read(request.ReadRequest)
	return ReadResult{
		Records:   read.Records,
		Aborted:   read.Aborted,
		Bounds:    read.Bounds,
		Diverging: kafka.NoEpochEnd,
		Mark:      Mark{log: log, isolation: request.Isolation, from: read.From, start: read.Bounds.Start},
	}, err
}

// ReadAsFollower serves a follower, and takes the offset that it asks for as
// proof that it holds everything below, unless its log diverges from ours.
func (p *Partition) ReadAsFollower(request ReadRequest, by Follower) (ReadResult, error) {
	request.LeaderOnly = true
	result, err := p.Read(request)
	if err == nil {
		if err := spareFollower(p.Log(), request, result); err != nil {
			result.Records.Release()
			return ReadResult{}, err
		}
	}
	if err != nil || result.Diverging != kafka.NoEpochEnd {
		return result, err
	}
	p.mu.Lock()
	effects, err := p.recordFetch(by, request.CurrentEpoch, result)
	p.mu.Unlock()
	if err != nil {
		result.Records.Release()
		return ReadResult{}, err
	}
	p.perform(effects)
	return result, nil
}

func (p *Partition) recordFetch(by Follower, claimed kafka.LeaderEpoch, read ReadResult) (effects, error) {
	l := p.leadership
	if l == nil || p.state.LeaderEpoch != read.Mark.epoch || p.Log() != read.Mark.log {
		return effects{}, kerr.NotLeaderForPartition
	}
	follower := l.follower(by.NodeID)
	if follower == nil && claimed == kafka.NoEpoch {
		return effects{}, kerr.NotLeaderForPartition
	}
	if follower == nil {
		// It may have heard of its assignment before we did, and should retry.
		return effects{}, kerr.UnknownLeaderEpoch
	}
	if by.BrokerEpoch != kafka.NoBrokerEpoch && by.BrokerEpoch < follower.brokerEpoch {
		return effects{}, kafka.Errorf(kerr.NotLeaderForPartition, "broker %d has restarted since it sent this fetch", by.NodeID)
	}
	startMoved := follower.start != by.LogStart
	var roused []*Watch
	if follower.watch != nil && (follower.watch != by.Watch || follower.end.Offset != read.Mark.from.Offset) {
		roused = append(roused, follower.endRest())
	}
	follower.fetched(by, read.Mark.from, read.Bounds.End.Offset, time.Now())

	effects := p.advance()
	effects.startsMoved, effects.roused = startMoved, roused
	if l.mayJoin(follower, p.Log().Bounds().HighWatermark.Offset) {
		effects.proposal = p.propose(append(slices.Clip(l.isr), by.NodeID))
	}
	return effects, nil
}

// Holder is a replica, and where its log ends.
type Holder struct {
	NodeID int32
	End    kafka.Offset
}

// Holders returns a leader, and then those of its ISR whose logs span offset.
// On a follower it returns nothing.
func (p *Partition) Holders(offset kafka.Offset) []Holder {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leadership == nil {
		return nil
	}
	holders := []Holder{{p.host.NodeID, p.Log().Bounds().End.Offset}}
	for _, follower := range p.leadership.followers {
		if slices.Contains(p.state.ISR, follower.id) && follower.start <= offset && offset <= follower.end.Offset {
			holders = append(holders, Holder{follower.id, follower.end.Offset})
		}
	}
	return holders
}

// Since returns how many bytes a read from mark would now find, with no I/O.
// It reports readAgain when only a read can tell: the role has changed, or the
// data goes on in a later segment.
func (p *Partition) Since(mark Mark) (bytes int64, readAgain bool) {
	if p.Status().LeaderEpoch != mark.epoch || p.Log() != mark.log {
		return 0, true
	}
	bounds := mark.log.Bounds()
	switch limit := bounds.Limit(mark.isolation); {
	case mark.from.Offset > bounds.End.Offset, mark.from.Offset < bounds.Start:
		return 0, true
	case mark.isolation == logstore.ToEnd && mark.start < bounds.Start:
		return 0, true // A deletion waits for followers to hear of it.
	case limit.Offset <= mark.from.Offset:
		return 0, false
	case limit.SegmentBase != mark.from.SegmentBase:
		return 0, true
	default:
		return int64(limit.Position - mark.from.Position), false
	}
}
