package node

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
)

// maxHandOver leaves time to sync before an orchestrator's patience, usually
// 30 s, runs out.
const maxHandOver = 12 * time.Second

// Failed delivers the reason if the node cannot go on. Stop it then.
func (n *Node) Failed() <-chan error { return n.failed }

func (n *Node) watchForFailure(ctx context.Context) {
	var refused <-chan error
	if n.broker != nil {
		refused = n.broker.lifecycle.Failed()
	}
	select {
	case err := <-n.quorum.Failed():
		n.fail(err)
	case err := <-n.dirs.Failed():
		n.fail(err)
	case err := <-refused:
		n.fail(err)
	case <-ctx.Done():
	}
}

func (n *Node) fail(err error) {
	select {
	case n.failed <- err:
	default:
	}
}

// Stop hands leadership over if it can in time, then syncs the logs and marks
// them clean. No goroutine of the node survives it.
func (n *Node) Stop() error { return n.stop() }

func (n *Node) shutDown() error {
	n.stopping.Store(true)
	n.cancel()
	n.joining.Lock()
	n.handOver()
	n.joining.Unlock() // A join that waits for it must end before the tasks can.
	n.server.Drain()
	n.server.Close()
	n.router.Close()

	epoch := kafka.NoBrokerEpoch
	if n.broker != nil {
		epoch = n.broker.close()
	}
	if n.controller != nil {
		n.controller.Close()
	}
	err := errors.Join(n.quorum.Close(), n.dirs.Close(epoch))
	n.tasks.Wait()
	if n.console != nil {
		n.console.Close()
		n.page.Close()
	}
	return err
}

func (n *Node) handOver() {
	ctx, cancel := context.WithTimeout(context.Background(), maxHandOver)
	defer cancel()
	if n.broker != nil && n.cfg.Bool("controlled.shutdown.enable") {
		n.broker.replicas.BeginShutdown()
		if err := n.broker.lifecycle.HandOver(ctx); err != nil {
			n.env.Logger.Warn("stopping without handing partitions over", zap.Error(err))
		}
	}
	if err := n.quorum.Resign(ctx); err != nil {
		n.env.Logger.Warn("stopping without a successor as controller", zap.Error(err))
	}
}
