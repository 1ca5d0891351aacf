package formats

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (o opened) offsets(group string) (lines []string) {
	o.Helper()
	offsets, err := o.admin.FetchOffsets(o.ctx, group)
	must(o.T, err, offsets.Error())
	for _, c := range offsets.Sorted() {
		lines = append(lines, fmt.Sprintf("%s-%d at %d in epoch %d %q", c.Topic, c.Partition, c.At, c.LeaderEpoch, c.Metadata))
	}
	return lines
}

func (o opened) findsOffsets() {
	o.wantLines("offsets of billing", o.offsets("billing"), `orders-0 at 2 in epoch 0 "so far"`, `orders-1 at 17 in epoch -1 ""`)
	o.wantLines("offsets of audit", o.offsets("audit"), `prices-0 at 5 in epoch -1 ""`)
}

// findsClassicGroup has its member go on, with no rebalance.
func (o opened) findsClassicGroup() {
	reply, err := (&kmsg.DescribeGroupsRequest{Groups: []string{"billing"}}).RequestWith(o.ctx, o.client)
	must(o.T, err)
	g := reply.Groups[0]
	if len(g.Members) != 1 || g.Members[0].InstanceID == nil {
		o.Fatalf("the classic group is %+v", g)
	}
	m := g.Members[0]
	o.want("the classic group", []string{g.State, g.ProtocolType, g.Protocol, *m.InstanceID, string(m.ProtocolMetadata), string(m.MemberAssignment)},
		[]string{"Stable", "ledger", "by-hand", "clerk", "wishes", "duties"})
	beat, err := (&kmsg.HeartbeatRequest{Group: g.Group, Generation: 1, MemberID: m.MemberID, InstanceID: m.InstanceID}).RequestWith(o.ctx, o.client)
	must(o.T, err)
	must(o.T, kerr.ErrorForCode(beat.ErrorCode))
}

// findsConsumerGroup does likewise.
func (o opened) findsConsumerGroup() {
	reply, err := (&kmsg.ConsumerGroupDescribeRequest{Groups: []string{"audit"}}).RequestWith(o.ctx, o.client)
	must(o.T, err)
	g := reply.Groups[0]
	if len(g.Members) != 1 || g.Members[0].SubscribedTopicRegex == nil {
		o.Fatalf("the consumer group is %+v", g)
	}
	m := g.Members[0]
	o.want("the consumer group", append([]string{g.State, m.MemberID, *m.SubscribedTopicRegex}, m.SubscribedTopics...), []string{"Stable", "auditor", "ord.*", "prices"})
	var owned []string
	for _, topic := range m.Assignment.TopicPartitions {
		owned = append(owned, fmt.Sprint(topic.Topic, topic.Partitions))
	}
	o.wantLines("its member's partitions", owned, "orders[0 1]", "prices[0]")

	beat := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	beat.Group, beat.MemberID, beat.MemberEpoch = g.Group, m.MemberID, m.MemberEpoch
	answer, err := beat.RequestWith(o.ctx, o.client)
	must(o.T, err)
	must(o.T, kerr.ErrorForCode(answer.ErrorCode))
	o.want("its member's epoch", answer.MemberEpoch, m.MemberEpoch)
}

// findsTransactions has the producer of the open one commit it.
func (o opened) findsTransactions() {
	described, err := o.admin.DescribeTransactions(o.ctx)
	must(o.T, err)
	var states []string
	for id, txn := range described {
		states = append(states, fmt.Sprint(id, " ", txn.State, " ", txn.Topics.Sorted()))
	}
	o.wantLines("transactions", states,
		"aborted CompleteAbort []", "committed CompleteCommit []", "open Ongoing [{__consumer_offsets [0]} {payments [0]}]")
	stable, err := o.admin.ListCommittedOffsets(o.ctx, "payments")
	must(o.T, err, stable.Error())
	o.want("the last stable offset", stable["payments"][0].Offset, int64(4))
	o.want("payments", o.values("payments", 1), []string{"committed"})
	o.wantLines("offsets of the open transaction", o.offsets("settling"))

	open := described["open"]
	end := &kmsg.EndTxnRequest{TransactionalID: open.TxnID, ProducerID: open.ProducerID, ProducerEpoch: open.ProducerEpoch, Commit: true}
	ended, err := end.RequestWith(o.ctx, o.client)
	must(o.T, err)
	must(o.T, kerr.ErrorForCode(ended.ErrorCode))
	time.Sleep(time.Second) // Of fake time, for the markers.
	o.want("payments after the commit", o.values("payments", 2), []string{"committed", "open"})
	o.wantLines("its offsets after the commit", o.offsets("settling"), `orders-0 at 4 in epoch -1 ""`)
}
