// Package txntest builds a transactional producer's requests and reads as a
// read_committed consumer does, for tests that choose each request themselves.
// It sends nothing and retries nothing.
package txntest

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

// Protocol is one of KIP-890's two. A client chooses by its request versions.
type Protocol struct {
	Name            string
	Produce, EndTxn int16
}

var (
	// First has the client add each partition, and keeps one epoch throughout.
	First = Protocol{"first protocol", 11, 4}
	// Second adds a partition at its first write, and has an epoch per transaction.
	Second = Protocol{"second protocol", 12, 5}
)

// Producer is a transactional id, with what its coordinator last gave it.
type Producer struct {
	Name  string
	ID    int64
	Epoch int16
}

// Named returns a producer that has been given nothing yet.
func Named(name string) Producer { return Producer{name, -1, -1} }

// At returns the same producer in another epoch.
func (p Producer) At(epoch int16) Producer { return Producer{p.Name, p.ID, epoch} }

// Init asks for the next epoch.
func (p Producer) Init(version int16, timeout time.Duration) *kmsg.InitProducerIDRequest {
	return &kmsg.InitProducerIDRequest{
		Version: version, TransactionalID: &p.Name, TransactionTimeoutMillis: int32(timeout.Milliseconds()), ProducerID: p.ID, ProducerEpoch: p.Epoch,
	}
}

// Add adds partitions to the transaction. From version 4 it is a broker's request.
func (p Producer) Add(version int16, topic string, partitions ...int32) *kmsg.AddPartitionsToTxnRequest {
	return &kmsg.AddPartitionsToTxnRequest{
		Version: version, TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: topic, Partitions: partitions}},
		Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{{
			TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTransactionTopic{{Topic: topic, Partitions: partitions}},
		}},
	}
}

// Batch returns a transactional batch.
func (p Producer) Batch(sequence int32, values ...string) record.Batch {
	return recordtest.Build(p.Builder(sequence), values...)
}

// Builder starts a transactional batch.
func (p Producer) Builder(sequence int32) record.Builder {
	return record.Builder{Transactional: true, Producer: &record.Producer{ID: p.ID, Epoch: p.Epoch, Sequence: sequence}}
}

// Produce writes a batch to partition 0 of a topic, with acks=all.
func (p Producer) Produce(version int16, topic string, batch record.Batch) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: version, TransactionID: &p.Name, Acks: -1, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}},
	}}}
}

// The ways in which a transaction ends.
const (
	Commit = true
	Abort  = false
)

// End commits or aborts.
func (p Producer) End(version int16, commit bool) *kmsg.EndTxnRequest {
	return &kmsg.EndTxnRequest{Version: version, TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch, Commit: commit}
}

// Marker is a coordinator's request, or an operator's, to end the transaction in some partitions.
func (p Producer) Marker(version int16, commit bool, coordinatorEpoch int32, topic string, partitions ...int32) *kmsg.WriteTxnMarkersRequest {
	return &kmsg.WriteTxnMarkersRequest{Version: version, Markers: []kmsg.WriteTxnMarkersRequestMarker{{
		ProducerID: p.ID, ProducerEpoch: p.Epoch, Committed: commit, CoordinatorEpoch: coordinatorEpoch,
		Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: topic, Partitions: partitions}},
	}}}
}

// Describe asks the coordinator for the transaction's state.
func (p Producer) Describe() *kmsg.DescribeTransactionsRequest {
	return &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{p.Name}}
}

// Aborted is a producer and the first offset of one of its aborted transactions.
type Aborted = kmsg.FetchResponseTopicPartitionAbortedTransaction

// Committed returns the values that a read_committed consumer takes from a
// reply, and the offset after its last batch, or -1. It panics on a damaged batch.
func Committed(reply kmsg.FetchResponseTopicPartition) (values []string, next int64) {
	ahead, aborting := slices.Clone(reply.AbortedTransactions), map[int64]bool{}
	for next = -1; ; {
		batch, rest, err := record.Next(reply.RecordBatches)
		if errors.Is(err, record.ErrPartial) {
			return values, next
		} else if err != nil {
			panic(err)
		}
		reply.RecordBatches, next = rest, int64(batch.LastOffset())+1
		ahead = slices.DeleteFunc(ahead, func(a Aborted) bool {
			aborting[a.ProducerID] = aborting[a.ProducerID] || a.FirstOffset < next
			return a.FirstOffset < next
		})
		if marker, ok := batch.Marker(); ok && !marker.Commit {
			delete(aborting, marker.ProducerID)
		}
		if hidden := batch.IsControl() || batch.IsTransactional() && aborting[batch.ProducerID()]; !hidden {
			values = append(values, recordtest.Values(batch)...)
		}
	}
}
