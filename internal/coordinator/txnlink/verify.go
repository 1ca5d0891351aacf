package txnlink

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/peer"
	"highwater/internal/replicamanager"
)

const addPartitionsVersion = 5

// Verify implements replicamanager.Verifier.
func (l *Link) Verify(ctx context.Context, t replicamanager.Transaction, partitions []kafka.TopicPartition) []error {
	verdicts := slices.Repeat([]error{kerr.CoordinatorNotAvailable}, len(partitions))
	topic := l.replicas.Images.Load().Topic(kafka.TransactionsTopic)
	if topic == nil {
		return verdicts
	}
	leader := topic.Partitions[coordinator.PartitionFor(t.ID, len(topic.Partitions))].Leader
	if leader == l.settings.NodeID {
		return l.Local.Verify(ctx, t, partitions)
	}

	// A kept connection may have died unnoticed, and asking twice is harmless.
	request := verifyRequest(t, partitions)
	response, err := l.ask(ctx, leader, request)
	if err != nil {
		response, err = l.ask(ctx, leader, request)
	}
	if err != nil {
		return verdicts
	}
	answered := map[kafka.TopicPartition]int16{}
	for _, transaction := range response.(*kmsg.AddPartitionsToTxnResponse).Transactions {
		for _, topic := range transaction.Topics {
			for _, p := range topic.Partitions {
				answered[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = p.ErrorCode
			}
		}
	}
	for i, name := range partitions {
		if code, ok := answered[name]; ok {
			verdicts[i] = kerr.ErrorForCode(code)
		}
	}
	return verdicts
}

func verifyRequest(t replicamanager.Transaction, partitions []kafka.TopicPartition) *kmsg.AddPartitionsToTxnRequest {
	asked := kmsg.AddPartitionsToTxnRequestTransaction{
		TransactionalID: t.ID, ProducerID: t.ProducerID, ProducerEpoch: t.ProducerEpoch, VerifyOnly: !t.Implicit,
	}
	peer.SetCoordinatorEpoch(&asked, t.CoordinatorEpoch)
	for _, name := range partitions {
		if n := len(asked.Topics); n == 0 || asked.Topics[n-1].Topic != name.Topic {
			asked.Topics = append(asked.Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic{Topic: name.Topic})
		}
		topic := &asked.Topics[len(asked.Topics)-1]
		topic.Partitions = append(topic.Partitions, name.Partition)
	}
	return &kmsg.AddPartitionsToTxnRequest{Version: addPartitionsVersion, Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{asked}}
}
