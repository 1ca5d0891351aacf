package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/topicconfig"
)

// stayRegistered returns when ctx ends or the broker is refused for good.
func (b *Broker) stayRegistered(ctx context.Context, reg Registration) error {
	for {
		epoch, err := b.register(ctx, reg)
		if err != nil {
			return err
		}
		b.logger.Info("registered with the controller", zap.Int64("broker_epoch", epoch))
		_, err = b.store.Images().Await(ctx, func(im *metadata.Image) bool {
			registered := im.Broker(b.settings.NodeID)
			return registered != nil && registered.Epoch >= epoch
		})
		if err != nil {
			return err
		}
		if err := b.heartbeatUntilReplaced(ctx); err != nil {
			return err
		}
		// The other process has acted under our id, so our logs prove nothing.
		b.logger.Warn("another process has registered with this node.id")
		reg.CleanEpoch = kafka.NoBrokerEpoch
	}
}

// register retries until the controller accepts the broker or refuses it for good.
func (b *Broker) register(ctx context.Context, reg Registration) (int64, error) {
	request := b.registrationRequest(reg)
	backoff := peer.Backoff{Max: b.settings.HeartbeatInterval}
	trouble := troubleLog{logger: b.logger, message: "cannot register with the controller yet", patience: b.settings.SessionTimeout}
	for {
		controllerChanged := b.controller.Changed()
		reply, err := ask[*kmsg.BrokerRegistrationResponse](ctx, b, request, b.settings.SessionTimeout)
		if err == nil {
			err = kerr.ErrorForCode(reply.ErrorCode)
		}
		if err == nil {
			return reply.BrokerEpoch, nil
		}
		if refusal := b.refusal(err, reg); refusal != nil {
			return 0, refusal
		}
		trouble.note(err)
		if err := pause(ctx, backoff.Next(), controllerChanged); err != nil {
			return 0, err
		}
	}
}

// refusal explains an answer that no retry can change, and is nil for any other.
func (b *Broker) refusal(err error, reg Registration) error {
	switch {
	case errors.Is(err, kerr.DuplicateBrokerRegistration):
		return kafka.Errorf(kerr.DuplicateBrokerRegistration, "another running broker has node.id %d", b.settings.NodeID)
	case errors.Is(err, kerr.InconsistentClusterID):
		return kafka.Errorf(kerr.InconsistentClusterID, "this broker belongs to cluster %s, and the controller to another", reg.ClusterID)
	case errors.Is(err, kerr.InvalidRegistration):
		return fmt.Errorf("the controller refused this broker: %w", err)
	}
	return nil
}

func (b *Broker) registrationRequest(reg Registration) *kmsg.BrokerRegistrationRequest {
	request := kmsg.NewPtrBrokerRegistrationRequest()
	request.Version = 4
	request.BrokerID, request.IncarnationID = b.settings.NodeID, b.incarnation
	request.ClusterID, request.PreviousBrokerEpoch = reg.ClusterID, reg.CleanEpoch
	if b.settings.Rack != "" {
		request.Rack = &b.settings.Rack
	}
	for _, l := range b.settings.Listeners {
		request.Listeners = append(request.Listeners, kmsg.BrokerRegistrationRequestListener{
			Name: l.Name, Host: l.Host, Port: l.Port, SecurityProtocol: peer.ProtocolID(l.Protocol),
		})
	}
	for _, id := range reg.Directories {
		request.LogDirs = append(request.LogDirs, id)
	}
	minISR := min(topicconfig.Resolve(b.settings.TopicDefaults).MinISR, math.MaxInt32)
	peer.SetBrokerDetails(request, peer.BrokerDetails{
		Endpoint: b.settings.Endpoint, DefaultMinISR: int32(minISR), RaftID: reg.RaftID, ResumedAt: reg.ResumedAt,
	})
	return request
}
