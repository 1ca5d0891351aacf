package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
)

// stopTimeout ends the process within 25 s of a signal even if a disk hangs,
// ahead of the SIGKILL that Kubernetes sends after 30 s.
const stopTimeout = 24 * time.Second

var errStopTimedOut = fmt.Errorf("the node did not stop within %v; its next start will recover as after a crash", stopTimeout)

// runningNode is a *node.Node.
type runningNode interface {
	AwaitServing(context.Context) error
	Failed() <-chan error
	Stop() error
}

// supervise runs n until ctx ends or n fails, and then stops it. It calls
// onServing if n gets that far.
func supervise(ctx context.Context, n runningNode, logger *zap.Logger, onServing func()) error {
	starting, abandonStart := context.WithCancel(ctx)
	var waiter sync.WaitGroup
	waiter.Go(func() {
		if n.AwaitServing(starting) == nil { // Why not is for Failed to say.
			onServing()
		}
	})

	var failure error
	select {
	case <-ctx.Done():
		logger.Info("stopping", zap.NamedError("reason", context.Cause(ctx)))
	case failure = <-n.Failed():
	}
	abandonStart()
	waiter.Wait()

	err := stopInTime(n)
	switch {
	case failure == nil && err == nil:
		logger.Info("stopped")
	case failure != nil && errors.Is(err, failure):
		return err
	}
	return errors.Join(failure, err)
}

// stopInTime gives up on a Stop that hangs, and leaves it to the process's exit.
func stopInTime(n runningNode) error {
	stopped := make(chan error, 1)
	go func() { stopped <- n.Stop() }()
	select {
	case err := <-stopped:
		return err
	case <-time.After(stopTimeout):
		return errStopTimedOut
	}
}
