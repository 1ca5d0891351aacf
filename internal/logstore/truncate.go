package logstore

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

// A truncation first takes the records away from readers, then lowers the
// directory's checkpoint, and only then changes files. It is durable before it
// returns, so that a power cut cannot mix old records with their replacements.

// TruncateTo removes the batch that holds offset and all after it, with their
// epochs and producer state. Epochs that begin at the new end go even if no
// record does. Below the log's start it is ResetTo.
func (l *Log) TruncateTo(offset kafka.Offset) error {
	if offset < 0 {
		return errNegative(offset)
	}
	if err := l.checkHeadroom(); err != nil {
		return err
	}
	defer l.reportDamage(false)
	return l.exclusively(func() error {
		switch bounds := l.Bounds(); {
		case offset < bounds.Start:
			return l.reset(offset)
		case offset < bounds.End.Offset:
			return l.cut(offset)
		default:
			l.mu.Lock()
			defer l.mu.Unlock()
			l.epochs.trimEnd(bounds.End.Offset)
			return nil
		}
	})
}

func errNegative(offset kafka.Offset) error {
	return kafka.Errorf(kerr.OffsetOutOfRange, "a log cannot end at offset %d", offset)
}

// cutPlan is what a log will be after a cut.
type cutPlan struct {
	segments     []*segment
	end          Point
	lastEpoch    kafka.LeaderEpoch
	indexEntries [2]int // of the last segment
	ledger       ledger
}

func (l *Log) planCut(offset kafka.Offset) (cutPlan, error) {
	plan := cutPlan{segments: slices.Clone(l.segments[:segmentFor(l.segments, offset)+1])}
	s := plan.segments[len(plan.segments)-1]
	found, err := s.seek(offset)
	if err != nil {
		return plan, err
	}
	plan.end = s.cutPoint(offset, found)
	if plan.lastEpoch, err = epochBefore(plan.segments, offset); err != nil {
		return plan, err
	}
	if l.isLost(plan.end.Offset - 1) {
		plan.lastEpoch = max(plan.lastEpoch, l.EpochAt(plan.end.Offset-1))
	}
	if err := s.flushIndexes(1); err != nil {
		return plan, err
	}
	for i, x := range s.indexes() {
		// An index that cannot be searched is emptied.
		plan.indexEntries[i], _, err = x.search(entriesBelow(plan.end.Offset))
		if err != nil && !errors.Is(err, errBadIndex) {
			return plan, err
		}
	}
	// Readers must not see the shorter log before the transactions that it reopens.
	plan.ledger, err = l.ledgerAt(plan.segments, plan.end.Offset, l.rememberedAborts)
	return plan, err
}

// epochBefore returns the epoch of the last batch that ends below offset.
func epochBefore(segments []*segment, offset kafka.Offset) (kafka.LeaderEpoch, error) {
	before, _, err := around(segments, offset)
	if !before.exists() {
		return kafka.NoEpoch, err
	}
	return before.epoch, err
}

func (l *Log) cut(offset kafka.Offset) error {
	var plan cutPlan
	err := l.pastDamage(func() (err error) {
		plan, err = l.planCut(offset)
		return err
	})
	if err != nil {
		return err
	}
	dropped := l.segments[len(plan.segments):]
	if lowered := l.adopt(plan, dropped); lowered {
		if err := l.checkpoint(); err != nil {
			return err
		}
	}
	// The segment takes appends again, so a power cut can tear it.
	if err := l.active().unmarkDamaged(); err != nil {
		return err
	}
	if len(l.active().knownHoles()) > 0 {
		l.wantCheck()
	}
	if err := l.cutFiles(dropped, plan.end.Offset); err != nil {
		return err
	}
	if err := l.saveEpochs(); err != nil {
		return err
	}
	return l.saveAborts(l.segments[segmentFor(l.segments, plan.ledger.replayedFrom):])
}

// adopt shows readers the planned log, and reports whether anything that the
// directory checkpoints went down.
func (l *Log) adopt(plan cutPlan, dropped []*segment) (lowered bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replaceSegments(plan.segments, dropped)
	s, end := l.active(), plan.end
	s.shorten(end.Position)
	s.forgetHolesFrom(end.Offset)
	for i, x := range s.indexes() {
		x.keep(plan.indexEntries[i])
	}
	lowered = end.Offset < max(l.recoveryPoint, l.cleaned, l.bounds.HighWatermark.Offset, l.peakHighWatermark)
	l.peakHighWatermark = min(l.peakHighWatermark, end.Offset)
	l.bounds.Start, l.bounds.End = min(l.bounds.Start, end.Offset), end
	if l.bounds.HighWatermark.Offset >= end.Offset {
		l.bounds.HighWatermark = end
	}
	l.adoptLedger(plan.ledger)
	if l.synced.Offset >= end.Offset {
		l.synced = end
	}
	l.recoveryPoint, l.cleaned = min(l.recoveryPoint, end.Offset), min(l.cleaned, end.Offset)
	l.epochs.trimEnd(end.Offset)
	l.lastBatchEpoch = plan.lastEpoch
	return lowered
}

// replaceSegments ends all views, and the regions of dropped. It needs mu.
func (l *Log) replaceSegments(segments, dropped []*segment) {
	l.generation++
	l.interruptions++
	l.segments, l.recent, l.epochsChanged = segments, nil, true
	for _, s := range dropped {
		s.shorten(0)
	}
}

func (l *Log) checkpoint() error {
	if l.env.SaveCheckpoint == nil {
		return nil
	}
	return l.env.SaveCheckpoint(l)
}

// cutFiles durably removes what lies beyond the active segment's size.
func (l *Log) cutFiles(dropped []*segment, end kafka.Offset) error {
	if err := l.removeFiles(dropped, end); err != nil {
		return err
	}
	s := l.active()
	if err := errors.Join(s.offsets.trimFile(), s.times.trimFile(), s.data.truncate(int64(s.size()))); err != nil {
		return err
	}
	// A stale time entry could match a later batch by chance; a stale offset
	// entry that matches is simply right.
	return errors.Join(s.times.sync(), s.data.sync())
}

// removeFiles durably removes segments, newest first so that a prefix remains
// at each step, and the snapshots beyond end.
func (l *Log) removeFiles(dropped []*segment, end kafka.Offset) error {
	defer func() {
		for _, s := range dropped {
			s.retire() // Even after a failure: Discard no longer knows them.
		}
	}()
	if err := l.removeSnapshots(func(offset kafka.Offset) bool { return offset > end }); err != nil {
		return err
	}
	for _, s := range slices.Backward(dropped) {
		err := s.remove()
		if err == nil && (l.active().leapsTo(s.base) || dropped[0].leapsTo(s.base)) {
			// If it outlived those before it, the hole would pass for a leap.
			err = l.env.FS.SyncDir(l.path)
		}
		if err != nil {
			return err
		}
	}
	return l.env.FS.SyncDir(l.path)
}
