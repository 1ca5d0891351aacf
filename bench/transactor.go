package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
	"highwater/test/txntest"
)

const readUncommitted, readCommitted = 0, 1

// writer is an idempotent producer, or with a name a transactional one under the second protocol.
type writer struct {
	*load
	txntest.Producer
	sequence int32
	value    []byte
}

func (l *load) newWriter(name *string) (*writer, error) {
	w := &writer{load: l, value: make([]byte, recordBytes)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(w.value)
	request := txntest.Named("").Init(5, time.Minute)
	if request.TransactionalID = name; name != nil {
		w.Name = *name
		var found kmsg.FindCoordinatorResponse
		if err := l.insist(&kmsg.FindCoordinatorRequest{Version: 3, CoordinatorType: 1, CoordinatorKey: *name}, &found, &found.ErrorCode); err != nil {
			return nil, err
		}
	}
	var reply kmsg.InitProducerIDResponse
	err := l.insist(request, &reply, &reply.ErrorCode)
	w.ID, w.Epoch = reply.ProducerID, reply.ProducerEpoch
	return w, err
}

// insist asks until code, which lies in reply, is not one that clients retry.
func (l *load) insist(request kmsg.Request, reply kmsg.Response, code *int16) error {
	reply.SetVersion(request.GetVersion())
	for ; ; time.Sleep(time.Millisecond) {
		if err := l.send(encode(request)); err != nil {
			return err
		}
		if err := l.receive(reply); err != nil {
			return err
		}
		if err := kerr.ErrorForCode(*code); !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) {
			return err
		}
	}
}

// transact writes records as the produce row does, and ends the transaction if there is one.
func (w *writer) transact(records int, commit bool) error {
	for records > 0 || w.answered < w.sent {
		for ; records > 0 && w.sent < w.answered+producesInFlight; records -= recordsPerBatch {
			if err := w.send(encode(w.next(min(records, recordsPerBatch)))); err != nil {
				return err
			}
		}
		reply := kmsg.ProduceResponse{Version: txntest.Second.Produce}
		if err := w.receive(&reply); err != nil {
			return err
		}
		if err := kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode); err != nil {
			return err
		}
	}
	if w.Name == "" {
		return nil
	}
	var reply kmsg.EndTxnResponse
	err := w.insist(w.End(txntest.Second.EndTxn, commit), &reply, &reply.ErrorCode)
	w.ID, w.Epoch, w.sequence = reply.ProducerID, reply.ProducerEpoch, 0
	return err
}

func (w *writer) next(records int) *kmsg.ProduceRequest {
	builder, now := w.Builder(w.sequence), time.Now().UnixMilli()
	builder.Transactional = w.Name != ""
	for range records {
		builder.Append(now, nil, w.value)
	}
	w.sequence += int32(records)
	request := w.Produce(txntest.Second.Produce, topic, builder.Build())
	if !builder.Transactional {
		request.TransactionID = nil
	}
	return request
}

// wantRead reads the log through, and counts its records and the aborts that the replies list.
func (l *load) wantRead(isolation int8, records, aborts int) error {
	gotRecords, listed := 0, map[int64]bool{}
	for offset := int64(0); gotRecords < records; {
		fetched, err := l.fetchAt(isolation, offset)
		if err != nil {
			return err
		}
		if len(fetched.RecordBatches) == 0 {
			return fmt.Errorf("the log ends after %d of %d records", gotRecords, records)
		}
		for batch, rest, err := record.Next(fetched.RecordBatches); err == nil; batch, rest, err = record.Next(rest) {
			if offset = int64(batch.LastOffset()) + 1; !batch.IsControl() {
				gotRecords += int(batch.Count())
			}
		}
		for _, aborted := range fetched.AbortedTransactions {
			listed[aborted.FirstOffset] = true
		}
	}
	if gotRecords != records || len(listed) != aborts {
		return fmt.Errorf("read %d records and %d aborts, want %d and %d", gotRecords, len(listed), records, aborts)
	}
	return nil
}
