package replicamanager

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/purgatory"
	"highwater/internal/watch"
)

// AwaitElections waits until this broker sees the leaders that the controller
// had elected at a revision of the image, so that a client who asks here next
// is told of them.
func (m *Manager) AwaitElections(ctx context.Context, revision uint64, timeout time.Duration) error {
	waiter := m.elections.Park(delayedElection{m.Images, revision}, []*purgatory.Key{&m.newImages}, timeout)
	if waiter == nil || waiter.Wait(ctx) == purgatory.Satisfied {
		return nil
	}
	return kafka.Errorf(kerr.RequestTimedOut, "the leader is elected, but this broker has not heard of it yet")
}

// delayedElection waits for a revision rather than for the leaders themselves,
// which may have been replaced again by the time that an image arrives.
type delayedElection struct {
	images   *watch.Value[*metadata.Image]
	revision uint64
}

// Try implements purgatory.Operation.
func (op delayedElection) Try(int) bool { return op.images.Load().Revision >= op.revision }
