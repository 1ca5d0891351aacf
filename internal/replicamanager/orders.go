package replicamanager

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/partition"
	"highwater/internal/peer"
)

// maxImageWait bounds how long an order waits for the metadata it was built
// from. The controller sends it again.
const maxImageWait = time.Second

// errOldOrder answers an order that is out of date or a repeat. The controller
// counts it as acknowledged.
var errOldOrder = kerr.StaleControllerEpoch

// order is the controller's decision about one partition.
type order struct {
	name    kafka.TopicPartition
	topicID kafka.UUID
	state   partition.State
	// fromImage says that our image is at least as new as the order, and so
	// can tell whether the order is still true.
	fromImage bool
}

// LeaderAndISR applies the controller's orders, one request at a time. One
// partition's failure never stops the others.
func (m *Manager) LeaderAndISR(ctx context.Context, request *kmsg.LeaderAndISRRequest) *kmsg.LeaderAndISRResponse {
	reply := request.ResponseKind().(*kmsg.LeaderAndISRResponse)
	index := peer.MetadataIndex(request)
	if err := m.awaitImage(ctx, index); err != nil {
		reply.ErrorCode = kerr.RequestTimedOut.Code
		return reply
	}

	m.changes.Lock()
	defer m.changes.Unlock()
	if err := m.admitOrders(request); err != nil {
		reply.ErrorCode = kafka.ErrorCode(err)
		return reply
	}
	// Settings and deletions must never be behind an order.
	m.applyImage(m.Images.Load())

	logger := m.Logger.With(zap.Int32("controller", request.ControllerID), zap.Int32("controller_epoch", request.ControllerEpoch))
	m.createInBulk(logger, request)
	for _, t := range request.TopicStates {
		answers := kmsg.NewLeaderAndISRResponseTopic()
		answers.TopicID = t.TopicID
		for _, p := range t.PartitionStates {
			answer := kmsg.NewLeaderAndISRResponseTopicPartition()
			answer.Partition = p.Partition
			answer.ErrorCode = kafka.ErrorCode(m.obey(logger, order{
				name:    kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition},
				topicID: t.TopicID,
				state: partition.State{
					Leader:         p.Leader,
					LeaderEpoch:    kafka.LeaderEpoch(p.LeaderEpoch),
					PartitionEpoch: p.ZKVersion,
					Replicas:       p.Replicas,
					Adding:         p.AddingReplicas,
					ISR:            p.ISR,
				},
				fromImage: index > 0,
			}))
			answers.Partitions = append(answers.Partitions, answer)
		}
		reply.Topics = append(reply.Topics, answers)
	}
	m.fetchers.Commit()
	return reply
}

func (m *Manager) awaitImage(ctx context.Context, index uint64) error {
	ctx, cancel := context.WithTimeout(ctx, maxImageWait)
	defer cancel()
	_, err := m.Images.Await(ctx, func(image *metadata.Image) bool { return image.Index >= index })
	return err
}

func (m *Manager) admitOrders(request *kmsg.LeaderAndISRRequest) error {
	switch epoch := m.BrokerEpoch(); {
	case m.closed, epoch == kafka.NoBrokerEpoch:
		return kerr.BrokerNotAvailable
	case request.BrokerEpoch != kafka.NoBrokerEpoch && request.BrokerEpoch < epoch:
		return kerr.StaleBrokerEpoch
	case request.ControllerEpoch < m.controllerEpoch:
		m.Logger.Info("ignoring a deposed controller", zap.Int32("controller", request.ControllerID),
			zap.Int32("controller_epoch", request.ControllerEpoch), zap.Int32("latest_controller_epoch", m.controllerEpoch))
		return kerr.StaleControllerEpoch
	}
	m.controllerEpoch = request.ControllerEpoch
	return nil
}

func (m *Manager) obey(logger *zap.Logger, o order) error {
	r, hosted := m.hosted.find(o.name)
	if hosted && r.Partition == nil {
		return kerr.KafkaStorageError
	}
	if err := m.checkOrder(o); err != nil {
		return err
	}
	if r.topic != nil && r.topic.id != o.topicID {
		return kerr.InconsistentTopicID
	}
	if b := m.backlogs[o.name]; b != nil {
		m.postpone(b, o)
		return nil
	}
	if m.isWrittenOff(m.applied.TopicByID(o.topicID).Partition(o.name.Partition)) {
		if hosted {
			m.takeOffline(r, "the controller has given up on it")
		} else {
			m.hosted.add(m.topicFor(o.name.Topic, o.topicID), o.name.Partition, nil)
		}
		return kerr.KafkaStorageError
	}
	if !hosted {
		return m.create(logger, o)
	}
	return m.changeRole(logger, r, o)
}

// checkOrder refuses an order that was overtaken on its way here. Obeying it
// could revive a deleted log, or lead from an empty one.
func (m *Manager) checkOrder(o order) error {
	self := m.settings.NodeID
	if err := kafka.ValidateTopicName(o.name.Topic); err != nil {
		return err
	}
	switch {
	case o.name.Partition < 0, !slices.Contains(o.state.Replicas, self):
		return kerr.UnknownTopicOrPartition
	case o.state.LeaderEpoch < 0:
		return errOldOrder
	}
	known := m.applied.TopicByID(o.topicID)
	if o.topicID.IsZero() || known == nil && (o.fromImage || m.applied.WasDeleted(o.topicID)) {
		return kerr.UnknownTopicID
	}
	if !o.fromImage {
		return nil
	}
	switch latest := known.Partition(o.name.Partition); {
	case latest == nil, !slices.Contains(latest.Replicas, self):
		return kerr.UnknownTopicOrPartition
	case o.state.LeaderEpoch < latest.LeaderEpoch:
		return errOldOrder
	}
	return nil
}

func (m *Manager) describe(o order) []zap.Field {
	reason := "ordered"
	if state := m.applied.Partition(o.name); o.fromImage && state != nil && len(state.History) > 0 {
		reason = state.History[len(state.History)-1].Cause
	}
	return []zap.Field{
		zap.Stringer("partition", o.name),
		zap.Int32("leader", o.state.Leader),
		zap.Int32("leader_epoch", int32(o.state.LeaderEpoch)),
		zap.Int32("partition_epoch", o.state.PartitionEpoch),
		zap.Int32s("isr", o.state.ISR),
		zap.String("reason", reason),
	}
}
