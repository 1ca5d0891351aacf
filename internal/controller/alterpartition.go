package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

// AlterPartition commits the ISR changes that a leader proposes.
func (c *Controller) AlterPartition(ctx context.Context, req *kmsg.AlterPartitionRequest) *kmsg.AlterPartitionResponse {
	resp := kmsg.NewPtrAlterPartitionResponse()
	resp.Version = req.Version
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		return t.commitOrRefuse(ctx, func(d *draft) (refusal error) {
			resp.Topics, refusal = d.alterPartitions(req)
			return refusal
		})
	})
	if err != nil {
		resp.Topics, resp.ErrorCode = nil, kafka.ErrorCode(err)
	}
	return resp
}

func (d *draft) alterPartitions(req *kmsg.AlterPartitionRequest) ([]kmsg.AlterPartitionResponseTopic, error) {
	if _, err := registered(d.image, req.BrokerID, req.BrokerEpoch); err != nil {
		return nil, err
	}
	var results []kmsg.AlterPartitionResponseTopic
	seen := make(map[kafka.PartitionID]bool)
	for _, asked := range req.Topics {
		topic, unknown := d.image.TopicByID(asked.TopicID), kerr.UnknownTopicID
		if req.Version < 2 {
			topic, unknown = d.image.Topic(asked.Topic), kerr.UnknownTopicOrPartition
		}
		result := kmsg.AlterPartitionResponseTopic{Topic: asked.Topic, TopidID: asked.TopicID}
		for _, proposal := range asked.Partitions {
			p := partition{topic.Partition(proposal.Partition), topic, proposal.Partition}
			outcome := kmsg.AlterPartitionResponseTopicPartition{Partition: p.index, LeaderID: -1, LeaderEpoch: -1, PartitionEpoch: -1}
			var err error
			switch {
			case topic == nil:
				err = unknown
			case p.Partition == nil:
				err = kerr.UnknownTopicOrPartition
			case seen[p.id()]:
				err = kerr.InvalidRequest
			default:
				seen[p.id()] = true
				err = d.alterISR(p, req.BrokerID, proposal)
			}
			if err == nil {
				outcome.LeaderID, outcome.LeaderEpoch = p.Leader, int32(p.LeaderEpoch)
				outcome.ISR, outcome.PartitionEpoch = proposedISR(proposal), p.PartitionEpoch+1
			} else if req.Version < 2 && errors.Is(err, kerr.IneligibleReplica) {
				err = kerr.OperationNotAttempted
			}
			outcome.ErrorCode = kafka.ErrorCode(err)
			result.Partitions = append(result.Partitions, outcome)
		}
		results = append(results, result)
	}
	return results, nil
}

func (d *draft) alterISR(p partition, sender int32, proposal kmsg.AlterPartitionRequestTopicPartition) error {
	if err := checkProposal(p, sender, proposal); err != nil {
		return err
	}
	isr := proposedISR(proposal)
	next := successor{Partition: *p.Partition, minISR: p.minISR(d.image)}
	next.PartitionEpoch++
	if slices.ContainsFunc(isr, d.inactive) || len(common(isr, p.Offline)) > 0 || slices.ContainsFunc(isr, p.Bars) ||
		slices.ContainsFunc(proposal.NewEpochISR, d.staleIncarnation) {
		// The leader takes this answer as final and stops waiting for those it
		// proposed. The new epoch makes it so: a delayed copy of the request
		// can no longer succeed.
		d.change(p, next)
		return kerr.IneligibleReplica
	}
	next.cause = describeISRChange(p.ISR, isr)
	next.setISR(isr)
	if len(isr) >= next.minISR {
		next.Candidates = nil // The leader has just shown that it serves.
	}
	d.change(p, next)
	return nil
}

func checkProposal(p partition, sender int32, proposal kmsg.AlterPartitionRequestTopicPartition) error {
	isr := proposedISR(proposal)
	switch epoch := kafka.LeaderEpoch(proposal.LeaderEpoch); {
	case epoch > p.LeaderEpoch || proposal.PartitionEpoch > p.PartitionEpoch:
		return kerr.NotController // Only a later controller can have told it that.
	case epoch < p.LeaderEpoch:
		return kerr.FencedLeaderEpoch
	case sender != p.Leader:
		return kerr.InvalidRequest
	case proposal.PartitionEpoch < p.PartitionEpoch:
		return kerr.InvalidUpdateVersion
	case !slices.Contains(isr, p.Leader), len(without(isr, p.Replicas)) > 0, hasDuplicates(isr), proposal.LeaderRecoveryState != 0:
		return kerr.InvalidRequest
	}
	return nil
}

func (d *draft) staleIncarnation(member kmsg.AlterPartitionRequestTopicPartitionNewEpochISR) bool {
	_, err := registered(d.image, member.BrokerID, member.BrokerEpoch)
	return err != nil && member.BrokerEpoch != kafka.NoBrokerEpoch
}

// proposedISR reads whichever field the request's version has.
func proposedISR(proposal kmsg.AlterPartitionRequestTopicPartition) []int32 {
	isr := slices.Clone(proposal.NewISR)
	for _, member := range proposal.NewEpochISR {
		isr = append(isr, member.BrokerID)
	}
	return isr
}

func describeISRChange(old, isr []int32) string {
	added, dropped := without(isr, old), without(old, isr)
	switch {
	case len(dropped) == 0:
		return fmt.Sprintf("replicas %v caught up", added)
	case len(added) == 0:
		return fmt.Sprintf("replicas %v fell behind", dropped)
	}
	return fmt.Sprintf("replicas %v caught up and %v fell behind", added, dropped)
}
