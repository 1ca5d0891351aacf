package logstore

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// BeginEpoch notes that an epoch starts at the log's end. It does no I/O: an
// epoch without records says nothing about divergence, so a restart forgets it.
// Nor does it wait for any, so the caller must keep appends and cuts away.
func (l *Log) BeginEpoch(epoch kafka.LeaderEpoch) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	if epoch < l.lastBatchEpoch {
		return errOldEpoch(epoch, l.lastBatchEpoch)
	}
	l.epochs.assign(epoch, l.bounds.End.Offset)
	return nil
}

func errOldEpoch(epoch, stored kafka.LeaderEpoch) error {
	return kafka.Errorf(kerr.FencedLeaderEpoch, "epoch %d cannot follow the log's records of epoch %d", epoch, stored)
}

// LastEpoch returns the latest epoch, which may have no records, or NoEpoch.
func (l *Log) LastEpoch() kafka.LeaderEpoch {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs.latest()
}

// LastBatchEpoch returns the epoch of the last stored batch, or NoEpoch.
func (l *Log) LastBatchEpoch() kafka.LeaderEpoch {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastBatchEpoch
}

// EndOfEpoch returns the greatest epoch at or below the given one, and its end.
// An epoch older than all known ones ends where they start; a newer one than
// all gets NoEpochEnd.
func (l *Log) EndOfEpoch(epoch kafka.LeaderEpoch) kafka.EpochEnd {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs.endOf(epoch, l.bounds.End.Offset)
}

// EpochAt returns the last epoch to start at or before offset, or NoEpoch.
func (l *Log) EpochAt(offset kafka.Offset) kafka.LeaderEpoch {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs.at(offset)
}

// saveEpochs writes the epoch file if it is out of date. It needs syncLock.
func (l *Log) saveEpochs() error {
	l.mu.Lock()
	if !l.epochsChanged {
		l.mu.Unlock()
		return nil
	}
	l.epochsChanged = false
	data, hasRolled := l.epochs.encode(), l.active().base > 0
	l.mu.Unlock()
	if err := l.secureTopicID(); err != nil {
		return err
	}
	write := writeFile
	if hasRolled {
		// Recovery does not read sealed segments unless this file is lost, and
		// cannot read those that retention has removed.
		write = vfs.ReplaceFile
	}
	err := write(l.env.FS, l.pathOf(epochFileName), data)
	if !vfs.NoSpace(err) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.epochsChanged = true // Maintain tries again.
	return nil
}

// loadEpochs fills the cache from the epoch file, and from what recovery found
// at scannedFrom and beyond. If the log disagrees, it reads all headers.
func (l *Log) loadEpochs(scannedFrom kafka.Offset, scanned epochCache) error {
	stored, err := l.storedEpochs()
	if err == nil {
		err = l.recallLastEpoch(stored)
	}
	if err != nil {
		return err
	}
	if end := l.bounds.End.Offset; end == l.segments[0].base && slices.Contains(l.snapshots, end) {
		// Retention took every batch; a reset would have taken the snapshot too.
		// Without its epoch, the log would lose an election to a shorter one.
		l.lastBatchEpoch = stored.at(end)
	}
	claimed := slices.Clone(stored)
	claimed.trimEnd(min(scannedFrom, l.bounds.End.Offset))
	for _, e := range scanned {
		claimed.assign(e.epoch, e.start)
	}
	claimed = l.withLostEpochs(claimed, stored)
	claimed.trimStart(l.bounds.Start)

	confirmed, err := l.confirmEpochs(claimed)
	if err == nil && !confirmed {
		l.env.Logger.Warn("rebuilding an epoch file that does not match its log", zap.String("path", l.path))
		l.epochs = nil
		err = replay(l.segments, span{l.bounds.Start, endOfTime}, func(sc *scanner) {
			l.epochs.assign(sc.epoch, max(sc.header.BaseOffset(), l.bounds.Start))
		})
		l.epochs = l.withLostEpochs(l.epochs, stored)
		l.epochs.trimStart(l.bounds.Start)
	}
	if len(l.epochs) == 0 {
		l.epochs.assign(l.lastBatchEpoch, l.bounds.Start) // All records lie below the start.
	}
	l.epochsChanged = !slices.Equal(l.epochs, stored)
	return err
}

// confirmEpochs copies the claimed epochs that have records to the cache, and
// reports whether they are the whole truth. Epochs ascend in the log, so it is
// enough to look at the two batches around each boundary.
func (l *Log) confirmEpochs(claimed epochCache) (bool, error) {
	start, end := l.bounds.Start, l.bounds.End.Offset
	for i, e := range claimed {
		before, at, err := around(l.segments, e.start)
		if err != nil {
			return false, err
		}
		if before.exists() && before.last >= start && before.epoch != l.epochs.latest() && !l.isLost(e.start-1) {
			return false, nil
		}
		if l.isLost(e.start) {
			l.epochs.assign(e.epoch, e.start)
			continue
		}
		if !at.exists() || i+1 < len(claimed) && at.first >= claimed[i+1].start {
			continue
		}
		if at.first > e.start {
			if err := checkSuccessor(l.segments, e.start); err != nil {
				return false, err
			}
		}
		if at.epoch != e.epoch {
			return false, nil
		}
		l.epochs.assign(e.epoch, max(at.first, start))
	}
	return start == end || l.epochs.latest() == l.lastBatchEpoch, nil
}
