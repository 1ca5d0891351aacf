package group

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
)

// OffsetDelete deletes a group's offsets in topics that it does not consume.
func (c *Coordinator) OffsetDelete(ctx context.Context, _ Caller, req *kmsg.OffsetDeleteRequest) *kmsg.OffsetDeleteResponse {
	reply := &kmsg.OffsetDeleteResponse{Version: req.Version}
	err := c.doNamed(ctx, req.Group, func(sh *shard, s *coordinator.Step) error {
		g := sh.group(req.Group)
		if g == nil {
			return groupNotFound(req.Group)
		}
		consumes := g.consumes(s)
		if consumes == nil {
			return kerr.NonEmptyGroup
		}
		doomed := map[kafka.TopicPartition]bool{}
		for _, t := range req.Topics {
			topic := kmsg.OffsetDeleteResponseTopic{Topic: t.Topic}
			for _, p := range t.Partitions {
				outcome := kmsg.OffsetDeleteResponseTopicPartition{Partition: p.Partition}
				switch tp := (kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}); {
				case s.Image.Partition(tp) == nil:
					outcome.ErrorCode = kerr.UnknownTopicOrPartition.Code
				case consumes(t.Topic):
					outcome.ErrorCode = kerr.GroupSubscribedToTopic.Code
				default:
					doomed[tp] = true
				}
				topic.Partitions = append(topic.Partitions, outcome)
			}
			reply.Topics = append(reply.Topics, topic)
		}
		return sh.deleteOffsets(s, req.Group, func(topic string, partition int32, _ committed) bool {
			return doomed[kafka.TopicPartition{Topic: topic, Partition: partition}]
		})
	})
	if err != nil {
		reply.ErrorCode, reply.Topics = errorCode(err), nil
	}
	return reply
}

func (g *classicGroup) consumes(*coordinator.Step) func(string) bool {
	if !g.empty() && g.protocolType != consumerProtocol {
		return nil
	}
	topics := map[string]bool{}
	for _, m := range g.members {
		sub, ok := parseSubscription(m.protocols[0].Metadata)
		if !ok {
			return func(string) bool { return true }
		}
		for _, topic := range sub.Topics {
			topics[topic] = true
		}
	}
	return func(topic string) bool { return topics[topic] }
}

func (g *consumerGroup) consumes(s *coordinator.Step) func(string) bool {
	view := g.topics(s.Image)
	return func(name string) bool {
		topic := s.Image.Topic(name)
		return g.subscriptions.names[name] > 0 || topic != nil && view.sizes[topic.ID] > 0
	}
}
