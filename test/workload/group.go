package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/history"
)

const (
	membersPerGroup = 2
	sessionTimeout  = 10 * time.Second
)

// groupProtocol is the classic one, or KIP-848's.
type groupProtocol string

const (
	classicGroup  groupProtocol = "classic"
	consumerGroup groupProtocol = "consumer"
)

// member consumes its share of groupTopic, and commits what it has read.
type member struct {
	*Workload
	group  string
	client *kgo.Client
	strays *strays
}

func (w *Workload) startGroup(protocol groupProtocol) {
	name := "the " + string(protocol) + " group"
	group, duty, reader := w.watch(string(protocol), false), w.newDuty(name), &history.Reader{Name: name, Rewinds: true}
	options := []kgo.Opt{
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(groupTopic), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(sessionTimeout), kgo.RebalanceTimeout(sessionTimeout),
	}
	if protocol == consumerGroup {
		options = append(options, kgo.ServerSideBalancer())
	}
	for i := range membersPerGroup {
		random := w.random(fmt.Sprint(name, i))
		w.clients.run(func(ctx context.Context) {
			m := &member{Workload: w, group: group, strays: &strays{keys: []kmsg.Key{kmsg.OffsetCommit}}}
			m.client = w.newClient(ctx, string(protocol), append([]kgo.Opt{kgo.WithHooks(m.strays)}, options...)...)
			defer m.client.Close()
			for w.rest(ctx, random, 2) {
				succeed := duty.attempt()
				records := w.poll(ctx, m.client, reader, duty)
				if len(records) == 0 {
					continue
				}
				if err := m.commit(ctx, records); err != nil {
					duty.complain(err)
				} else {
					succeed()
				}
			}
		})
	}
}

// commit makes the request itself: franz-go's commits hold a sync.RWMutex
// against rebalances, which would stop fake time.
func (m *member) commit(ctx context.Context, records []*kgo.Record) error {
	next := map[int32]int64{}
	for _, r := range records {
		next[r.Partition] = r.Offset + 1
	}
	member, generation := m.client.GroupMetadata()
	request := commitRequest(m.group, next)
	request.MemberID, request.Generation = member, generation
	commits := map[int32]*history.Commit{}
	for index, offset := range next {
		commits[index] = m.History.Commit(m.group, nil, history.Partition{Topic: groupTopic, Index: index}, offset)
	}
	before := m.strays.count.Load()
	reply, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return err
	}
	for _, result := range reply.Topics[0].Partitions {
		if err := kerr.ErrorForCode(result.ErrorCode); err != nil {
			return err
		}
		commits[result.Partition].Acknowledge(m.strays.count.Load() > before)
	}
	return nil
}

func commitRequest(group string, offsets map[int32]int64) *kmsg.OffsetCommitRequest {
	topic := kmsg.OffsetCommitRequestTopic{Topic: groupTopic}
	for index, offset := range offsets {
		topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: index, Offset: offset, LeaderEpoch: -1})
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Topics = group, []kmsg.OffsetCommitRequestTopic{topic}
	return request
}
