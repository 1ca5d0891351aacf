package logstore

import "time"

const (
	// maxUnsyncedAge bounds what a power cut can take, whatever flush.ms is, and
	// what recovery reads.
	maxUnsyncedAge = time.Minute
	// tidyInterval is how often buffered side files are written. A log that
	// was idle for that long gives its buffers back.
	tidyInterval = 10 * time.Second
	// expiryInterval is the longest time between searches for silent producers.
	expiryInterval = 10 * time.Minute
)

// IsDue reports whether Maintain would do more than look. It does no I/O, and
// waits for none.
func (l *Log) IsDue(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	due := l.choresAt(now)
	return l.err == nil && (due.sync || due.settle || due.tidy)
}

// chores says what is due.
type chores struct{ sync, settle, tidy bool }

// choresAt needs mu.
func (l *Log) choresAt(now time.Time) chores {
	cfg := l.Config()
	return chores{
		sync: !l.unsyncedSince.IsZero() &&
			(now.Sub(l.unsyncedSince) >= cfg.FlushInterval ||
				int64(l.bounds.End.Offset-l.synced.Offset) >= cfg.FlushMessages),
		settle: !l.unsettledSince.IsZero() && now.Sub(l.unsettledSince) >= maxUnsyncedAge,
		tidy:   l.needsRepair || now.Sub(l.lastTidy) >= tidyInterval,
	}
}

// Maintain does the chores that are due: it syncs, writes and repairs side
// files, and expires producers. Call it about every second; with nothing due
// it does no I/O.
func (l *Log) Maintain(now time.Time) error {
	l.mu.Lock()
	err, due, syncOwed := l.err, l.choresAt(now), !l.unsyncedSince.IsZero()
	l.mu.Unlock()

	if err == nil && due.tidy {
		if err = l.tidy(now); err == nil {
			err = l.secureBeforeFirstRoll()
		}
	}
	// A sync stores the epochs before its records count as synced, and until then
	// recovery finds them in those records. So one that is owed is waited for.
	if err == nil && (due.settle || due.sync || due.tidy && !syncOwed) {
		l.syncLock.Lock()
		defer l.syncLock.Unlock()
		if due.settle {
			err = l.settle(now)
		} else if due.sync {
			err = l.sync()
		} else if err = l.Err(); err == nil {
			err = l.saveEpochs()
		}
	}
	return l.failOn(err)
}

func (l *Log) tidy(now time.Time) error {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	l.mu.Lock()
	err, repair, idle := l.err, l.needsRepair, now.Sub(l.lastAppend) >= tidyInterval
	l.needsRepair, l.lastTidy = false, now
	if idle {
		l.recent = nil
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}

	if expiry := l.env.ProducerExpiry; expiry > 0 && now.Sub(l.lastExpiry) >= min(expiry, expiryInterval) {
		l.producers.Expire(now.Add(-expiry).UnixMilli())
		l.lastExpiry = now
	}
	l.shedProducers(now)
	l.countProducers()
	if repair {
		err = l.repairSuspects()
	}
	switch {
	case err != nil:
		return l.failOn(ignoreNoSpace(err))
	case idle:
		return l.failOn(ignoreNoSpace(l.active().restIndexes()))
	default:
		return l.failOn(ignoreNoSpace(l.active().flushIndexes(1)))
	}
}

// repairSuspects rebuilds the indexes that readers found wrong. It needs
// writeLock.
func (l *Log) repairSuspects() error {
	for _, s := range l.segments {
		if s.suspect.Load() {
			if err := s.repairIndexes(); err != nil {
				return err
			}
		}
	}
	return nil
}
