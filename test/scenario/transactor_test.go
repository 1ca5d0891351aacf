package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/test/cluster"
	"highwater/test/txntest"
)

// At first broker 1 coordinates and broker 2 leads. Broker 3 succeeds either.
var coordinators, leaders = []int32{1, 3, 2}, []int32{2, 3, 1}

const transactionTimeout = 10 * time.Minute // longer than any story that does not wait for it

// ledger is a topic that takes transactions, and the partition that coordinates them.
type ledger struct {
	*cluster.Topic
	state    *cluster.Topic
	protocol txntest.Protocol

	t *testing.T
	c *cluster.Cluster
}

func underEachTxnProtocol(t *testing.T, shape cluster.Shape, story func(*testing.T, *cluster.Cluster, ledger), topicSettings ...string) {
	for _, protocol := range []txntest.Protocol{txntest.First, txntest.Second} {
		t.Run(protocol.Name, func(t *testing.T) {
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) { story(t, c, newLedger(t, c, protocol, topicSettings...)) })
		})
	}
}

func newLedger(t *testing.T, c *cluster.Cluster, protocol txntest.Protocol, settings ...string) ledger {
	topic := c.CreateTopic("t", leaders, append([]string{minISR2}, settings...)...)
	request := cluster.CreateRequest(kafka.TransactionsTopic, coordinators, "cleanup.policy=compact", minISR2)
	if code := cluster.Ask[*kmsg.CreateTopicsResponse](c, 1, request).Topics[0].ErrorCode; code != 0 {
		t.Fatal(kerr.ErrorForCode(code))
	}
	return ledger{topic, c.Watch(kafka.TransactionsTopic), protocol, t, c}
}

// outcome is a request on its way. Its reply may be read once done is closed.
type outcome struct {
	done  chan struct{}
	reply kmsg.Response
	err   error
}

// send sends a request once, and does not wait.
func (l ledger) send(broker int32, request kmsg.Request) *outcome {
	o, address := &outcome{done: make(chan struct{})}, l.c.Node(broker).Address()
	go func() {
		defer close(o.done)
		if o.reply, o.err = l.c.Send(l.t.Context(), address, request); o.err == nil {
			o.err = kerr.ErrorForCode(firstCode(o.reply))
		}
	}()
	return o
}

func firstCode(reply kmsg.Response) int16 {
	switch r := reply.(type) {
	case *kmsg.InitProducerIDResponse:
		return r.ErrorCode
	case *kmsg.AddPartitionsToTxnResponse:
		return r.Topics[0].Partitions[0].ErrorCode
	case *kmsg.ProduceResponse:
		return r.Topics[0].Partitions[0].ErrorCode
	case *kmsg.FetchResponse:
		return r.Topics[0].Partitions[0].ErrorCode
	case *kmsg.EndTxnResponse:
		return r.ErrorCode
	case *kmsg.WriteTxnMarkersResponse:
		return r.Markers[0].Topics[0].Partitions[0].ErrorCode
	case *kmsg.DescribeTransactionsResponse:
		return r.TransactionStates[0].ErrorCode
	}
	panic(fmt.Sprintf("no code is known in a %T", reply))
}

func (o *outcome) pending() bool {
	select {
	case <-o.done:
		return false
	default:
		return true
	}
}

// wantReply waits for the reply, whose error must be one of errs; nil is success.
func (l ledger) wantReply(o *outcome, errs ...error) {
	l.t.Helper()
	<-o.done
	if !slices.ContainsFunc(errs, func(err error) bool { return errors.Is(o.err, err) }) {
		l.t.Fatalf("the request got %v, want one of %v", o.err, errs)
	}
}

// insist retries as a client does, at whoever leads a partition.
func (l ledger) insist(at *cluster.Topic, request kmsg.Request) kmsg.Response {
	l.t.Helper()
	var o *outcome
	l.c.Await(kmsg.NameForKey(request.Key())+" to succeed", func() bool {
		leader := at.Partition().Leader
		if leader == kafka.NoNode || !l.c.Node(leader).Running() {
			return false
		}
		o = l.send(leader, request)
		<-o.done
		if refusal, ok := errors.AsType[*kerr.Error](o.err); ok && !refusal.Retriable && refusal.Code != kerr.ConcurrentTransactions.Code {
			l.t.Fatalf("%s got %v", kmsg.NameForKey(request.Key()), o.err)
		}
		return o.err == nil
	})
	return o.reply
}

// transactor is a transactional producer that writes to a ledger.
type transactor struct {
	txntest.Producer
	l        ledger
	sequence int32
}

func (l ledger) newTransactor(name string, timeout time.Duration) *transactor {
	l.t.Helper()
	got := l.insist(l.state, txntest.Named(name).Init(5, timeout)).(*kmsg.InitProducerIDResponse)
	return &transactor{Producer: txntest.Producer{Name: name, ID: got.ProducerID, Epoch: got.ProducerEpoch}, l: l}
}

// begin adds the partition, where the protocol leaves that to the client.
func (p *transactor) begin() {
	p.l.t.Helper()
	if p.l.protocol == txntest.First {
		p.l.insist(p.l.state, p.Add(3, p.l.Name, 0))
	}
}

// next returns the request that writes value, which is its own key.
func (p *transactor) next(value string) *kmsg.ProduceRequest {
	builder := p.Builder(p.sequence)
	builder.Append(time.Now().UnixMilli(), []byte(value), []byte(value))
	p.sequence++
	return p.Produce(p.l.protocol.Produce, p.l.Name, builder.Build())
}

func (p *transactor) write(values ...string) {
	p.l.t.Helper()
	p.begin()
	for _, value := range values {
		p.l.insist(p.l.Topic, p.next(value))
	}
}

// decide has the coordinator accept an end, and returns the request that did it.
func (p *transactor) decide(commit bool) *kmsg.EndTxnRequest {
	p.l.t.Helper()
	request := p.End(p.l.protocol.EndTxn, commit)
	got := p.l.insist(p.l.state, request).(*kmsg.EndTxnResponse)
	if p.l.protocol == txntest.Second {
		p.ID, p.Epoch, p.sequence = got.ProducerID, got.ProducerEpoch, 0
	}
	return request
}

// finish is decide, and a wait for the markers.
func (p *transactor) finish(commit bool) *kmsg.EndTxnRequest {
	p.l.t.Helper()
	request := p.decide(commit)
	p.awaitState("Complete")
	return request
}

func (p *transactor) state() string {
	p.l.t.Helper()
	return p.l.insist(p.l.state, p.Describe()).(*kmsg.DescribeTransactionsResponse).TransactionStates[0].State
}

func (p *transactor) awaitState(prefix string) {
	p.l.t.Helper()
	p.l.c.Await(p.Name+" to be in the state "+prefix, func() bool { return strings.HasPrefix(p.state(), prefix) })
}

// view is what a read_committed consumer gets.
type view struct {
	values   []string
	withheld int64 // offsets between the last stable one and the high watermark
}

// look reads a batch at a time, so each reply must list the aborts that it needs.
func (l ledger) look(broker int32) (v view, err error) {
	for from := kafka.Offset(0); ; {
		request := l.FetchRequest(from)
		request.IsolationLevel, request.Topics[0].Partitions[0].PartitionMaxBytes = 1, 1
		got := cluster.Ask[*kmsg.FetchResponse](l.c, broker, request).Topics[0].Partitions[0]
		values, next := txntest.Committed(got)
		v.values, v.withheld = append(v.values, values...), got.HighWatermark-got.LastStableOffset
		if next < 0 {
			return v, kerr.ErrorForCode(got.ErrorCode)
		}
		from = kafka.Offset(next)
	}
}

// await waits until a broker shows exactly values. It may show fewer first, but never others.
func (l ledger) await(broker int32, withheld int64, values ...string) {
	l.t.Helper()
	l.c.Await(fmt.Sprintf("broker %d to show %q and withhold %d offsets", broker, values, withheld), func() bool {
		got, err := l.look(broker)
		if len(got.values) > len(values) || !slices.Equal(got.values, values[:len(got.values)]) {
			l.t.Fatalf("broker %d shows %q, want %q", broker, got.values, values)
		}
		return err == nil && len(got.values) == len(values) && got.withheld == withheld
	})
}

// hold is await, and again after late requests have had time to do harm.
func (l ledger) hold(broker int32, withheld int64, values ...string) {
	l.t.Helper()
	l.await(broker, withheld, values...)
	time.Sleep(3 * time.Second)
	l.await(broker, withheld, values...)
}

// markers counts those that a broker serves.
func (l ledger) markers(broker int32) (count int) {
	got := cluster.Ask[*kmsg.FetchResponse](l.c, broker, l.FetchRequest(0)).Topics[0].Partitions[0]
	for batch, rest, err := record.Next(got.RecordBatches); err == nil; batch, rest, err = record.Next(rest) {
		if _, ok := batch.Marker(); ok {
			count++
		}
	}
	return count
}
