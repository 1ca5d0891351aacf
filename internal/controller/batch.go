package controller

import (
	"cmp"
	"context"
	"slices"
)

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
