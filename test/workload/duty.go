package workload

import (
	"context"
	"fmt"
	"sync"

	"highwater/test/history"
)

// duty is what one kind of client must get done again once the cluster is healed.
type duty struct {
	name    string
	history *history.History
	// waived, if not nil, reports whether the faults so far may block it for ever.
	waived func() bool

	mu        sync.Mutex
	demanded  bool
	done      bool
	complaint error // the latest
}

func (w *Workload) newDuty(name string) *duty {
	d := &duty{name: name, history: w.History}
	w.duties = append(w.duties, d)
	return d
}

// attempt returns a function to call on success. Only an attempt that began
// after the demand fulfils it.
func (d *duty) attempt() (succeed func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	counts := d.demanded
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.done = d.done || counts
	}
}

func (d *duty) complain(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.complaint = err
}

// fail is complain for an error that belongs in the story, unless the client is being stopped.
func (d *duty) fail(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		d.complain(err)
		d.history.Fault(history.Operation, nil, fmt.Sprintf("(%s: %.110s)", d.name, err))
	}
}

func (d *duty) demand() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.demanded = true
}

func (d *duty) check() error {
	if d.waived != nil && d.waived() {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.done:
		return nil
	case d.complaint == nil:
		return fmt.Errorf("%s makes no progress", d.name)
	}
	return fmt.Errorf("%s makes no progress, and its last error was: %w", d.name, d.complaint)
}
