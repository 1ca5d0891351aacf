package wire

import (
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
	"highwater/test/txntest"
)

// transactor is a transactional producer at a lone broker, with a topic to write to.
type transactor struct {
	*client
	txntest.Producer
	topic topic
}

// newTransactor also makes a topic of two partitions. Both are named after parts.
func (c *client) newTransactor(parts ...any) transactor {
	c.t.Helper()
	name := strings.Join(strings.Fields(fmt.Sprintln(parts...)), "-")
	return c.newTransactorOn(c.create(name, 2), name)
}

func (c *client) newTransactorOn(t topic, name string) transactor {
	c.t.Helper()
	c.until("the coordinator of "+name, func() bool {
		return c.findCoordinator(6, 1, name).ErrorCode == 0 && c.listOffset(7, t, latest).ErrorCode == 0
	})
	return transactor{c, txntest.Named(name), t}.successor()
}

// successor starts another instance under the same name, which fences this one.
func (p transactor) successor() transactor {
	p.t.Helper()
	p.until("a producer id", func() bool {
		got := p.init(txntest.Named(p.Name).Init(5, time.Minute))
		p.ID, p.Epoch = got.ProducerID, got.ProducerEpoch
		return got.ErrorCode == 0
	})
	return p
}

func (p transactor) at(epoch int16) transactor { return transactor{p.client, p.At(epoch), p.topic} }

func (p transactor) init(request *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	p.t.Helper()
	return ask[*kmsg.InitProducerIDResponse](p.client, request)
}

// add returns each partition's code, by partition.
func (p transactor) add(version int16, partitions ...int32) map[int32]int16 {
	p.t.Helper()
	return p.addCodes(p.Add(version, p.topic.name, partitions...))
}

func (p transactor) addCodes(request *kmsg.AddPartitionsToTxnRequest) map[int32]int16 {
	p.t.Helper()
	reply, codes := ask[*kmsg.AddPartitionsToTxnResponse](p.client, request), map[int32]int16{}
	must(p.t, kerr.ErrorForCode(reply.ErrorCode))
	if request.Version >= 4 {
		want(p.t, reply.Transactions[0].TransactionalID, p.Name)
		for _, partition := range reply.Transactions[0].Topics[0].Partitions {
			codes[partition.Partition] = partition.ErrorCode
		}
		return codes
	}
	for _, partition := range reply.Topics[0].Partitions {
		codes[partition.Partition] = partition.ErrorCode
	}
	return codes
}

func (p transactor) addOffsets(version int16, group string) int16 {
	p.t.Helper()
	return ask[*kmsg.AddOffsetsToTxnResponse](p.client, &kmsg.AddOffsetsToTxnRequest{
		Version: version, TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch, Group: group,
	}).ErrorCode
}

func (p transactor) offer(version int16, batch record.Batch) kmsg.ProduceResponseTopicPartition {
	p.t.Helper()
	request := p.Produce(version, p.topic.name, batch)
	request.Topics[0].TopicID = p.topic.id
	return ask[*kmsg.ProduceResponse](p.client, request).Topics[0].Partitions[0]
}

// put writes within a transaction, under the protocol that goes with a Produce version.
func (p transactor) put(version int16, sequence int32, values ...string) {
	p.t.Helper()
	if version < txntest.Second.Produce {
		must(p.t, kerr.ErrorForCode(p.add(3, 0)[0]))
	}
	must(p.t, kerr.ErrorForCode(p.offer(version, p.Batch(sequence, values...)).ErrorCode))
}

func (p transactor) end(version int16, commit bool) *kmsg.EndTxnResponse {
	p.t.Helper()
	return ask[*kmsg.EndTxnResponse](p.client, p.End(version, commit))
}

// finish ends the transaction, waits for its markers, and returns the producer for the next.
func (p transactor) finish(version int16, commit bool) transactor {
	p.t.Helper()
	got := p.end(version, commit)
	must(p.t, kerr.ErrorForCode(got.ErrorCode))
	p.until("the markers", func() bool { return strings.HasPrefix(p.describe().State, "Complete") })
	return p.at(since(version, 5, got.ProducerEpoch, p.Epoch))
}

func (p transactor) describe() kmsg.DescribeTransactionsResponseTransactionState {
	p.t.Helper()
	return ask[*kmsg.DescribeTransactionsResponse](p.client, p.Describe()).TransactionStates[0]
}

func (p transactor) fetchCommitted(version int16, from int64) kmsg.FetchResponseTopicPartition {
	p.t.Helper()
	request := fetchRequest(version, p.topic, at(0, from))
	request.IsolationLevel = 1
	return p.fetchOne(request)
}

func (p transactor) visible() []string {
	p.t.Helper()
	values, _ := txntest.Committed(p.fetchCommitted(12, 0))
	return values
}

// writesNothing requires that do changes neither the log nor the transaction.
func (p transactor) writesNothing(do func()) {
	p.t.Helper()
	log, state := marks(p.fetchCommitted(12, 0)), p.describe()
	do()
	want(p.t, marks(p.fetchCommitted(12, 0)), log, p.Name, "the log")
	want(p.t, p.describe(), state, p.Name, "the transaction")
}

// protocolOf returns the protocol that goes with an EndTxn version.
func protocolOf(endVersion int16) txntest.Protocol {
	return since(endVersion, txntest.Second.EndTxn, txntest.Second, txntest.First)
}
