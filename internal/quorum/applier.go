package quorum

import (
	"context"
	"fmt"
	"sync"

	"highwater/internal/wait"
)

// task is one step of the state machine: an entry, unless it says otherwise.
type task struct {
	index  uint64
	data   []byte
	waiter *proposal // nil unless the entry was proposed here

	restore  bool                        // data is a snapshot to restore
	snapshot func(*driver, []byte) error // take one, and have the driver call this
}

// applier calls the state machine, so that the driver never waits for it.
type applier struct {
	quorum *Quorum
	sm     StateMachine
	wake   wait.Signal

	mu    sync.Mutex
	queue []task // shares its bytes with the log
}

func newApplier(q *Quorum, sm StateMachine) *applier {
	return &applier{quorum: q, sm: sm, wake: wait.NewSignal()}
}

func (a *applier) add(t task) {
	a.mu.Lock()
	a.queue = append(a.queue, t)
	a.mu.Unlock()
	a.wake.Raise()
}

func (a *applier) take() []task {
	a.mu.Lock()
	defer a.mu.Unlock()
	tasks := a.queue
	a.queue = nil
	return tasks
}

func (a *applier) run(ctx context.Context) error {
	for a.wake.Await(ctx) {
		for _, t := range a.take() {
			if err := a.perform(ctx, t); err != nil {
				return fmt.Errorf("cluster metadata at index %d: %w", t.index, err)
			}
			if err := a.quorum.post(ctx, func(d *driver) { d.applied = t.index }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *applier) perform(ctx context.Context, t task) error {
	switch {
	case t.restore:
		return a.sm.Restore(t.index, t.data)
	case t.snapshot != nil:
		state, err := a.sm.Snapshot()
		if err != nil {
			return err
		}
		return a.quorum.post(ctx, func(d *driver) { d.fatal = t.snapshot(d, state) })
	}
	if err := a.sm.Apply(t.index, t.data); err != nil {
		return err
	}
	if t.waiter != nil {
		t.waiter.finish(t.index, nil)
	}
	return nil
}
