package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/peer"
)

// handOverPatience is how long a stopping broker waits for any answer from a
// controller. When all nodes stop at once the last has no quorum to wait for.
// Giving up loses nothing: the next controller finds the port closed.
const handOverPatience = time.Second

// heartbeatUntilReplaced returns nil once the image holds another process's
// registration in place of ours. It trusts the image rather than a refusal,
// which a deposed controller might give.
func (b *Broker) heartbeatUntilReplaced(ctx context.Context) error {
	backoff := peer.Backoff{Max: b.settings.HeartbeatInterval}
	trouble := troubleLog{logger: b.logger, message: "heartbeats are not reaching the controller", patience: b.settings.SessionTimeout / 2}
	for {
		controllerChanged := b.controller.Changed()
		request := b.heartbeatRequest()
		if request == nil {
			return nil
		}
		// Half a session leaves time to try again on a new connection.
		_, err := b.heartbeat(ctx, request, b.settings.SessionTimeout/2)
		trouble.note(err)
		next := b.settings.HeartbeatInterval
		if err == nil {
			backoff.Reset()
		} else {
			next = backoff.Next()
		}
		select {
		case <-time.After(next):
		case <-controllerChanged:
		case <-(*b.replicas.Load()).FitnessNews():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// HandOver asks the controller to take this broker's leaderships and ISR
// places. It returns nil once the live brokers have acknowledged that, and an
// error if ctx ends or no controller answers. Only Close may follow it.
func (b *Broker) HandOver(ctx context.Context) error {
	b.handingOver.Store(true)
	b.leave()
	backoff := peer.Backoff{Max: handOverPatience / 20}
	giveUp := time.Now().Add(handOverPatience)
	for {
		controllerChanged := b.controller.Changed()
		request := b.heartbeatRequest()
		if request == nil {
			return nil // Not registered, so it holds nothing.
		}
		request.WantShutdown = true
		reply, err := b.heartbeat(ctx, request, time.Until(giveUp))
		switch {
		case err == nil && reply.ShouldShutdown:
			return nil
		case err == nil:
			giveUp = time.Now().Add(handOverPatience)
		case !time.Now().Before(giveUp):
			return fmt.Errorf("no controller is there to take over: %w", err)
		}
		if err := pause(ctx, backoff.Next(), controllerChanged); err != nil {
			return err
		}
	}
}

// heartbeatRequest returns nil unless the image holds our registration.
func (b *Broker) heartbeatRequest() *kmsg.BrokerHeartbeatRequest {
	im := b.store.Image()
	self := b.self(im)
	if self == nil {
		return nil
	}
	request := kmsg.NewPtrBrokerHeartbeatRequest()
	request.Version = 1
	request.BrokerID, request.BrokerEpoch, request.CurrentMetadataOffset = self.ID, self.Epoch, int64(im.Index)
	if replicas := b.replicas.Load(); replicas != nil {
		peer.SetFitnessReports(request, (*replicas).FitnessReports(im))
	}
	if b.settings.OfflineDirectories != nil {
		for _, id := range b.settings.OfflineDirectories() {
			request.OfflineLogDirs = append(request.OfflineLogDirs, id)
		}
	}
	return request
}

func (b *Broker) heartbeat(ctx context.Context, request kmsg.Request, timeout time.Duration) (*kmsg.BrokerHeartbeatResponse, error) {
	reply, err := ask[*kmsg.BrokerHeartbeatResponse](ctx, b, request, timeout)
	if err != nil {
		return nil, err
	}
	return reply, kerr.ErrorForCode(reply.ErrorCode)
}
