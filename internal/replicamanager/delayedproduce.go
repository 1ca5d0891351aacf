package replicamanager

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/partition"
	"highwater/internal/purgatory"
)

// delayedProduce waits for the high watermark to cover each of its appends.
// Its slices run parallel to appends.
type delayedProduce struct {
	appends   []Append
	keys      []*purgatory.Key
	awaited   []awaitedAppend
	remaining int
	waiter    *purgatory.Waiter
}

type awaitedAppend struct {
	partition *partition.Partition // nil once decided
	receipt   partition.Receipt
}

func newDelayedProduce(appends []Append) *delayedProduce {
	return &delayedProduce{appends: appends, keys: make([]*purgatory.Key, len(appends)), awaited: make([]awaitedAppend, len(appends))}
}

func (d *delayedProduce) watch(i int, p *partition.Partition, receipt partition.Receipt) {
	d.keys[i], d.awaited[i] = &p.Commits, awaitedAppend{p, receipt}
	d.remaining++
}

// park reports whether anything is left to Await.
func (d *delayedProduce) park(in *purgatory.Purgatory, timeout time.Duration) bool {
	d.waiter = in.Park(d, d.keys, timeout)
	return d.waiter != nil
}

// Try implements purgatory.Operation.
func (d *delayedProduce) Try(i int) bool {
	if a := &d.awaited[i]; a.partition != nil {
		committed, err := a.partition.Committed(a.receipt)
		if err != nil {
			d.appends[i].Err = err
		}
		if committed || err != nil {
			a.partition = nil
			d.remaining--
		}
	}
	return d.remaining == 0
}

// Satisfied implements Pending.
func (d *delayedProduce) Satisfied() bool { return d.waiter.Satisfied() }

// Await implements Pending.
func (d *delayedProduce) Await(ctx context.Context) {
	d.waiter.Wait(ctx)
	for i, a := range d.awaited {
		if a.partition != nil {
			d.appends[i].Err = kerr.RequestTimedOut
		}
	}
}
