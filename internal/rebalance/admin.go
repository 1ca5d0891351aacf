package rebalance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

const (
	requestTimeout = 20 * time.Second // for one request, with its retries
	measureTimeout = 3 * time.Second  // for sizes that only show progress
)

// admin makes the requests that planning and moving need.
type admin struct{ client *kgo.Client }

func ask[Reply kmsg.Response](ctx context.Context, to kmsg.Requestor, request kmsg.Request) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := to.Request(ctx, request)
	if err != nil {
		return reply, fmt.Errorf("%s got no answer (%w); check that the brokers and most controllers are up", kmsg.NameForKey(request.Key()), err)
	}
	return response.(Reply), nil
}

// refusal returns the error for a code, if any, in the broker's own words.
func refusal(what string, code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	switch {
	case err == nil:
		return nil
	case message != nil && *message != "":
		return fmt.Errorf("cannot %s: %s", what, *message)
	}
	return fmt.Errorf("cannot %s: %w", what, err)
}

// isGone reports whether a code means that the topic has been deleted, which
// leaves nothing to do for it.
func isGone(code int16) bool { return errors.Is(kerr.ErrorForCode(code), kerr.UnknownTopicOrPartition) }

func (a admin) brokers(ctx context.Context) (map[int32]Broker, error) {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeFencedBrokers = true
	reply, err := ask[*kmsg.DescribeClusterResponse](ctx, a.client, request)
	if err != nil {
		return nil, err
	}
	brokers := map[int32]Broker{}
	for _, b := range reply.Brokers {
		broker := Broker{ID: b.NodeID, Down: b.IsFenced}
		if b.Rack != nil {
			broker.Rack = *b.Rack
		}
		brokers[b.NodeID] = broker
	}
	return brokers, refusal("list the brokers", reply.ErrorCode, reply.ErrorMessage)
}

type states map[kafka.TopicPartition]kmsg.MetadataResponseTopicPartition

func (a admin) partitions(ctx context.Context) (states, error) {
	reply, err := ask[*kmsg.MetadataResponse](ctx, a.client, kmsg.NewPtrMetadataRequest())
	if err != nil {
		return nil, err
	}
	all := states{}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			if t.Topic != nil && len(p.Replicas) > 0 {
				all[kafka.TopicPartition{Topic: *t.Topic, Partition: p.Partition}] = p
			}
		}
	}
	return all, nil
}

// sizes returns the bytes of a broker's logs: of those that move, or with nil of all.
func (a admin) sizes(ctx context.Context, broker int32, moves []Move) (map[kafka.TopicPartition]int64, error) {
	request := kmsg.NewPtrDescribeLogDirsRequest()
	for topic, moves := range byTopic(moves) {
		request.Topics = append(request.Topics, kmsg.DescribeLogDirsRequestTopic{Topic: topic, Partitions: numbers(moves)})
	}
	reply, err := ask[*kmsg.DescribeLogDirsResponse](ctx, a.client.Broker(int(broker)), request)
	if err != nil {
		return nil, fmt.Errorf("broker %d: %w", broker, err)
	}
	sizes := map[kafka.TopicPartition]int64{}
	for _, dir := range reply.Dirs {
		for _, t := range dir.Topics {
			for _, p := range t.Partitions {
				if !p.IsFuture {
					sizes[kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}] = p.Size
				}
			}
		}
	}
	return sizes, refusal(fmt.Sprint("measure the logs of broker ", broker), reply.ErrorCode, nil)
}

// sizesOf asks all the brokers of some moves at once, and leaves out those that fail.
func (a admin) sizesOf(ctx context.Context, moves []Move) map[int32]map[kafka.TopicPartition]int64 {
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	hosted := map[int32][]Move{}
	for _, move := range moves {
		for _, id := range slices.Concat(move.From, move.Added()) {
			hosted[id] = append(hosted[id], move)
		}
	}
	all := map[int32]map[kafka.TopicPartition]int64{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for id, moves := range hosted {
		asking.Go(func() {
			if sizes, err := a.sizes(ctx, id, moves); err == nil {
				mu.Lock()
				defer mu.Unlock()
				all[id] = sizes
			}
		})
	}
	asking.Wait()
	return all
}

// inFlight returns the reassignments that have not ended.
func (a admin) inFlight(ctx context.Context) (map[kafka.TopicPartition]Move, error) {
	reply, err := ask[*kmsg.ListPartitionReassignmentsResponse](ctx, a.client, kmsg.NewPtrListPartitionReassignmentsRequest())
	if err != nil {
		return nil, err
	}
	moves := map[kafka.TopicPartition]Move{}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			name := kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}
			moves[name] = Move{Name: name, From: without(p.Replicas, p.AddingReplicas), To: without(p.Replicas, p.RemovingReplicas)}
		}
	}
	return moves, refusal("list reassignments", reply.ErrorCode, reply.ErrorMessage)
}

// reassign starts moves. Unless resize is set, the cluster refuses one that
// would change a replication factor, as after someone else's change.
func (a admin) reassign(ctx context.Context, moves []Move, resize bool) error {
	request := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	request.AllowReplicationFactorChange = resize
	for topic, moves := range byTopic(moves) {
		t := kmsg.AlterPartitionAssignmentsRequestTopic{Topic: topic}
		for _, m := range moves {
			t.Partitions = append(t.Partitions, kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: m.Name.Partition, Replicas: m.To})
		}
		request.Topics = append(request.Topics, t)
	}
	reply, err := ask[*kmsg.AlterPartitionAssignmentsResponse](ctx, a.client, request)
	if err != nil {
		return err
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 && !isGone(p.ErrorCode) {
				return refusal(fmt.Sprintf("reassign %s-%d", t.Topic, p.Partition), p.ErrorCode, p.ErrorMessage)
			}
		}
	}
	return refusal("reassign", reply.ErrorCode, reply.ErrorMessage)
}

// elect asks for the preferred leaders. Metadata tells whether they came.
func (a admin) elect(ctx context.Context, moves []Move) error {
	request := kmsg.NewPtrElectLeadersRequest()
	request.TimeoutMillis = int32((requestTimeout / 2).Milliseconds())
	for topic, moves := range byTopic(moves) {
		request.Topics = append(request.Topics, kmsg.ElectLeadersRequestTopic{Topic: topic, Partitions: numbers(moves)})
	}
	reply, err := ask[*kmsg.ElectLeadersResponse](ctx, a.client, request)
	if err != nil {
		return err
	}
	return refusal("elect leaders", reply.ErrorCode, nil)
}

func byTopic(moves []Move) map[string][]Move {
	topics := map[string][]Move{}
	for _, m := range moves {
		topics[m.Name.Topic] = append(topics[m.Name.Topic], m)
	}
	return topics
}

func numbers(moves []Move) (partitions []int32) {
	for _, m := range moves {
		partitions = append(partitions, m.Name.Partition)
	}
	return partitions
}
