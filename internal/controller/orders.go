package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
)

const (
	maxOrderBackoff = 500 * time.Millisecond
	// timePerPartition extends an order's deadline: each may need a log created.
	timePerPartition = 20 * time.Millisecond
	fullStateOrder   = 1
)

// sendOrders tells one registration of a broker whatever differs from what it
// last acknowledged, until ctx ends. A fenced broker is told too, since it may
// believe that it leads.
func (t *tenure) sendOrders(ctx context.Context, to *metadata.Broker) {
	client := peer.NewClient(t.dial, "controller-orders")
	defer client.Close()
	backoff := peer.Backoff{Max: maxOrderBackoff}
	logger := t.logger.With(zap.Int32("broker", to.ID), zap.String("address", to.NodeAddress))
	var ack acknowledgement
	refused := refusals{}
	for troubled := false; ctx.Err() == nil; {
		im := t.store.Image()
		b, err := registered(im, to.ID, to.Epoch)
		if err != nil {
			return
		}
		sent := time.Now()
		failed, err := t.bringUpToDate(ctx, client, im, b, ack)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			t.roster.orderFailed(b, err, sent)
		default:
			maps.DeleteFunc(failed, func(id kafka.PartitionID, _ bool) bool { // Nothing is expected of an offline replica.
				state := im.TopicByID(id.Topic).Partition(id.Index)
				return state != nil && slices.Contains(state.Offline, b.ID)
			})
			ack = acknowledgement{image: im, failed: failed}
			t.roster.orderAcknowledged(b, ack, time.Now())
			if hopeless := refused.update(failed, time.Now(), t.settings.SessionTimeout); len(hopeless) > 0 {
				_ = t.commit(ctx, func(d *draft) { d.giveUpOn(b, hopeless) }) // The next failure tries again.
			}
		}
		if err == nil && len(failed) == 0 {
			troubled = false
			backoff.Reset()
			_, _ = t.store.Images().Await(ctx, func(next *metadata.Image) bool { return next.Revision != im.Revision })
			continue
		}
		if !troubled && !b.Stopping {
			logger.Warn("a broker did not take its orders", zap.Int("failed_partitions", len(failed)), zap.Error(err))
		}
		troubled = true
		_ = backoff.Wait(ctx)
	}
}

// bringUpToDate builds an order only for a broker that can be reached, since one
// that is down is tried for as long as it is registered.
func (t *tenure) bringUpToDate(ctx context.Context, client *peer.Client, im *metadata.Image, b *metadata.Broker, ack acknowledgement) (map[kafka.PartitionID]bool, error) {
	dialling, cancel := context.WithTimeout(ctx, t.settings.SessionTimeout)
	defer cancel()
	if err := client.Connect(dialling, endpointOf(b)); err != nil {
		return nil, err
	}
	return t.deliver(ctx, client, b, buildOrder(im, b, ack))
}

// buildOrder lists b's partitions that have changed since ack. Even an empty
// order tells the controller, by its reply, that b's image has caught up.
func buildOrder(im *metadata.Image, b *metadata.Broker, ack acknowledgement) *kmsg.LeaderAndISRRequest {
	order := kmsg.NewPtrLeaderAndISRRequest()
	order.Version, order.IsKRaftController, order.BrokerEpoch = 7, true, b.Epoch
	peer.SetMetadataIndex(order, im.Index)
	if ack.image == nil {
		order.Type, ack.image = fullStateOrder, metadata.Empty()
	}
	for topic := range im.Topics() {
		known := ack.image.TopicByID(topic.ID)
		if known == topic && len(ack.failed) == 0 {
			continue
		}
		state := kmsg.LeaderAndISRRequestTopicState{Topic: topic.Name, TopicID: topic.ID}
		for i, p := range topic.Partitions {
			index := int32(i)
			was := known.Partition(index)
			current := was != nil && was.PartitionEpoch == p.PartitionEpoch && !ack.failed[kafka.PartitionID{Topic: topic.ID, Index: index}]
			if !current && slices.Contains(p.Replicas, b.ID) {
				state.PartitionStates = append(state.PartitionStates, kmsg.LeaderAndISRRequestTopicPartition{
					Partition: index, Leader: p.Leader, LeaderEpoch: int32(p.LeaderEpoch),
					ZKVersion: p.PartitionEpoch, ISR: p.ISR, Replicas: p.Replicas,
					AddingReplicas: p.Adding(), RemovingReplicas: p.Removing(),
				})
			}
		}
		if len(state.PartitionStates) > 0 {
			order.TopicStates = append(order.TopicStates, state)
		}
	}
	return order
}

// deliver signs and sends an order, and returns the partitions that failed.
func (t *tenure) deliver(ctx context.Context, client *peer.Client, b *metadata.Broker, order *kmsg.LeaderAndISRRequest) (map[kafka.PartitionID]bool, error) {
	order.ControllerID, order.ControllerEpoch = t.settings.NodeID, int32(t.term)
	timeout := t.settings.SessionTimeout
	for _, topic := range order.TopicStates {
		for i := range topic.PartitionStates {
			topic.PartitionStates[i].ControllerEpoch = order.ControllerEpoch
			timeout += timePerPartition
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := client.Do(ctx, endpointOf(b), order)
	if err != nil {
		return nil, err
	}
	reply, _ := response.(*kmsg.LeaderAndISRResponse)
	failed := make(map[kafka.PartitionID]bool)
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			switch p.ErrorCode {
			// These say that the broker already knows as much, or more.
			case 0, kerr.StaleControllerEpoch.Code, kerr.UnknownTopicOrPartition.Code, kerr.UnknownTopicID.Code:
			default:
				failed[kafka.PartitionID{Topic: topic.TopicID, Index: p.Partition}] = true
			}
		}
	}
	return failed, kerr.ErrorForCode(reply.ErrorCode)
}

// awaitBrokers returns once the active brokers, and any others that are named,
// have acknowledged all that has been committed. If one is fenced meanwhile,
// the rest must acknowledge that too, since they inherit its partitions.
func (t *tenure) awaitBrokers(ctx context.Context, others ...int32) error {
	goal := t.store.Image()
	for {
		rosterChanged := t.roster.changed()
		im, imageChanged := t.store.Images().Watch()
		if slices.ContainsFunc(goal.Brokers(), func(b *metadata.Broker) bool { return b.Active() && !im.Broker(b.ID).Active() }) {
			goal = im
		}
		owing := slices.ContainsFunc(im.Brokers(), func(b *metadata.Broker) bool {
			return (b.Active() || slices.Contains(others, b.ID)) && t.roster.owes(b, goal.Revision, time.Now())
		})
		if !owing {
			return nil
		}
		select {
		case <-rosterChanged:
		case <-imageChanged:
		case <-ctx.Done():
			return kafka.Errorf(kerr.RequestTimedOut, "the change is committed, but not every broker has acknowledged it yet")
		}
	}
}
