package replicamanager

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/allowance"
	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/record"
)

// minSyncWait is how long acks=1 waits for the leader's sync. The request's own
// timeout is meant for replication, so such a client may well leave it at zero.
const minSyncWait = 30 * time.Second

// Pending is a request whose results are not final yet.
type Pending interface {
	// Await makes them final. It must be called exactly once, and returns at
	// once when ctx ends.
	Await(ctx context.Context)
	// Satisfied reports whether Await has nothing left to wait for.
	Satisfied() bool
}

// ProduceParams apply to a whole produce.
type ProduceParams struct {
	Acks          int16
	Timeout       time.Duration
	AllowZstd     bool
	AllowInternal bool
	Tab           *allowance.Tab // the connection's; may be nil

	transactional bool
}

// Append is one partition's part of a produce, and its result.
type Append struct {
	Partition kafka.TopicPartition
	TopicID   kafka.UUID // zero if the request names topics
	Records   []byte     // not used after Produce returns

	Err                  error
	BaseOffset, LogStart kafka.Offset // as in Kafka, also beside an error that ends the wait for replicas
	AppendTime           int64        // NoTimestamp unless the topic stamps records or, as in Kafka, the batch is a retry

	permit  *partition.Permit
	refusal error // of its transaction
}

// Unverified reports whether its transaction was refused, so that it never came to the log.
func (a *Append) Unverified() bool { return a.refusal != nil && errors.Is(a.Err, a.refusal) }

func (a *Append) fail(err error) {
	a.Err, a.BaseOffset, a.LogStart, a.AppendTime = err, kafka.NoOffset, kafka.NoOffset, kafka.NoTimestamp
}

// Produce appends to each partition's log before it returns. It returns nil if
// the results are final.
func (m *Manager) Produce(params ProduceParams, appends []Append) Pending {
	var op *delayedProduce
	for i := range appends {
		a := &appends[i]
		p, receipt, err := m.append(params, a)
		if err == nil && (partition.Acks(params.Acks) == partition.AcksAll || receipt.AwaitsSync) {
			var committed bool
			if committed, err = p.Committed(receipt); err == nil && !committed {
				if op == nil {
					op = newDelayedProduce(appends)
				}
				op.watch(i, p, receipt)
			}
		}
		if err != nil {
			a.fail(err)
		}
	}
	if op == nil {
		return nil
	}
	if partition.Acks(params.Acks) == partition.AcksLeader {
		params.Timeout = max(params.Timeout, minSyncWait)
	}
	if !op.park(m.produces, params.Timeout) {
		return nil
	}
	return op
}

func (m *Manager) append(params ProduceParams, a *Append) (*partition.Partition, partition.Receipt, error) {
	r, batch, err := m.accept(params, a)
	if err != nil {
		return nil, partition.Receipt{}, err
	}
	receipt, err := r.Append(kafka.NoEpoch, batch, partition.Acks(params.Acks), a.permit)
	if err != nil {
		return nil, partition.Receipt{}, err
	}
	a.Err, a.BaseOffset, a.LogStart, a.AppendTime = nil, receipt.First, r.Log().Bounds().Start, kafka.NoTimestamp
	if batch.IsLogAppendTime() || receipt.Duplicate {
		a.AppendTime = receipt.Timestamp
	}
	if !receipt.Duplicate {
		r.topic.countProduced(batch)
	}
	return r.Partition, receipt, nil
}

// accept finds the replica and checks the batch, holding no lock.
func (m *Manager) accept(params ProduceParams, a *Append) (replica, record.Batch, error) {
	if acks := partition.Acks(params.Acks); acks != partition.AcksNone && acks != partition.AcksLeader && acks != partition.AcksAll {
		return replica{}, nil, kerr.InvalidRequiredAcks
	}
	if !params.AllowInternal && kafka.IsInternalTopic(a.Partition.Topic) {
		return replica{}, nil, kafka.Errorf(kerr.InvalidTopicException, "clients cannot write to the internal topic %s", a.Partition.Topic)
	}
	r, err := m.replica(a.Partition, a.TopicID)
	if err != nil {
		return replica{}, nil, err
	}
	batch, err := record.Accept(a.Records, record.Rules{
		Topic: r.Log().Config(), Now: time.Now().UnixMilli(), AllowZstd: params.AllowZstd, ZstdPool: &m.zstd,
	})
	if err == nil && batch.IsTransactional() && !params.transactional {
		err = kafka.Errorf(kerr.TransactionalIDAuthorizationFailed, "a transactional batch needs a request with a transactional id")
	}
	if err = cmp.Or(err, a.refusal); err == nil {
		err = r.Log().ChargeProducer(batch, params.Tab)
	}
	return r, batch, err
}
