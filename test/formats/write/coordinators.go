package main

import (
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/proc"
)

// transactions commits one, aborts one, and leaves one open with an offset in it.
func (w *writer) transactions() {
	w.createTopic("payments")
	begin := func(id string) *kgo.Client {
		client := w.connect(kgo.TransactionalID(id), kgo.TransactionTimeout(10*time.Minute))
		w.check(client.BeginTransaction())
		w.produce(client, &kgo.Record{Topic: "payments", Value: []byte(id)})
		return client
	}
	w.check(begin("committed").EndTransaction(w.ctx, kgo.TryCommit))
	w.check(begin("aborted").EndTransaction(w.ctx, kgo.TryAbort))

	open := begin("open")
	id, epoch, err := open.ProducerID(w.ctx)
	w.check(err)
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.ProducerID, commit.ProducerEpoch, commit.Group = "open", id, epoch, "settling"
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{
		Topic: "orders", TopicID: w.topicID("orders"), Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 4, LeaderEpoch: -1}},
	}}
	w.check(proc.Await(func() error {
		reply, err := commit.RequestWith(w.ctx, open)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode)
	}))
}

func (w *writer) topicID(name string) [16]byte {
	topics, err := w.admin.ListTopics(w.ctx, name)
	w.check(err)
	return topics[name].ID
}

// classicGroup has a static member, whose metadata and assignment mean nothing.
func (w *writer) classicGroup() {
	w.commit("billing", kadm.Offset{Topic: "orders", At: 2, LeaderEpoch: 0, Metadata: "so far"})
	w.commit("billing", kadm.Offset{Topic: "orders", Partition: 1, At: 17, LeaderEpoch: -1})
	join := &kmsg.JoinGroupRequest{
		Group: "billing", InstanceID: new("clerk"), SessionTimeoutMillis: 600_000, RebalanceTimeoutMillis: 60_000,
		ProtocolType: "ledger", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "by-hand", Metadata: []byte("wishes")}},
	}
	joined, err := join.RequestWith(w.ctx, w.client)
	if w.check(err); err != nil {
		return
	}
	sync := &kmsg.SyncGroupRequest{
		Group: join.Group, Generation: joined.Generation, MemberID: joined.MemberID, InstanceID: join.InstanceID,
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: []byte("duties")}},
	}
	synced, err := sync.RequestWith(w.ctx, w.client)
	if w.check(err); err == nil {
		w.check(kerr.ErrorForCode(joined.ErrorCode), kerr.ErrorForCode(synced.ErrorCode))
	}
}

// consumerGroup has a member that subscribes to one topic by name, and one by pattern.
func (w *writer) consumerGroup() {
	w.commit("audit", kadm.Offset{Topic: "prices", At: 5, LeaderEpoch: -1})
	beat := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	beat.Group, beat.MemberID, beat.RebalanceTimeoutMillis = "audit", "auditor", 60_000
	beat.SubscribedTopicNames, beat.SubscribedTopicRegex = []string{"prices"}, new("ord.*")
	beat.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	w.check(proc.Await(func() error {
		reply, err := beat.RequestWith(w.ctx, w.client)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(reply.ErrorCode); err != nil || len(beat.Topics) == 2 {
			return err
		}
		if beat.MemberEpoch = reply.MemberEpoch; reply.Assignment != nil {
			beat.Topics = beat.Topics[:0]
			for _, given := range reply.Assignment.Topics {
				beat.Topics = append(beat.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: given.TopicID, Partitions: given.Partitions})
			}
		}
		return kerr.RebalanceInProgress
	}))
}

func (w *writer) commit(group string, offset kadm.Offset) {
	var offsets kadm.Offsets
	offsets.Add(offset)
	w.check(w.admin.CommitAllOffsets(w.ctx, group, offsets))
}
