// Package producerid hands out producer ids from blocks that the controller
// grants. No id is handed out twice in a cluster: the controller commits a block
// before it answers, and what a broker has not used when it stops is lost.
package producerid

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/iolock"
	"highwater/internal/peer"
)

// maxRetryPause keeps a waiting producer close behind a new controller.
const maxRetryPause = 100 * time.Millisecond

// Controller reaches the active controller, as *peer.ControllerClient does.
type Controller interface {
	Do(ctx context.Context, request kmsg.Request) (kmsg.Response, error)
}

// Allocator is one broker's source of ids.
type Allocator struct {
	controller  Controller
	brokerID    int32
	brokerEpoch func() int64

	mu        iolock.Mutex // held while a block is asked for, so that callers share it
	next, end int64
}

// New returns an Allocator that asks for its first block when it is first used.
func New(controller Controller, brokerID int32, brokerEpoch func() int64) *Allocator {
	return &Allocator{controller: controller, brokerID: brokerID, brokerEpoch: brokerEpoch, mu: iolock.New()}
}

// Next returns an unused id. If it needs a block, it tries until ctx ends.
func (a *Allocator) Next(ctx context.Context) (int64, error) {
	if err := a.mu.LockContext(ctx); err != nil {
		return -1, fmt.Errorf("waiting for a block of producer ids: %w", err)
	}
	defer a.mu.Unlock()

	// Asking twice is safe: at worst a block goes unused.
	backoff := peer.Backoff{Max: maxRetryPause}
	for a.next == a.end {
		if err := a.refill(ctx); err != nil && backoff.Wait(ctx) != nil {
			return -1, fmt.Errorf("asking the controller for producer ids: %w", err)
		}
	}
	a.next++
	return a.next - 1, nil
}

func (a *Allocator) refill(ctx context.Context) error {
	request := kmsg.NewPtrAllocateProducerIDsRequest()
	request.BrokerID, request.BrokerEpoch = a.brokerID, a.brokerEpoch()
	reply, err := a.controller.Do(ctx, request)
	if err != nil {
		return err
	}
	block := reply.(*kmsg.AllocateProducerIDsResponse)
	if err := kerr.ErrorForCode(block.ErrorCode); err != nil {
		return err
	}
	start, end := block.ProducerIDStart, block.ProducerIDStart+int64(block.ProducerIDLen)
	if start < a.end || end <= start {
		return fmt.Errorf("a block of %d ids from %d does not follow id %d", block.ProducerIDLen, start, a.end-1)
	}
	a.next, a.end = start, end
	return nil
}
