package controller

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// CreatePartitions grows topics, in one entry. When it reports success, every
// live broker knows the new partitions and their leaders take writes.
func (c *Controller) CreatePartitions(ctx context.Context, req *kmsg.CreatePartitionsRequest) *kmsg.CreatePartitionsResponse {
	ctx, cancel := withRequestTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	outcomes := c.commitBatch(ctx, len(req.Topics), req.ValidateOnly, func(d *draft) []error { return d.createPartitions(req.Topics) })
	resp := kmsg.NewPtrCreatePartitionsResponse()
	resp.Version = req.Version
	for i, err := range outcomes {
		resp.Topics = append(resp.Topics, kmsg.CreatePartitionsResponseTopic{
			Topic: req.Topics[i].Topic, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err),
		})
	}
	return resp
}

func (d *draft) createPartitions(topics []kmsg.CreatePartitionsRequestTopic) []error {
	planner := d.newTopicPlanner()
	mentions := make(map[string]int)
	for _, asked := range topics {
		mentions[asked.Topic]++
	}
	outcomes := make([]error, len(topics))
	for i, asked := range topics {
		if mentions[asked.Topic] > 1 {
			outcomes[i] = kafka.Errorf(kerr.InvalidRequest, "the request names this topic more than once")
		} else {
			outcomes[i] = planner.grow(asked)
		}
	}
	return outcomes
}

func (tp *topicPlanner) grow(asked kmsg.CreatePartitionsRequestTopic) error {
	t := tp.image.Topic(asked.Topic)
	switch {
	case t == nil:
		return kerr.UnknownTopicOrPartition
	case kafka.IsInternalTopic(t.Name):
		return kafka.Errorf(kerr.InvalidRequest, "%s cannot grow: its keys would move to partitions that lack their state", t.Name)
	case int(asked.Count) <= len(t.Partitions):
		return kafka.Errorf(kerr.InvalidPartitions, "the topic has %d partitions, and %d is not more", len(t.Partitions), asked.Count)
	}
	assignment, err := tp.assignAdded(t, asked)
	if err == nil {
		err = tp.admit(t.Name, len(assignment))
	}
	if err != nil {
		return err
	}
	tp.add(metadata.Record{AddPartitions: &metadata.PartitionAddition{Topic: t.ID, Partitions: tp.newPartitions(assignment, "the partition was added")}})
	tp.log(zap.DebugLevel, "added partitions", zap.String("topic", t.Name), zap.Int32("partitions", asked.Count))
	return nil
}

func (tp *topicPlanner) assignAdded(t *metadata.Topic, asked kmsg.CreatePartitionsRequestTopic) ([][]int32, error) {
	added, factor := int(asked.Count)-len(t.Partitions), len(t.Partitions[0].Replicas)
	if err := tp.checkRoom(t.Name, added); err != nil {
		return nil, err
	}
	if asked.Assignment == nil {
		if err := tp.checkBrokers(factor); err != nil {
			return nil, err
		}
		return tp.placer.extend(t.Partitions, added, factor), nil
	}
	if len(asked.Assignment) != added {
		return nil, kafka.Errorf(kerr.InvalidReplicaAssignment, "%d partitions are to be added, and %d are assigned", added, len(asked.Assignment))
	}
	var assignment [][]int32
	for i, a := range asked.Assignment {
		if fault := tp.faultIn(a.Replicas, factor); fault != "" {
			return nil, kafka.Errorf(kerr.InvalidReplicaAssignment, "partition %d %s", len(t.Partitions)+i, fault)
		}
		assignment = append(assignment, a.Replicas)
	}
	for _, replicas := range assignment {
		tp.placer.count(replicas)
	}
	return assignment, nil
}
