package txn

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

// The versions of Kafka's TransactionLogKey and TransactionLogValue that are written.
const (
	keyVersion   = 0
	valueVersion = 1
)

func encodeKey(id string) []byte {
	key := kmsg.TxnMetadataKey{Version: keyVersion, TransactionalID: id}
	return key.AppendTo(nil)
}

func decodeKey(data []byte) (id string, err error) {
	var key kmsg.TxnMetadataKey
	if err := key.ReadFrom(data); err != nil {
		return "", fmt.Errorf("decoding a transaction's key: %w", err)
	}
	if key.Version != keyVersion {
		return "", fmt.Errorf("a transaction's key has the unknown type %d", key.Version)
	}
	return key.TransactionalID, nil
}

func encodeValue(t *transaction) []byte {
	v := kmsg.NewTxnMetadataValue()
	v.Version, v.State, v.ClientTransactionVersion = valueVersion, t.state, int16(t.protocol)
	v.ProducerID, v.ProducerEpoch = t.producer.id, t.producer.epoch
	v.PreviousProducerID, v.NextProducerID = t.previousID, t.nextID
	v.TimeoutMillis, v.StartTimestamp, v.LastUpdateTimestamp = t.timeoutMs, t.startedMs, t.updatedMs
	if t.state != empty { // where Kafka writes null
		v.Topics = byTopic(t.partitions)
	}
	return v.AppendTo(nil)
}

func decodeValue(id string, data []byte) (*transaction, error) {
	var v kmsg.TxnMetadataValue
	switch err := v.ReadFrom(data); {
	case v.Version < 0 || v.Version > valueVersion:
		return nil, fmt.Errorf("transaction %q has the unknown version %d", id, v.Version)
	case err != nil:
		return nil, fmt.Errorf("decoding transaction %q: %w", id, err)
	case v.State < empty || v.State > completeAbort:
		return nil, fmt.Errorf("transaction %q has the unknown state %d", id, v.State)
	}
	t := &transaction{
		id: id, state: v.State, protocol: protocol(v.ClientTransactionVersion),
		producer: producer{v.ProducerID, v.ProducerEpoch}, previousID: v.PreviousProducerID, nextID: v.NextProducerID,
		timeoutMs: v.TimeoutMillis, startedMs: v.StartTimestamp, updatedMs: v.LastUpdateTimestamp,
	}
	for _, topic := range v.Topics {
		t.partitions = appendPartitions(t.partitions, topic.Topic, topic.Partitions)
	}
	slices.SortFunc(t.partitions, kafka.TopicPartition.Compare)
	t.predecessor = t.impliedPredecessor()
	return t, nil
}

// byTopic groups sorted partitions. It never returns nil.
func byTopic(partitions []kafka.TopicPartition) []kmsg.TxnMetadataValueTopic {
	topics := []kmsg.TxnMetadataValueTopic{}
	for i, p := range partitions {
		if i == 0 || p.Topic != partitions[i-1].Topic {
			topics = append(topics, kmsg.TxnMetadataValueTopic{Topic: p.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Partition)
	}
	return topics
}

func appendPartitions(dst []kafka.TopicPartition, topic string, indexes []int32) []kafka.TopicPartition {
	for _, index := range indexes {
		dst = append(dst, kafka.TopicPartition{Topic: topic, Partition: index})
	}
	return dst
}
