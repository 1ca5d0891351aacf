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
	Bounds    logstore.Bounds
	Diverging kafka.EpochEnd // NoEpochEnd unless the reader must cut its tail
	Mark      Mark
}

// Mark is where a read began, for asking later what has arrived since.
type Mark struct {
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

	result, err := p.readLog(request)
	result.Mark.epoch = epoch
	// The log may have been cut and refilled since the role was checked.
	if p.Status().LeaderEpoch != epoch {
		result.Records.Release()
		return ReadResult{}, kerr.NotLeaderForPartition
	}
	return result, err
}

func (p *Partition) readLog(request ReadRequest) (ReadResult, error) {
	if last := request.LastFetchedEpoch; last != kafka.NoEpoch {
		end, bounds := p.log.EndOfEpoch(last), p.log.Bounds()
		if end == kafka.NoEpochEnd || request.Offset < bounds.Start {
			return ReadResult{}, kerr.OffsetOutOfRange
		}
		if end.Epoch < last || end.End < request.Offset {
			return ReadResult{Bounds: bounds, Diverging: end}, nil
		}
	}
	read, err := p.log.Read(request.ReadRequest)
	return ReadResult{
		Records:   read.Records,
		Bounds:    read.Bounds,
		Diverging: kafka.NoEpochEnd,
		Mark:      Mark{isolation: request.Isolation, from: read.From, start: read.Bounds.Start},
	}, err
}

// ReadAsFollower serves a follower, and takes the offset that it asks for as
// proof that it holds everything below, unless its log diverges from ours.
func (p *Partition) ReadAsFollower(request ReadRequest, by Follower) (ReadResult, error) {
	request.LeaderOnly = true
	result, err := p.Read(request)
	if err != nil || result.Diverging != kafka.NoEpochEnd {
		return result, err
	}
	p.mu.Lock()
	effects, err := p.recordFetch(by, result)
	p.mu.Unlock()
	if err != nil {
		result.Records.Release()
		return ReadResult{}, err
	}
	p.perform(effects)
	return result, nil
}

func (p *Partition) recordFetch(by Follower, read ReadResult) (effects, error) {
	l := p.leadership
	if l == nil || p.state.LeaderEpoch != read.Mark.epoch {
		return effects{}, kerr.NotLeaderForPartition
	}
	follower := l.follower(by.NodeID)
	if follower == nil {
		// It may have heard of its assignment before we did, and should retry.
		return effects{}, kerr.UnknownLeaderEpoch
	}
	if by.BrokerEpoch != kafka.NoBrokerEpoch && by.BrokerEpoch < follower.brokerEpoch {
		return effects{}, kafka.Errorf(kerr.NotLeaderForPartition, "broker %d has restarted since it sent this fetch", by.NodeID)
	}
	startMoved := follower.start != by.LogStart
	follower.fetched(by, read.Mark.from, read.Bounds.End.Offset, time.Now())

	effects := p.advance()
	effects.startsMoved = startMoved
	if l.mayJoin(follower, p.log.Bounds().HighWatermark.Offset) {
		effects.proposal = p.propose(append(slices.Clip(l.isr), by.NodeID))
	}
	return effects, nil
}

// Since returns how many bytes a read from mark would now find, with no I/O.
// It reports readAgain when only a read can tell: the role has changed, or the
// data goes on in a later segment.
func (p *Partition) Since(mark Mark) (bytes int64, readAgain bool) {
	if p.Status().LeaderEpoch != mark.epoch {
		return 0, true
	}
	bounds := p.log.Bounds()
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
