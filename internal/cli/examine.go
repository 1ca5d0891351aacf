package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"highwater/internal/inspect"
)

// nodePatience is how long status, explain and clients wait for one node.
const nodePatience = 2 * time.Second

// examine has an Inspector do its work, within --timeout and what it spends watching.
func examine[T any](cmd *cobra.Command, r *remote, watch time.Duration, work func(*inspect.Inspector, context.Context) (T, error)) (found T, err error) {
	seeds, err := r.seeds()
	if err != nil {
		return found, err
	}
	dial, err := r.security.peerDialer(r.dial)
	if err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), r.timeout+watch)
	defer cancel()
	found, err = work(&inspect.Inspector{
		Dial:      dial,
		Bootstrap: seeds,
		Patience:  min(nodePatience, r.timeout/3), // It may wait for brokers, and then for the controller.
	}, ctx)
	switch {
	case err == nil:
	case cmd.Context().Err() != nil:
		err = errInterrupted
	case ctx.Err() != nil:
		err = fmt.Errorf("the cluster did not answer within %v; raise --timeout", r.timeout)
	case errors.Is(err, inspect.ErrNoBroker):
		err = fmt.Errorf("%w; start or resume it, or name another broker with --bootstrap-server; %s", err, r.security.advice())
	case errors.Is(err, inspect.ErrNotHighwater):
		// Before a login, a listener with SASL answers just as another broker would.
		err = fmt.Errorf("%w; give --bootstrap-server a Highwater broker; %s", err, r.security.advice())
	}
	return found, err
}
