package logstore

import (
	"math"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/topicconfig"
)

// never is a duration setting's value for "no limit".
const never = time.Duration(math.MaxInt64)

// Backlog is what a cleaning would find. It counts whole segments, and only
// sealed ones below the last stable offset and older than min.compaction.lag.ms.
type Backlog struct {
	CleanBytes, DirtyBytes int64
	// Overdue is how far the oldest dirty record is past max.compaction.lag.ms, or 0.
	Overdue time.Duration
}

// Cleaned returns the offset below which each key has one record at most.
func (l *Log) Cleaned() kafka.Offset {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cleaned
}

// Compactable reports whether the log is known to be a compacted topic's, is
// in service, and is not paused.
func (l *Log) Compactable() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.compactable()
}

func (l *Log) compactable() bool {
	return l.configured.Load() && l.Config().Compact && l.cleaningPauses == 0 && l.err == nil
}

// PauseCleaning interrupts a cleaning in progress and allows no other. Once it
// returns, no segment is swapped until every pause has been resumed.
func (l *Log) PauseCleaning() (resume func()) {
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cleaningPauses++
	l.interruptions++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.cleaningPauses--
	}
}

// Backlog measures a compactable log. Unless a compaction lag is set, it does no I/O.
func (l *Log) Backlog(now time.Time) (backlog Backlog, err error) {
	cfg := l.Config()
	err = l.reading(func(v view) error {
		backlog = Backlog{}
		firstDirty := segmentFor(v.segments, max(l.Cleaned(), v.Start))
		n, err := v.cleanable(firstDirty, cfg, now)
		backlog.CleanBytes = sizeOf(v.segments[:min(firstDirty, n)])
		if err != nil || n <= firstDirty {
			return err
		}
		backlog.DirtyBytes = sizeOf(v.segments[firstDirty:n])
		for _, s := range v.segments[firstDirty:n] {
			overdue, err := s.overdue(cfg, now)
			if err != nil {
				return err
			}
			backlog.Overdue = max(backlog.Overdue, overdue)
		}
		return nil
	})
	return backlog, err
}

// cleanable returns how many leading segments a cleaning may rewrite.
func (v view) cleanable(firstDirty int, cfg *topicconfig.Config, now time.Time) (int, error) {
	n := segmentFor(v.segments, v.LastStable.Offset)
	for i := firstDirty; i < n && cfg.MinCompactionLag > 0; i++ {
		if newest, err := v.segments[i].newestTime(); err != nil || now.Sub(newest) < cfg.MinCompactionLag {
			return i, err
		}
	}
	return n, nil
}

func (s *segment) overdue(cfg *topicconfig.Config, now time.Time) (time.Duration, error) {
	if cfg.MaxCompactionLag == never || s.size() == 0 {
		return 0, nil
	}
	oldest, err := s.oldestTime()
	return max(now.Sub(oldest), cfg.MaxCompactionLag) - cfg.MaxCompactionLag, err
}

// RollIfOverdue seals a compactable log's active segment once its first batch
// is past max.compaction.lag.ms, so that an idle log is compacted too.
func (l *Log) RollIfOverdue(now time.Time) error {
	var overdue time.Duration
	var end Point
	err := l.reading(func(v view) (err error) {
		end = v.End
		overdue, err = v.segments[len(v.segments)-1].overdue(l.Config(), now)
		return err
	})
	if err != nil || overdue == 0 {
		return err
	}
	return l.rollAt(end)
}
