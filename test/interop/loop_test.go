package interop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/test/proc"
)

// transactor is what a family with transactions can do as well.
type transactor interface {
	// openLoop fences any earlier loop of that name, and only then asks for
	// the group's offsets.
	openLoop(context.Context, loopSpec) (loop, error)
}

// loopSpec describes a consume-transform-produce loop.
type loopSpec struct {
	Name        string `json:"name"` // of the group, and the transactional id
	Input       string `json:"input"`
	Output      string `json:"output"`
	Batch       int    `json:"batch"` // the most records in a transaction
	SessionMs   int    `json:"sessionMs"`
	HeartbeatMs int    `json:"heartbeatMs"`
}

// loop is a library's consumer and transactional producer. It is stepped from
// outside, so that a broker can be killed while a transaction is open. After
// an error it can only be closed.
type loop interface {
	// transform waits briefly for input. If there is some, it begins a
	// transaction, writes each value in upper case, with a space and the label,
	// to the partition of the same number, and returns how many it wrote.
	transform(ctx context.Context, label string) (int, error)
	// commit commits the records and the input's offsets.
	commit(context.Context) error
	// abort aborts both, and goes back to the committed offsets.
	abort(context.Context) error
	// close does not end an open transaction.
	close(context.Context) error
}

// outcome is what an application was told of a transaction.
type outcome int

const (
	unknown outcome = iota
	committed
	aborted
)

type attempt struct {
	records int
	outcome outcome
}

// application runs a loop, and after any error starts a new one.
type application struct {
	transactor transactor
	spec       loopSpec
	offsets    *kadm.Client

	loop     loop                // nil until it is needed
	attempts map[string]*attempt // by label
	open     *attempt
	ended    int
}

// abortEvery says which transactions are aborted on purpose.
const abortEvery = 3

func transformed(value []byte, label string) []byte {
	return []byte(strings.ToUpper(string(value)) + " " + label)
}

// begin leaves a transaction open.
func (a *application) begin(t *testing.T) {
	t.Helper()
	a.repeat(t, func(ctx context.Context) (bool, error) {
		err := a.transform(ctx)
		return a.open != nil, err
	})
}

// catchUp runs until the group has committed end in every partition.
func (a *application) catchUp(t *testing.T, end int64) {
	t.Helper()
	a.repeat(t, func(ctx context.Context) (bool, error) {
		if a.open != nil {
			return false, a.end(ctx)
		}
		if err := a.transform(ctx); err != nil || a.open != nil {
			return false, err
		}
		return a.hasCommitted(ctx, end), nil
	})
}

func (a *application) repeat(t *testing.T, step func(context.Context) (done bool, err error)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
	defer cancel()
	for ctx.Err() == nil {
		done, err := step(ctx)
		if done {
			return
		}
		if err != nil {
			t.Logf("starting again after: %v", errors.Join(err, a.stop(ctx)))
			time.Sleep(millis(heartbeatMs))
		}
	}
	t.Fatalf("stuck after %d transactions", len(a.attempts))
}

func (a *application) transform(ctx context.Context) error {
	if a.loop == nil {
		opened, err := a.transactor.openLoop(ctx, a.spec)
		if err != nil {
			return fmt.Errorf("opening: %w", err)
		}
		a.loop = opened
	}
	label := fmt.Sprint("#", len(a.attempts))
	records, err := a.loop.transform(ctx, label)
	switch {
	case err != nil:
		a.attempts[label] = &attempt{outcome: aborted} // by the next loop
		return fmt.Errorf("transforming %s: %w", label, err)
	case records > 0:
		a.open = &attempt{records: records}
		a.attempts[label] = a.open
	}
	return nil
}

func (a *application) end(ctx context.Context) error {
	ending := a.open
	a.open = nil
	if a.ended++; a.ended%abortEvery == 0 {
		ending.outcome = aborted
		return a.loop.abort(ctx)
	}
	if err := a.loop.commit(ctx); err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	ending.outcome = committed
	return nil
}

func (a *application) hasCommitted(ctx context.Context, end int64) bool {
	offsets, err := a.offsets.FetchOffsets(ctx, a.spec.Name)
	for partition := range int32(loopPartitions) {
		if got, _ := offsets.Lookup(a.spec.Input, partition); got.At != end {
			return false
		}
	}
	return err == nil
}

func (a *application) stop(ctx context.Context) error {
	stopping := a.loop
	a.loop, a.open = nil, nil
	if stopping == nil {
		return nil
	}
	return stopping.close(ctx)
}
