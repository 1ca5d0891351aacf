package wire

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record/recordtest"
	"highwater/test/txntest"
)

func TestTheSecondTransactionProtocolIsAnnounced(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		reply := ask[*kmsg.ApiVersionsResponse](c, greeting(4))
		want(t, slices.ContainsFunc(reply.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
			return f.Name == "transaction.version" && f.MaxVersionLevel == 2
		}), true, reply.FinalizedFeatures)
	})
}

func TestATransactionalIDKeepsItsProducerIDAndGetsTheNextEpoch(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		p := c.newTransactor("restarted")
		want(t, p.Epoch, 0)
		for _, v := range c.versions(kmsg.InitProducerID, 0) {
			next := kmsg.InitProducerIDResponse{Version: v, ProducerID: p.ID, ProducerEpoch: p.Epoch + 1}
			want(t, *p.init(txntest.Named(p.Name).Init(v, time.Minute)), next, "a new instance")
			p.Epoch++
			if v >= 3 {
				next.ProducerEpoch++
				want(t, *p.init(p.Init(v, time.Minute)), next, "the same instance")
				want(t, *p.init(p.Init(v, time.Minute)), next, "its retry")
				p.Epoch++
			}
		}
	})
}

func TestANewInstanceAbortsWhatTheOldOneLeftOpen(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.InitProducerID, 0) {
			old := c.newTransactor("replaced", v)
			old.put(txntest.First.Produce, 0, "abandoned")
			got := old.init(txntest.Named(old.Name).Init(v, time.Minute)) // Kafka has it ask again.
			wantCode(t, got.ErrorCode, nil, v)
			want(t, got.ProducerID == old.ID && got.ProducerEpoch > old.Epoch, true, v, got)
			p := old.at(got.ProducerEpoch)
			p.put(txntest.First.Produce, 0, "kept")
			p.finish(txntest.First.EndTxn, txntest.Commit)
			want(t, p.visible(), []string{"kept"}, v)
		}
	})
}

func TestAProducerThatStartsOverAbortsItsOwnTransaction(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.InitProducerID, 3) {
			for _, protocol := range []txntest.Protocol{txntest.First, txntest.Second} {
				p := c.newTransactor("recovering", v, protocol.Name)
				p.put(protocol.Produce, 0, "abandoned")
				got := p.init(p.Init(v, time.Minute))
				wantCode(t, got.ErrorCode, nil, p.Name)
				p = p.at(got.ProducerEpoch)
				p.put(protocol.Produce, 0, "kept")
				p.finish(protocol.EndTxn, txntest.Commit)
				want(t, p.visible(), []string{"kept"}, p.Name)
			}
		}
	})
}

func TestAClientAddsAllPartitionsOrNoneAndABrokerEachAlone(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.AddPartitionsToTxn, 0) {
			p := c.newTransactor("adding", v)
			want(t, p.add(v, 0, 7), map[int32]int16{0: since(v, 4, 0, kerr.OperationNotAttempted.Code), 7: kerr.UnknownTopicOrPartition.Code}, v)
			want(t, p.describe().State, since(v, 4, "Ongoing", "Empty"), v)
			want(t, p.add(v, 1), map[int32]int16{1: 0}, v)
			want(t, p.add(v, 0, 1), map[int32]int16{0: 0, 1: 0}, v)
			got := p.describe()
			want(t, got.State, "Ongoing", v)
			want(t, slices.Sorted(slices.Values(got.Topics[0].Partitions)), []int32{0, 1}, v)
		}
	})
}

func TestVerifyingPartitionsAddsNone(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.AddPartitionsToTxn, 4) {
			p := c.newTransactor("verifying", v)
			p.add(v, 0)
			request := p.Add(v, p.topic.name, 0, 1)
			request.Transactions[0].VerifyOnly = true
			p.writesNothing(func() { want(t, p.addCodes(request), map[int32]int16{0: 0, 1: kerr.TransactionAbortable.Code}, v) })
		}
	})
}

func TestAddingOffsetsAddsTheGroupsPartitionInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.awaitCoordinator("g")
		for _, v := range c.versions(kmsg.AddOffsetsToTxn, 0) {
			p := c.newTransactor("offsets", v)
			wantCode(t, p.addOffsets(v, "g"), nil, v)
			const partition = 'g' % 50 // the group's hash, among the default number
			want(t, p.describe().Topics, []kmsg.DescribeTransactionsResponseTransactionStateTopic{{Topic: kafka.OffsetsTopic, Partitions: []int32{partition}}}, v)
			p.finish(txntest.First.EndTxn, txntest.Commit)
		}
	})
}

func TestTransactionsCommitAndAbortInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.EndTxn, 0) {
			p := c.newTransactor("ending", v)
			for i, commit := range []bool{txntest.Commit, txntest.Abort, txntest.Commit} {
				p.put(protocolOf(v).Produce, since(v, 5, 0, int32(i)), string(rune('a'+i)))
				next := p.finish(v, commit)
				want(t, next.Epoch, since(v, 5, p.Epoch+1, p.Epoch), v, "the epoch")
				p.writesNothing(func() {
					wanted := kmsg.EndTxnResponse{Version: v, ProducerID: since(v, 5, p.ID, -1), ProducerEpoch: since(v, 5, next.Epoch, -1)}
					want(t, *p.end(v, commit), wanted, "a retry")
					wantCode(t, p.end(v, !commit).ErrorCode, kerr.InvalidTxnState, v, "a change of mind")
				})
				p = next
			}
			want(t, p.visible(), []string{"a", "c"}, v)
			want(t, marks(p.fetchCommitted(12, 0)), []int64{6, 6, 0}, v, "one marker each")
		}
	})
}

func TestTransactionalWritesAreStoredOnceInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.Produce, 3) {
			p := c.newTransactor("writing", v)
			p.put(v, 0, "a")
			p.put(v, 0, "a")
			p.put(v, 1, "b")
			want(t, p.visible(), nil, v)
			p.finish(since(v, 12, txntest.Second, txntest.First).EndTxn, txntest.Commit)
			want(t, p.visible(), []string{"a", "b"}, v)
		}
	})
}

func TestReadCommittedStopsAtTheOldestOpenTransactionInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		p := c.newTransactor("isolated")
		p.put(12, 0, "aborted")
		p = p.finish(5, txntest.Abort)
		c.write(p.topic, "plain")
		p.put(12, 0, "open")
		later := time.Now().Add(time.Minute).UnixMilli()
		c.produce(12, -1, p.topic, 0, recordtest.Timed(later))

		for _, v := range c.versions(kmsg.Fetch, 4) {
			got := p.fetchCommitted(v, 0)
			values, next := txntest.Committed(got)
			want(t, values, []string{"plain"}, v)
			want(t, []int64{next, got.LastStableOffset, got.HighWatermark}, []int64{3, 3, 5}, v)
			want(t, got.AbortedTransactions, []txntest.Aborted{{ProducerID: p.ID, FirstOffset: 0}}, v)
			want(t, p.fetchCommitted(v, 2).AbortedTransactions, nil, v, "past the abort")
			for _, from := range []int64{3, 4} {
				got = p.fetchCommitted(v, from)
				wantCode(t, got.ErrorCode, nil, v, from)
				want(t, got.RecordBatches, nil, v, from)
			}

			got = c.fetchOne(fetchRequest(v, p.topic, at(0, 0)))
			_, next = txntest.Committed(got)
			want(t, []int64{next, got.LastStableOffset}, []int64{5, 3}, v, "read_uncommitted")
			want(t, got.AbortedTransactions, nil, v, "read_uncommitted")
		}
		for _, v := range c.versions(kmsg.ListOffsets, 1) { // Version 1 has no isolation level.
			want(t, c.listOffset(v, p.topic, latest).Offset, since[int64](v, 2, 3, 5), v, "latest")
			want(t, c.listOffset(v, p.topic, later).Offset, since[int64](v, 2, -1, 4), v, "by time")
		}
	})
}

func TestAWaitingReadCommittedFetchIsAnsweredAtTheCommit(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		p, reader := c.newTransactor("awaited"), &client{t: t, dial: c.dial}
		request := waiting(fetchRequest(12, p.topic, at(0, 0)), time.Minute)
		request.IsolationLevel = 1
		reader.send(request)
		p.put(12, 0, "a")
		time.Sleep(time.Second)
		want(t, took(func() {
			p.end(5, txntest.Commit)
			values, _ := txntest.Committed(replyTo[*kmsg.FetchResponse](reader, request).Topics[0].Partitions[0])
			want(t, values, []string{"a"})
		}), 0)
	})
}
