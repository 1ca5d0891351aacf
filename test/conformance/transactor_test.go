//go:build conformance

package conformance

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

// The outcomes of a transaction.
const commit, abort = true, false

// transactor is a transactional producer. The story's versions decide its protocol.
type transactor struct {
	side       *side
	id         string
	producerID int64
	epoch      int16
	sequences  map[sequenceKey]int32
}

type sequenceKey struct {
	topic     topic
	partition int32
	epoch     int16
}

// firstProtocol sets the versions of a client from before KIP-890, apart from the case's own.
func (s *side) firstProtocol() {
	for key, version := range map[kmsg.Key]int16{kmsg.Produce: 11, kmsg.AddPartitionsToTxn: 3, kmsg.TxnOffsetCommit: 4, kmsg.EndTxn: 4} {
		if _, pinned := s.pinned[key.Int16()]; !pinned {
			s.use(key, version)
		}
	}
}

// newTransactor returns one that has no producer id yet.
func (s *side) newTransactor(id string) *transactor {
	return &transactor{side: s, id: s.name(id), producerID: -1, epoch: -1, sequences: map[sequenceKey]int32{}}
}

func (s *side) transactor(id string) *transactor { return s.newTransactor(id).init() }

// These return a changed copy.

func (p transactor) called(id string) *transactor { p.id = id; return &p }
func (p transactor) in(epoch int16) *transactor   { p.epoch = epoch; return &p }

func (p transactor) numbered(producerID int64) *transactor { p.producerID = producerID; return &p }

// impostors returns what p is not: of another epoch, producer id or transactional id.
func (p *transactor) impostors() []*transactor {
	const unusedProducerID = 1 << 40
	return []*transactor{p.in(p.epoch + 1), p.in(p.epoch - 2), p.numbered(unusedProducerID), p.called(p.id + "-unknown")}
}

func (p *transactor) initRequest() *kmsg.InitProducerIDRequest {
	return &kmsg.InitProducerIDRequest{TransactionalID: &p.id, TransactionTimeoutMillis: longTimeoutMillis, ProducerID: p.producerID, ProducerEpoch: p.epoch}
}

func (p *transactor) init() *transactor { return p.initWith(p.initRequest()) }

// initWith asks again, as clients do, while an open transaction is being aborted.
func (p *transactor) initWith(request *kmsg.InitProducerIDRequest) *transactor {
	const concurrentTransactions = 51
	reply := await(p.side, request, func(r *kmsg.InitProducerIDResponse) bool { return r.ErrorCode != concurrentTransactions })
	if reply.ErrorCode == 0 {
		p.producerID, p.epoch = reply.ProducerID, reply.ProducerEpoch
	}
	return p
}

// addRequest has the form of a client's request and of a broker's.
func (p *transactor) addRequest(partitions ...position) *kmsg.AddPartitionsToTxnRequest {
	topics := perTopic(partitions, func(t topic, partitions []int32, _ []position) kmsg.AddPartitionsToTxnRequestTopic {
		return kmsg.AddPartitionsToTxnRequestTopic{Topic: t.name, Partitions: partitions}
	})
	batched := kmsg.AddPartitionsToTxnRequestTransaction{TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch}
	for _, t := range topics {
		batched.Topics = append(batched.Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic(t))
	}
	return &kmsg.AddPartitionsToTxnRequest{
		TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch, Topics: topics,
		Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{batched},
	}
}

func (p *transactor) addGroupRequest(group string) *kmsg.AddOffsetsToTxnRequest {
	return &kmsg.AddOffsetsToTxnRequest{TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch, Group: group}
}

func (p *transactor) offsetsRequest(from membership, positions ...position) *kmsg.TxnOffsetCommitRequest {
	return &kmsg.TxnOffsetCommitRequest{
		TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch,
		Group: from.group, MemberID: from.id, InstanceID: from.instance, Generation: from.generation,
		Topics: perTopic(positions, func(t topic, _ []int32, run []position) kmsg.TxnOffsetCommitRequestTopic {
			item := kmsg.TxnOffsetCommitRequestTopic{Topic: t.name, TopicID: t.id}
			for _, p := range run {
				item.Partitions = append(item.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{Partition: p.partition, Offset: p.offset, Metadata: p.metadata})
			}
			return item
		}),
	}
}

func (p *transactor) produceRequest(t topic, partition int32, values ...string) *kmsg.ProduceRequest {
	producer := record.Producer{ID: p.producerID, Epoch: p.epoch, Sequence: p.sequences[sequenceKey{t, partition, p.epoch}]}
	request := produceRequest(t, partition, build(record.Builder{Producer: &producer, Transactional: true}, values...))
	request.TransactionID = &p.id
	return request
}

// produce does not add the partition first.
func (p *transactor) produce(t topic, partition int32, values ...string) {
	if succeeded(ask(p.side, p.produceRequest(t, partition, values...))) {
		p.sequences[sequenceKey{t, partition, p.epoch}] += int32(len(values))
	}
}

// write adds the partition first, if the protocol needs that.
func (p *transactor) write(t topic, partition int32, values ...string) {
	if p.side.versionOf(kmsg.Produce.Int16()) < 12 {
		ask(p.side, p.addRequest(at(t, partition, 0)))
	}
	p.produce(t, partition, values...)
}

func (p *transactor) endRequest(commits bool) *kmsg.EndTxnRequest {
	return &kmsg.EndTxnRequest{TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch, Commit: commits}
}

// end returns when the markers are written.
func (p *transactor) end(commits bool) {
	if reply := ask(p.side, p.endRequest(commits)); reply.ErrorCode == 0 && reply.Version >= 5 {
		p.producerID, p.epoch = reply.ProducerID, reply.ProducerEpoch
	}
	p.describe()
}

func (p *transactor) describeRequest() *kmsg.DescribeTransactionsRequest {
	return &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{p.id}}
}

// describe first waits for markers that are in flight.
func (p *transactor) describe() {
	await(p.side, p.describeRequest(), func(r *kmsg.DescribeTransactionsResponse) bool {
		return !strings.HasPrefix(r.TransactionStates[0].State, "Prepare")
	})
}

// throughStates calls probe before, in and after a transaction that commits and one that aborts.
func (p *transactor) throughStates(t topic, probe func()) {
	probe()
	for _, outcome := range []bool{commit, abort} {
		p.write(t, 0, "record")
		probe()
		p.end(outcome)
		probe()
	}
}

// readCommitted compares a partition as a consumer with that isolation level sees it.
// Aborted transactions that begin after the records are left to a case of their own.
func (s *side) readCommitted(t topic, partition int32, from int64) {
	fetch, end := fetchRequest(t, partition, from), listOffsetsRequest(t.name, partition, latestOffset)
	fetch.IsolationLevel, end.IsolationLevel = 1, 1
	reply := quietly(s, fetch)
	read := &reply.Topics[0].Partitions[0]
	read.AbortedTransactions = slices.DeleteFunc(read.AbortedTransactions, func(a kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
		return a.FirstOffset >= read.LastStableOffset
	})
	s.record(reply)
	ask(s, end)
}

func (s *side) describeProducersOf(t topic, partition int32) {
	ask(s, &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: t.name, Partitions: []int32{partition}}}})
}
