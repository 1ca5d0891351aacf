package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/quorum"
)

const (
	// takeOverPatience is how long a request waits for a node that has won an
	// election to finish applying what came before.
	takeOverPatience = 500 * time.Millisecond
	// defaultRequestTimeout stands in for a timeout that is not positive.
	defaultRequestTimeout = 30 * time.Second
)

func withRequestTimeout(ctx context.Context, millis int32) (context.Context, context.CancelFunc) {
	if millis <= 0 {
		return context.WithTimeout(ctx, defaultRequestTimeout)
	}
	return context.WithTimeout(ctx, time.Duration(millis)*time.Millisecond)
}

// serve runs a request in the current tenure, with a context that ends with it.
func (c *Controller) serve(ctx context.Context, request func(context.Context, *tenure) error) error {
	t := c.current.Load()
	if t == nil && c.quorum.Status().Load().Leader == c.settings.NodeID {
		brief, cancel := context.WithTimeout(ctx, takeOverPatience)
		t, _ = c.current.Await(brief, func(t *tenure) bool { return t != nil })
		cancel()
	}
	if t == nil {
		return kerr.NotController
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	return request(ctx, t)
}

// commitOrRefuse returns decide's refusal unless the commit fails. What decide
// has drafted is committed either way.
func (t *tenure) commitOrRefuse(ctx context.Context, decide func(*draft) error) error {
	var refusal error
	if err := t.commit(ctx, func(d *draft) { refusal = decide(d) }); err != nil {
		return err
	}
	return refusal
}

// commitEverywhere also waits, if anything changed, until every live broker has acted on it.
func (t *tenure) commitEverywhere(ctx context.Context, decide func(*draft)) error {
	changed := false
	err := t.commit(ctx, func(d *draft) {
		decide(d)
		changed = len(d.records) > 0
	})
	if err != nil || !changed {
		return err
	}
	return t.awaitBrokers(ctx)
}

// commitBatch serves a request whose n items fail alone. decide returns an
// outcome for each, and so does commitBatch. Success means that every live
// broker has acted on it, also if an earlier try had made the change already.
func (c *Controller) commitBatch(ctx context.Context, n int, validateOnly bool, decide func(*draft) []error) []error {
	if validateOnly {
		ctx = WithMutations(ctx, nil)
	}
	outcomes := make([]error, n)
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		err := t.commit(ctx, func(d *draft) {
			if outcomes = decide(d); validateOnly {
				d.records = nil
			}
		})
		if err != nil || validateOnly || !slices.Contains(outcomes, nil) {
			return err
		}
		return t.awaitBrokers(ctx)
	})
	for i := range outcomes {
		outcomes[i] = cmp.Or(outcomes[i], err)
	}
	return outcomes
}

// forClient gives the quorum's two kinds of failure their Kafka codes.
func forClient(err error) error {
	switch {
	case errors.Is(err, quorum.ErrNotLeader):
		return kerr.NotController
	case errors.Is(err, quorum.ErrOutcomeUnknown):
		return errOutcomeUnknown
	}
	return err
}
