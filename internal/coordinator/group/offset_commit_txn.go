package group

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
	"highwater/internal/replicamanager"
)

// TxnOffsetCommit stores offsets that take effect if their transaction commits.
// A bad partition fails alone, and the others succeed or fail together.
func (c *Coordinator) TxnOffsetCommit(ctx context.Context, _ Caller, req *kmsg.TxnOffsetCommitRequest) *kmsg.TxnOffsetCommitResponse {
	plain := asPlainCommit(req)
	outcome, anyKnown := newCommitReply(c.image(), plain)
	if anyKnown {
		failCommit(outcome, txnCommitCode(c.commitInTransaction(ctx, req, plain, outcome), req.Version))
	}
	reply := &kmsg.TxnOffsetCommitResponse{Version: req.Version}
	for _, t := range outcome.Topics {
		topic := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition(p))
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

func (c *Coordinator) commitInTransaction(
	ctx context.Context, req *kmsg.TxnOffsetCommitRequest, plain *kmsg.OffsetCommitRequest, outcome *kmsg.OffsetCommitResponse,
) error {
	if req.Group == "" || len(req.Group) > maxStringBytes {
		return kerr.InvalidGroupID
	}
	from := committer{
		memberID: req.MemberID, instanceID: req.InstanceID, epoch: req.Generation, knowsEpochs: true, transactional: true, tab: allowance.TabOf(ctx),
	}
	claim := replicamanager.Transaction{
		ID: req.TransactionalID, ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch, Implicit: req.Version >= 5,
	}
	return c.shards.DoInTransaction(ctx, req.Group, claim, func(sh *shard, s *coordinator.Step, txn coordinator.Transaction) error {
		records, err := sh.prepareCommit(s, from, plain, outcome)
		if err != nil {
			return err
		}
		defer sh.weighIfNew(s, req.Group)
		return s.WritePending(txn, records...)
	})
}

// asPlainCommit returns req's offsets, in a version of OffsetCommit that says
// as much about each.
func asPlainCommit(req *kmsg.TxnOffsetCommitRequest) *kmsg.OffsetCommitRequest {
	plain := &kmsg.OffsetCommitRequest{Version: 5, Group: req.Group}
	switch {
	case req.Version >= 6: // Topic ids.
		plain.Version = 10
	case req.Version >= 2: // Leader epochs.
		plain.Version = 6
	}
	for _, t := range req.Topics {
		topic := kmsg.OffsetCommitRequestTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
				Partition: p.Partition, Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: p.Metadata,
			})
		}
		plain.Topics = append(plain.Topics, topic)
	}
	return plain
}

// txnCommitCode returns a code for err that clients of that version know.
func txnCommitCode(err error, version int16) int16 {
	switch {
	case errors.Is(err, kerr.ProducerFenced):
		return kerr.InvalidProducerEpoch.Code
	case version < 2 && errors.Is(err, kerr.CoordinatorLoadInProgress):
		return kerr.CoordinatorNotAvailable.Code
	case version < 4 && errors.Is(err, kerr.TransactionAbortable):
		return kerr.InvalidTxnState.Code
	case version < 6 && (errors.Is(err, kerr.GroupIDNotFound) || errors.Is(err, kerr.StaleMemberEpoch)):
		return kerr.IllegalGeneration.Code
	}
	return errorCode(err)
}
