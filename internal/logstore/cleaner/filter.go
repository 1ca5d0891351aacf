package cleaner

import (
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// filter decides what stays of each batch. It sees them in order, and does no I/O.
type filter struct {
	latest *keyMap
	dirty  kafka.Offset // no earlier pass has compared the keys from here on
	mapped kafka.Offset // latest knows every dirty record below this
	// fullyReplicated is asked afresh for each batch, because it may fall.
	fullyReplicated func() kafka.Offset
	now, horizon    int64 // horizon is for the tombstones whose time starts now

	waiting tombstones
	// purged is at or above the end of every tombstone and marker that has expired.
	purged kafka.Offset
	// unmarked holds the producers with transactional records that stay, and whose
	// marker is still to come.
	unmarked map[int64]bool

	rewriter record.Rewriter
	keep     []bool
}

// tombstones says when all those that a pass has kept can go. A marker whose
// transaction has no records left counts as one.
type tombstones struct {
	end     kafka.Offset // after the last of them; 0 if there is none
	horizon int64
}

func (t tombstones) expired(now int64, fullyReplicated kafka.Offset) bool {
	return t.end > 0 && t.end <= fullyReplicated && t.horizon <= now
}

// apply returns what stays of b: itself, a rewritten batch, or nil.
func (f *filter) apply(b record.Batch, aborted bool) (record.Batch, error) {
	switch {
	case b.BaseOffset() >= f.mapped:
		return b, nil
	case b.Count() == 0, aborted:
		return nil, nil
	case b.IsControl():
		return f.applyToMarker(b)
	}
	kept, err := f.applyToRecords(b)
	if kept != nil && b.IsTransactional() {
		f.unmarked[b.ProducerID()] = true
	}
	return kept, err
}

// applyToMarker keeps a marker while its transaction has records, and from then
// on treats it as a tombstone: whoever has read those records needs it.
func (f *filter) applyToMarker(b record.Batch) (record.Batch, error) {
	if _, ok := b.Marker(); !ok {
		return b, nil
	}
	horizon := record.NoHorizon // Even if another replica, which is further, gave it one.
	if !f.unmarked[b.ProducerID()] {
		if f.expire(b) {
			return nil, nil
		}
		horizon = f.await(b)
	}
	delete(f.unmarked, b.ProducerID())
	if horizon == b.DeleteHorizon() {
		return b, nil
	}
	return f.rewriter.Rewrite(b, slices.Repeat([]bool{true}, int(b.Count())), horizon)
}

// hasStarted reports whether an earlier pass gave b its horizon. A dirty batch
// may carry another replica's. Here, readers could see what it ends until now,
// so its time starts again.
func (f *filter) hasStarted(b record.Batch) bool {
	return b.HasDeleteHorizon() && b.LastOffset() < f.dirty
}

// expire reports whether b's tombstones or its marker can go.
func (f *filter) expire(b record.Batch) bool {
	everywhere := f.fullyReplicated()
	expired := f.hasStarted(b) && tombstones{b.LastOffset() + 1, b.DeleteHorizon()}.expired(f.now, everywhere)
	if expired && b.LastOffset() >= f.purged {
		f.purged = min(everywhere, f.dirty) // As far as it may go, since each rise costs a sync.
	}
	return expired
}

// await notes that b needs a later pass, and returns its horizon.
func (f *filter) await(b record.Batch) int64 {
	horizon := b.DeleteHorizon()
	if !f.hasStarted(b) {
		horizon = max(horizon, f.horizon)
	}
	f.waiting = tombstones{b.LastOffset() + 1, max(f.waiting.horizon, horizon)}
	return horizon
}

func (f *filter) applyToRecords(b record.Batch) (record.Batch, error) {
	// Only if the whole batch was mapped does this pass remove all that its
	// tombstones delete. Until then their time does not start, nor end.
	settled, horizon := b.LastOffset() < f.mapped, b.DeleteHorizon()
	expired := settled && f.expire(b)

	f.keep = f.keep[:0]
	kept, keptTombstone := int32(0), false
	err := b.Each(func(r record.Record) bool {
		stays := r.Offset >= f.mapped || r.Key != nil && f.latest.get(r.Key) <= r.Offset && (r.Value != nil || !expired)
		f.keep = append(f.keep, stays)
		if stays {
			kept++
			keptTombstone = keptTombstone || r.Value == nil
		}
		return true
	})
	if err != nil || kept == 0 {
		return nil, err
	}
	if keptTombstone && settled {
		horizon = f.await(b)
	}
	if kept == b.Count() && horizon == b.DeleteHorizon() {
		return b, nil
	}
	return f.rewriter.Rewrite(b, f.keep, horizon)
}
