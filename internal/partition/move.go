package partition

import (
	"errors"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// FutureEpoch is the one leader epoch of a future replica. It admits every batch.
const FutureEpoch kafka.LeaderEpoch = math.MaxInt32

// MoveChunk is how much a move copies at a time, unless one batch is larger.
const MoveChunk = 1 << 20

// Move is a replica on its way to another disk. The future replica follows the
// current one as a follower does its leader, whatever role the current one has.
type Move struct {
	Current, Future *Partition
}

// MoveTo begins to move p into future, a log that may hold an earlier attempt.
func (p *Partition) MoveTo(future *logstore.Log) *Move {
	m := &Move{Current: p, Future: New(p.name, future, p.host)}
	m.Future.state.LeaderEpoch = FutureEpoch
	return m
}

// Fetch answers the future replica as a leader would, with the records in
// buffer, which it may grow. A diverging epoch other
// than NoEpochEnd is for Reconcile, and OFFSET_OUT_OF_RANGE for Realign.
func (m *Move) Fetch(at Cursor, maxBytes int, buffer *[]byte) (fetched Fetched, diverging kafka.EpochEnd, err error) {
	log := m.Current.Log()
	read, err := log.Read(logstore.ReadRequest{Offset: at.End, MaxBytes: maxBytes, AtLeastOne: true})
	if err == nil {
		*buffer = slices.Grow((*buffer)[:0], read.Records.Len())[:read.Records.Len()]
		err = read.Records.ReadInto(*buffer)
		read.Records.Release()
	}
	// Checked after the read, since the log may have been cut and refilled just before it.
	if diverging = divergence(log, at); diverging != kafka.NoEpochEnd && at.End >= read.Bounds.Start {
		return Fetched{}, diverging, nil
	}
	fetched = Fetched{Records: *buffer, HighWatermark: read.Bounds.HighWatermark.Offset, Start: read.Bounds.Start, Purged: log.Purged()}
	return fetched, kafka.NoEpochEnd, err
}

// divergence allows for a copy whose last epoch the log has since lost whole.
func divergence(log *logstore.Log, at Cursor) kafka.EpochEnd {
	last := min(at.LastEpoch, log.LastEpoch())
	if end := log.EndOfEpoch(last); last != kafka.NoEpoch && (end.Epoch < at.LastEpoch || end.End < at.End) {
		return end
	}
	return kafka.NoEpochEnd
}

// ErrNotCaughtUp means that a move needs more fetching before it can finish.
var ErrNotCaughtUp = errors.New("the future replica has not caught up")

// Finish holds writes back, copies what is left, and has promote put the future
// log in the current one's place. The role, the ISR and whatever waits carry over.
func (m *Move) Finish(promote func() (*logstore.Log, error)) error {
	p := m.Current
	p.appendLock.Lock()
	p.setChangingLogs(true)
	err := m.copyRest()
	if err == nil {
		err = p.changeLogs(promote)
	}
	p.setChangingLogs(false)
	p.appendLock.Unlock()
	p.Reconsider()
	p.wakeAll()
	return err
}

func (m *Move) copyRest() error {
	var buffer []byte
	for {
		at, err := m.Future.Cursor(FutureEpoch)
		if err != nil {
			return err
		}
		fetched, diverging, err := m.Fetch(at, MoveChunk, &buffer)
		if diverging != kafka.NoEpochEnd || errors.Is(err, kerr.OffsetOutOfRange) {
			return ErrNotCaughtUp
		} else if err != nil {
			return err
		}
		stored, err := m.Future.Replicate(at, fetched)
		switch {
		case err != nil:
			return err
		case m.Future.Log().Bounds().End.Offset == m.Current.Log().Bounds().End.Offset:
			return nil
		case stored == 0:
			return ErrNotCaughtUp
		}
	}
}

func (p *Partition) setChangingLogs(changing bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changingLogs = changing
}

// changeLogs needs the append lock.
func (p *Partition) changeLogs(promote func() (*logstore.Log, error)) error {
	log, err := promote()
	if err != nil {
		return err
	}
	if status := p.Status(); status.Leading {
		err = log.BeginEpoch(status.LeaderEpoch)
	}
	log.SetFullyReplicated(p.Log().FullyReplicated())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log.Store(log)
	if p.leadership != nil {
		// Their ends are places in the old log's files. The next fetches renew them.
		for _, follower := range p.leadership.followers {
			follower.end = unknownEnd
		}
	}
	return err
}
