package wire

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
	"highwater/test/txntest"
)

// mark writes a marker to one partition.
func (p transactor) mark(version int16, commit bool, coordinatorEpoch, partition int32) int16 {
	p.t.Helper()
	got := ask[*kmsg.WriteTxnMarkersResponse](p.client, p.Marker(version, commit, coordinatorEpoch, p.topic.name, partition)).Markers[0]
	want(p.t, got.ProducerID, p.ID)
	return got.Topics[0].Partitions[0].ErrorCode
}

func TestMarkersEndTransactionsInEveryVersionUnlessTheyAreStale(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		// A restart takes the coordinator past epoch 0, so that there is a stale epoch.
		connect(t, nodes, 1).newTransactor("earlier", 0)
		nodes.Node(1).Terminate()
		nodes.Node(1).Start()
		nodes.AwaitReady()
		c := connect(t, nodes, 1)
		for _, v := range c.versions(kmsg.WriteTxnMarkers, 0) {
			p := c.newTransactor("marked", v).successor()
			p.put(txntest.First.Produce, 0, "committed")
			wantCode(t, p.mark(v, txntest.Commit, 1, 0), nil, v)
			p.put(txntest.First.Produce, 1, "hanging")
			p.writesNothing(func() {
				wantCode(t, p.mark(v, txntest.Commit, 0, 0), kerr.TransactionCoordinatorFenced, v)
				wantCode(t, p.at(p.Epoch-1).mark(v, txntest.Commit, 1, 0), kerr.InvalidProducerEpoch, v)
				wantCode(t, p.mark(v, txntest.Commit, 1, 7), kerr.UnknownTopicOrPartition, v)
			})
			wantCode(t, p.mark(v, txntest.Abort, 1, 0), nil, v)
			want(t, marks(p.fetchCommitted(12, 0)), []int64{4, 4, 0}, v)
			wantCode(t, p.mark(v, txntest.Abort, 1, 0), nil, v, "a repeat")
			want(t, p.visible(), []string{"committed"}, v)
		}
	})
}

func TestARepeatedMarkerOfTheSecondProtocolDoesNotEndTheNextTransaction(t *testing.T) {
	alone(t, func(_ *testing.T, c *client) {
		for _, v := range c.versions(kmsg.WriteTxnMarkers, 2) {
			p := c.newTransactor("remarked", v)
			p.put(txntest.Second.Produce, 0, "committed")
			p = p.finish(txntest.Second.EndTxn, txntest.Commit)
			p.put(txntest.Second.Produce, 0, "open")
			repeat := p.Marker(v, txntest.Commit, 0, p.topic.name, 0)
			repeat.Markers[0].TransactionVersion = 2
			p.writesNothing(func() { ask[*kmsg.WriteTxnMarkersResponse](c, repeat) })
		}
	})
}

func TestDescribeProducersShowsWhereEachOpenTransactionBegan(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		done := c.newTransactor("producers")
		done.put(12, 0, "a")
		done = done.finish(5, txntest.Commit)
		open := c.newTransactorOn(done.topic, "unfinished")
		batch := open.Batch(0, "b", "c")
		open.offer(12, batch)
		type producer = kmsg.DescribeProducersResponseTopicPartitionActiveProducer
		for _, v := range c.versions(kmsg.DescribeProducers, 0) {
			topics := ask[*kmsg.DescribeProducersResponse](c, &kmsg.DescribeProducersRequest{Version: v, Topics: []kmsg.DescribeProducersRequestTopic{
				{Topic: done.topic.name, Partitions: []int32{0, 1, 7}}, {Topic: absent.name, Partitions: []int32{0}},
			}}).Topics
			got := topics[0].Partitions[0].ActiveProducers
			slices.SortFunc(got, func(a, b producer) int { return int(a.ProducerID - b.ProducerID) })
			want(t, got, []producer{
				{ProducerID: done.ID, ProducerEpoch: 1, LastSequence: -1, LastTimestamp: got[0].LastTimestamp, CurrentTxnStartOffset: -1},
				{ProducerID: open.ID, LastSequence: 1, LastTimestamp: batch.MaxTimestamp(), CoordinatorEpoch: -1, CurrentTxnStartOffset: 2},
			}, v)
			want(t, topics[0].Partitions[1], kmsg.DescribeProducersResponseTopicPartition{Partition: 1}, v)
			wantCode(t, topics[0].Partitions[2].ErrorCode, kerr.UnknownTopicOrPartition, v)
			wantCode(t, topics[1].Partitions[0].ErrorCode, kerr.UnknownTopicOrPartition, v)
		}
	})
}

func TestDescribeTransactionsFollowsATransactionThroughItsStates(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		want(t, c.versions(kmsg.DescribeTransactions, 0), []int16{0})
		p := c.newTransactor("described")
		wanted := kmsg.DescribeTransactionsResponseTransactionState{
			TransactionalID: p.Name, State: "Empty", TimeoutMillis: 60_000, StartTimestamp: -1, ProducerID: p.ID,
		}
		want(t, p.describe(), wanted)

		before := time.Now().UnixMilli()
		p.put(12, 0, "a")
		wanted.State, wanted.StartTimestamp = "Ongoing", min(max(p.describe().StartTimestamp, before), time.Now().UnixMilli())
		wanted.Topics = []kmsg.DescribeTransactionsResponseTransactionStateTopic{{Topic: p.topic.name, Partitions: []int32{0}}}
		want(t, p.describe(), wanted)

		p.finish(5, txntest.Commit)
		wanted.State, wanted.ProducerEpoch, wanted.Topics = "CompleteCommit", 1, nil
		want(t, p.describe(), wanted)

		p.Name = "unknown"
		wantCode(t, p.describe().ErrorCode, kerr.TransactionalIDNotFound)
		p.Name = ""
		wantCode(t, p.describe().ErrorCode, kerr.InvalidRequest)
	})
}

func TestListTransactionsAppliesEachFilterFromItsVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		idle, old, young := c.newTransactor("list-idle"), c.newTransactor("list-old"), c.newTransactor("list-young")
		old.put(12, 0, "a")
		time.Sleep(10 * time.Second)
		young.put(12, 0, "a")
		type request = kmsg.ListTransactionsRequest
		all := []string{"list-idle Empty", "list-old Ongoing", "list-young Ongoing"}
		ids := map[string]int64{idle.Name: idle.ID, old.Name: old.ID, young.Name: young.ID}
		for _, v := range c.versions(kmsg.ListTransactions, 0) {
			for _, test := range []struct {
				filter          request
				listed, unknown []string
				err             *kerr.Error
			}{
				{filter: request{}, listed: all},
				{filter: request{StateFilters: []string{"Ongoing", "Lost"}}, listed: all[1:], unknown: []string{"Lost"}},
				{filter: request{StateFilters: []string{"Lost"}}, unknown: []string{"Lost"}},
				{filter: request{ProducerIDFilters: []int64{idle.ID}}, listed: all[:1]},
				{filter: request{StateFilters: []string{"Ongoing"}, DurationFilterMillis: 5000}, listed: since(v, 1, all[1:2], all[1:])},
				{filter: request{TransactionalIDPattern: new("list-y.*")}, listed: since(v, 2, all[2:], all)},
				{filter: request{TransactionalIDPattern: new("young")}, listed: since(v, 2, nil, all)},
				{filter: request{TransactionalIDPattern: new("(")}, listed: since(v, 2, nil, all), err: since(v, 2, kerr.InvalidRegularExpression, nil)},
			} {
				test.filter.Version, test.filter.DurationFilterMillis = v, cmp.Or(test.filter.DurationFilterMillis, -1)
				reply := ask[*kmsg.ListTransactionsResponse](c, &test.filter)
				var listed []string
				for _, got := range reply.TransactionStates {
					want(t, got.ProducerID, ids[got.TransactionalID], got)
					listed = append(listed, got.TransactionalID+" "+got.TransactionState)
				}
				wantCode(t, reply.ErrorCode, test.err, test.filter)
				want(t, slices.Sorted(slices.Values(listed)), test.listed, test.filter)
				want(t, reply.UnknownStateFilters, test.unknown, test.filter)
			}
		}
	})
}
