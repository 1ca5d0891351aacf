package cleaner

import (
	"context"
	"fmt"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
)

// pass is one cleaning of one log: it maps as many dirty keys as fit, and then
// rewrites the log up to there.
type pass struct {
	settings Settings
	throttle *throttle

	// What it did.
	cleaned       kafka.Offset
	read, written int64 // bytes, while rewriting
	utilization   float64
	waiting       tombstones
}

func (p *pass) run(ctx context.Context, log *logstore.Log, now time.Time) error {
	cleaning, err := log.BeginCleaning(now)
	if err != nil {
		return err
	}
	buffer, free, err := allocate(int(min(p.settings.BufferBytes/int64(p.settings.Threads), maxBufferBytes)))
	if err != nil {
		return err
	}
	defer free()
	latest := newKeyMap(buffer, max(p.settings.LoadFactor, minLoadFactor))
	if err := p.mapKeys(ctx, log, cleaning, latest); err != nil {
		return err
	}
	p.utilization = latest.utilization()

	f := filter{
		latest: latest, dirty: cleaning.From, mapped: p.cleaned, fullyReplicated: log.FullyReplicated,
		now: now.UnixMilli(), horizon: now.UnixMilli() + cleaning.Config.DeleteRetention.Milliseconds(),
		purged: log.Purged(), unmarked: map[int64]bool{}, rewriter: record.Rewriter{Topic: cleaning.Config},
	}
	aborts := aborts{between: log.AbortedBetween}
	err = cleaning.Rewrite(p.cleaned, func(b record.Batch) (record.Batch, error) {
		aborted, err := aborts.cover(b)
		if err != nil {
			return nil, err
		}
		kept, err := f.apply(b, aborted)
		if err != nil {
			return nil, fmt.Errorf("the batch at offset %d: %w", b.BaseOffset(), err)
		}
		if err := log.RaisePurged(f.purged); err != nil {
			return nil, err
		}
		p.read, p.written = p.read+int64(len(b)), p.written+int64(len(kept))
		return kept, p.throttle.spend(ctx, len(b)+len(kept))
	})
	p.waiting = f.waiting
	return err
}

// mapKeys sets cleaned to the first offset whose key did not fit, or else the limit.
// Aborted records are left out, so they displace nothing.
func (p *pass) mapKeys(ctx context.Context, log *logstore.Log, cleaning *logstore.Cleaning, latest *keyMap) error {
	p.cleaned = cleaning.Limit
	full, aborts := false, aborts{between: log.AbortedBetween}
	err := cleaning.ReadDirty(func(b record.Batch) (bool, error) {
		aborted, err := aborts.cover(b)
		if err != nil {
			return false, err
		}
		if aborted || b.IsControl() {
			return true, p.throttle.spend(ctx, len(b))
		}
		err = b.Each(func(r record.Record) bool {
			if r.Key != nil && r.Offset >= cleaning.From && !latest.put(r.Key, r.Offset) {
				p.cleaned, full = r.Offset, true
			}
			return !full
		})
		if err != nil {
			return false, fmt.Errorf("the batch at offset %d: %w", b.BaseOffset(), err)
		}
		return !full, p.throttle.spend(ctx, len(b))
	})
	if err == nil && full && latest.count == 0 {
		return fmt.Errorf("the key at offset %d does not fit in log.cleaner.dedupe.buffer.size", p.cleaned)
	}
	return err
}
