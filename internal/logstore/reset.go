package logstore

import "highwater/internal/kafka"

// ResetTo empties the log and makes it start at offset.
func (l *Log) ResetTo(offset kafka.Offset) error {
	if offset < 0 {
		return errNegative(offset)
	}
	if err := l.checkHeadroom(); err != nil {
		return err
	}
	defer l.reportDamage(false)
	return l.exclusively(func() error { return l.reset(offset) })
}

func (l *Log) reset(offset kafka.Offset) error {
	dropped, s := l.segments, l.newSegment(offset)
	l.mu.Lock()
	l.replaceSegments([]*segment{s}, dropped)
	l.startEmpty()
	l.mu.Unlock()

	if err := l.checkpoint(); err != nil {
		for _, old := range dropped {
			old.retire()
		}
		return err
	}
	if err := l.removeFiles(dropped, kafka.NoOffset); err != nil {
		return err
	}
	if err := s.create(); err != nil {
		return err
	}
	if err := l.env.FS.SyncDir(l.path); err != nil {
		return err
	}
	return l.saveEpochs()
}

// startEmpty describes a log of one empty segment. It needs writeLock and mu.
func (l *Log) startEmpty() {
	start := l.active().start()
	l.bounds = Bounds{Start: start.Offset, LastStable: start, HighWatermark: start, End: start}
	l.synced, l.recoveryPoint, l.cleaned, l.filesChanged = start, 0, 0, true
	l.epochs, l.lastBatchEpoch = nil, kafka.NoEpoch
	l.adoptLedger(ledger{})
}

// restartAt is reset for a log that is being opened, whose stored recovery
// point cannot be lowered first. Segments go oldest first, each durably, so
// that whatever a crash leaves has no hole and still reaches that point.
func (l *Log) restartAt(start kafka.Offset) error {
	if err := l.removeFiles(nil, kafka.NoOffset); err != nil {
		return err
	}
	for _, s := range l.segments {
		if err := s.remove(); err != nil {
			return err
		}
		if err := l.env.FS.SyncDir(l.path); err != nil {
			return err
		}
	}
	return l.reset(start)
}
