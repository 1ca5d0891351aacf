package cleaner

import (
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

	rewriter record.Rewriter
	keep     []bool
}

// tombstones says when all those that a pass has kept can go.
type tombstones struct {
	end     kafka.Offset // after the last of them; 0 if there is none
	horizon int64
}

func (t tombstones) expired(now int64, fullyReplicated kafka.Offset) bool {
	return t.end > 0 && t.end <= fullyReplicated && t.horizon <= now
}

// apply is a logstore.Filter.
func (f *filter) apply(b record.Batch) (record.Batch, error) {
	switch {
	case b.BaseOffset() >= f.mapped, b.IsControl():
		return b, nil
	case b.Count() == 0:
		return nil, nil
	default:
		return f.applyToRecords(b)
	}
}

func (f *filter) applyToRecords(b record.Batch) (record.Batch, error) {
	// Only if the whole batch was mapped does this pass remove all that its
	// tombstones delete. Until then their time does not start, nor end.
	settled, horizon := b.LastOffset() < f.mapped, b.DeleteHorizon()
	// A dirty batch may carry another replica's horizon. Here, readers could see
	// the deleted values until now, so its time starts again.
	started := horizon != record.NoHorizon && b.LastOffset() < f.dirty
	expired := settled && started &&
		tombstones{b.LastOffset() + 1, horizon}.expired(f.now, f.fullyReplicated())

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
		if !started {
			horizon = max(horizon, f.horizon)
		}
		f.waiting = tombstones{b.LastOffset() + 1, max(f.waiting.horizon, horizon)}
	}
	if kept == b.Count() && horizon == b.DeleteHorizon() {
		return b, nil
	}
	return f.rewriter.Rewrite(b, f.keep, horizon)
}
