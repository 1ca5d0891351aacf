package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/wait"
	"highwater/test/history"
)

const transactionTimeout = 10 * time.Second

// transactionProtocol is the original one, or KIP-890's with an epoch per transaction.
type transactionProtocol string

const (
	firstProtocol  transactionProtocol = "txn1"
	secondProtocol transactionProtocol = "txn2"
)

// transactor is one life of a transactional producer.
type transactor struct {
	sender
	protocol  transactionProtocol
	id, group string
	strays    *strays
}

// mayHang reports whether a transaction may stay open for ever, because a
// partition may have lost its marker, or the coordinator the transaction.
func (w *Workload) mayHang(topics ...string) bool {
	return w.History.Exposed(append(topics, history.TransactionsTopic)...)
}

// takesTransactions leaves out the topics that would stall every transaction
// while any broker is down.
func takesTransactions(t topic) bool { return t.MinISR < maxReplicas }

// startTransactor starts a producer that is replaced after any error, so that
// its successor ends what it left open.
func (w *Workload) startTransactor(protocol transactionProtocol) {
	name := string(protocol)
	duty, random := w.newDuty("the "+name+" producer"), w.random(name)
	group := w.watch(name, true)
	w.clients.run(func(ctx context.Context) {
		var number int64
		for life := 1; ctx.Err() == nil; life++ {
			t := &transactor{protocol: protocol, id: name, group: group, strays: &strays{keys: []kmsg.Key{kmsg.EndTxn, kmsg.TxnOffsetCommit}}}
			t.sender = sender{Workload: w, random: random, producer: history.Producer{Name: fmt.Sprintf("%s.%d", name, life), Idempotent: true}}
			if w.mayHang() {
				t.id = t.producer.Name // The coordinator may be behind the partitions in the old id's epoch.
			}
			t.client = w.newClient(ctx, name, t.options()...)
			err := t.identify(ctx)
			for err == nil && w.rest(ctx, random, 1) {
				number++
				err = t.transact(ctx, number, duty)
			}
			if !errors.Is(err, errAbandoned) {
				duty.fail(ctx, err)
			}
			t.client.Close()
			wait.Sleep(ctx, retryDelay)
		}
	})
}

func (t *transactor) options() []kgo.Opt {
	v := versions()
	if t.protocol == firstProtocol {
		v.SetMaxKeyVersion(kmsg.Produce.Int16(), 11)
		v.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
		v.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	}
	return append(producerOptions(t.producer), kgo.TransactionalID(t.id), kgo.TransactionTimeout(transactionTimeout), kgo.MaxVersions(v), kgo.WithHooks(t.strays))
}

var errAbandoned = errors.New("the producer left its transaction open")

// transact writes to a few partitions, commits its own number as an offset, and
// then commits, aborts or walks away.
func (t *transactor) transact(ctx context.Context, number int64, duty *duty) error {
	ctx, cancel := context.WithTimeout(ctx, 2*transactionTimeout)
	defer cancel()
	succeed := duty.attempt()
	if err := t.client.BeginTransaction(); err != nil {
		return err
	}
	txn := t.History.Begin(fmt.Sprintf("transaction %d of %s", number, t.protocol))
	if t.protocol == firstProtocol && t.strays.count.Load() > 0 {
		txn.Unfenced()
	}
	if err := t.writeSome(ctx, txn); err != nil {
		return err
	}
	if t.random.IntN(2) == 0 {
		if err := t.commitOffset(ctx, txn, number); err != nil {
			return fmt.Errorf("committing an offset: %w", err)
		}
	}
	t.rest(ctx, t.random, 0.5) // Faults should find transactions open.
	switch fate := t.random.IntN(12); {
	case fate == 0:
		return errAbandoned
	case fate < 4:
		return t.client.EndTransaction(ctx, kgo.TryAbort)
	}
	txn.AskCommit()
	if err := t.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	txn.Committed()
	succeed()
	return nil
}

func (t *transactor) writeSome(ctx context.Context, txn *history.Transaction) error {
	partitions := t.partitions(takesTransactions)
	results := make(chan error, 2+t.random.IntN(maxBurst))
	for range cap(results) {
		t.send(ctx, txn, pick(t.random, partitions), func(err error) { results <- err })
	}
	for range cap(results) {
		if err := receive(ctx, results); err != nil {
			return fmt.Errorf("writing: %w", err)
		}
	}
	return nil
}

// commitOffset makes the requests itself, since franz-go does so only for a group's member.
func (t *transactor) commitOffset(ctx context.Context, txn *history.Transaction, offset int64) error {
	id, epoch, err := t.client.ProducerID(ctx)
	if err != nil {
		return err
	}
	if t.protocol == firstProtocol {
		add := &kmsg.AddOffsetsToTxnRequest{TransactionalID: t.id, ProducerID: id, ProducerEpoch: epoch, Group: t.group}
		reply, err := add.RequestWith(ctx, t.client)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(reply.ErrorCode); err != nil {
			return err
		}
	}
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.Group, request.ProducerID, request.ProducerEpoch = t.id, t.group, id, epoch
	request.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: groupTopic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}}}
	commit, before := t.History.Commit(t.group, txn, history.Partition{Topic: groupTopic}, offset), t.strays.count.Load()
	reply, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode); err != nil {
		return err
	}
	lingers := t.protocol == firstProtocol && t.strays.count.Load() > before
	commit.Acknowledge(lingers)
	return nil
}
