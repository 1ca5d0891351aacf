package controller

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/peer"
	"highwater/internal/wait"
)

// The kinds of election, as the wire numbers them.
const (
	preferredElection int8 = 0
	uncleanElection   int8 = 1
)

// maxRebalancedAtOnce bounds the leaderships that one automatic entry moves,
// so that other decisions get their turn.
const maxRebalancedAtOnce = 1000

// ElectLeaders holds the elections that an operator asks for, in one entry.
// When it reports success, every live broker has acted on them.
func (c *Controller) ElectLeaders(ctx context.Context, req *kmsg.ElectLeadersRequest) *kmsg.ElectLeadersResponse {
	ctx, cancel := withRequestTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrElectLeadersResponse()
	resp.Version = req.Version
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		if req.ElectionType != preferredElection && req.ElectionType != uncleanElection {
			return kafka.Errorf(kerr.InvalidRequest, "there is no election of type %d", req.ElectionType)
		}
		changed := false
		err := t.commit(ctx, func(d *draft) {
			resp.Topics = d.electLeaders(req)
			changed = len(d.records) > 0
		})
		if err != nil || !changed {
			return err
		}
		peer.SetElectionRevision(resp, t.store.Image().Revision)
		if err := t.awaitBrokers(ctx); err != nil {
			FailElected(resp, err)
		}
		return nil
	})
	if err != nil {
		return RefuseElections(req, err)
	}
	return resp
}

// RefuseElections answers a whole request with err. Each partition carries it
// too, since v0 has no other place for it.
func RefuseElections(req *kmsg.ElectLeadersRequest, err error) *kmsg.ElectLeadersResponse {
	resp := kmsg.NewPtrElectLeadersResponse()
	resp.Version, resp.ErrorCode = req.Version, kafka.ErrorCode(err)
	resp.Topics = answerElections(req.Topics, func(string, int32) error { return err })
	return resp
}

// FailElected turns each success in resp into err.
func FailElected(resp *kmsg.ElectLeadersResponse, err error) {
	for _, topic := range resp.Topics {
		for i, p := range topic.Partitions {
			if p.ErrorCode == 0 {
				topic.Partitions[i] = electionResult(p.Partition, err)
			}
		}
	}
}

func (d *draft) electLeaders(req *kmsg.ElectLeadersRequest) []kmsg.ElectLeadersResponseTopic {
	elect := d.electPreferred
	if req.ElectionType == uncleanElection {
		elect = d.electAnyone
	}
	if req.Topics == nil {
		return d.electEverywhere(elect)
	}
	outcomes := make(map[kafka.PartitionID]error)
	return answerElections(req.Topics, func(topic string, index int32) error {
		p, err := findPartition(d.image, topic, index)
		if err != nil {
			return err
		}
		if _, repeated := outcomes[p.id()]; !repeated {
			outcomes[p.id()] = elect(p)
		}
		return outcomes[p.id()]
	})
}

// electEverywhere leaves out of its results the partitions that need no election.
func (d *draft) electEverywhere(elect func(partition) error) (results []kmsg.ElectLeadersResponseTopic) {
	for topic := range d.image.Topics() {
		result := kmsg.ElectLeadersResponseTopic{Topic: topic.Name}
		for i, p := range topic.Partitions {
			if err := elect(partition{p, topic, int32(i)}); !errors.Is(err, kerr.ElectionNotNeeded) {
				result.Partitions = append(result.Partitions, electionResult(int32(i), err))
			}
		}
		results = append(results, result)
	}
	return results
}

func answerElections(asked []kmsg.ElectLeadersRequestTopic, outcome func(topic string, index int32) error) (results []kmsg.ElectLeadersResponseTopic) {
	for _, topic := range asked {
		result := kmsg.ElectLeadersResponseTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			result.Partitions = append(result.Partitions, electionResult(index, outcome(topic.Topic, index)))
		}
		results = append(results, result)
	}
	return results
}

func electionResult(index int32, err error) kmsg.ElectLeadersResponseTopicPartition {
	return kmsg.ElectLeadersResponseTopicPartition{Partition: index, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
}

// electPreferred gives p to its first replica, if that is in sync.
func (d *draft) electPreferred(p partition) error {
	switch preferred := p.Replicas[0]; {
	case p.Leader == preferred:
		return kerr.ElectionNotNeeded
	case !slices.Contains(p.ISR, preferred), p.Bars(preferred):
		return kerr.PreferredLeaderNotAvailable
	}
	next := successor{Partition: *p.Partition, cause: "the preferred leader was elected"}
	next.Leader = p.Replicas[0]
	d.change(p, next)
	return nil
}

// electAnyone gives a leaderless partition to a live replica, whatever it lacks.
func (d *draft) electAnyone(p partition) error {
	if p.Leader != kafka.NoNode {
		return kerr.ElectionNotNeeded
	}
	next := successor{Partition: *p.Partition, minISR: p.minISR(d.image), cause: "an operator asked for a leader"}
	if d.electUncleanly(p, &next); next.Leader == kafka.NoNode {
		return kerr.EligibleLeadersNotAvailable
	}
	d.change(p, next)
	return nil
}

// restorePreferredLeaders reports whether there may be more to restore.
func (d *draft) restorePreferredLeaders() (more bool) {
	moved := 0
	for p := range partitions(d.image) {
		if d.electPreferred(p) == nil {
			if moved++; moved == maxRebalancedAtOnce {
				break
			}
		}
	}
	d.log(zap.InfoLevel, "returned partitions to their preferred leaders", zap.Int("partitions", moved))
	return moved == maxRebalancedAtOnce
}

// balanceLeaders restores the preferred leaders at every interval.
func (t *tenure) balanceLeaders() {
	wait.Every(t.ctx, t.settings.LeaderBalanceInterval, func() {
		for more := true; more; {
			if t.commit(t.ctx, func(d *draft) { more = d.restorePreferredLeaders() }) != nil {
				return // The next interval tries again.
			}
		}
	})
}
