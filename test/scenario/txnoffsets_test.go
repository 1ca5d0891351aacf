package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

// copier is a franz-go member of "g" that copies "t" to "out", a record in each
// transaction.
type copier struct {
	*application
	*kgo.GroupTransactSession
	ctx context.Context
}

func newCopier(a *application, protocol string, inputs int) copier {
	ctx, cancel := context.WithTimeout(a.t.Context(), 10*time.Minute)
	a.t.Cleanup(cancel)
	if code := cluster.Ask[*kmsg.CreateTopicsResponse](a.c, 1, cluster.CreateRequest("out", abc)).Topics[0].ErrorCode; code != 0 {
		a.t.Fatal(kerr.ErrorForCode(code))
	}
	feeder := a.c.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for i := range inputs {
		if err := feeder.ProduceSync(ctx, &kgo.Record{Topic: "t", Value: fmt.Append(nil, i)}).FirstErr(); err != nil {
			a.t.Fatal(err)
		}
	}
	session, err := kgo.NewGroupTransactSession(append(slices.Clone(protocols[protocol]),
		kgo.SeedBrokers(a.c.Node(1).Address()), kgo.Dialer(a.dial), kgo.AlwaysRetryEOF(),
		kgo.TransactionalID("copier"), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"))...)
	if err != nil {
		a.t.Fatal(err)
	}
	return copier{a, session, ctx}
}

// begin opens a transaction, and copies the record at offset in it.
func (c copier) begin(offset int64) {
	c.t.Helper()
	records := c.PollRecords(c.ctx, 1).Records()
	if len(records) != 1 || records[0].Offset != offset {
		c.t.Fatalf("polled %v, want the record at %d", records, offset)
	}
	if err := c.Begin(); err != nil {
		c.t.Fatal(err)
	}
	if err := c.ProduceSync(c.ctx, &kgo.Record{Topic: "out", Value: records[0].Value}).FirstErr(); err != nil {
		c.t.Fatal(err)
	}
}

func (c copier) end(how kgo.TransactionEndTry) {
	c.t.Helper()
	if committed, err := c.End(c.ctx, how); err != nil || committed != bool(how) {
		c.t.Fatalf("ending with commit %v gave %v, %v", how, committed, err)
	}
}

// stableOffset asks the group's coordinator once.
func (c copier) stableOffset() (int64, error) {
	reply := cluster.Ask[*kmsg.OffsetFetchResponse](c.c, c.coordinator().ID, &kmsg.OffsetFetchRequest{
		Version: 7, Group: "g", RequireStable: true, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{0}}},
	})
	if reply.ErrorCode != 0 {
		return -1, kerr.ErrorForCode(reply.ErrorCode)
	}
	return reply.Topics[0].Partitions[0].Offset, kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode)
}

func TestTheNextTransactionSeesTheOffsetsOfTheLast(t *testing.T) {
	const rounds = 10
	underEachProtocol(t, func(t *testing.T, a *application, protocol string) {
		c := newCopier(a, protocol, rounds+1)
		defer c.Close()
		c.begin(0)
		for next := int64(1); next <= rounds; next++ {
			c.end(kgo.TryCommit)
			// The marker may be on its way, but the old offset is never called stable.
			if got, err := c.stableOffset(); got != next && !errors.Is(err, kerr.UnstableOffsetCommit) {
				t.Fatalf("just after committing %d, the offset is %d (%v)", next, got, err)
			}
			c.begin(next)
			if got, err := c.stableOffset(); got != next {
				t.Fatalf("in the transaction after the one that committed %d, the offset is %d (%v)", next, got, err)
			}
		}
		c.end(kgo.TryAbort)
	})
}

func TestPendingOffsetsOutliveTheirCoordinatorAndDieWithTheirProducer(t *testing.T) {
	underEachProtocol(t, func(t *testing.T, a *application, protocol string) {
		c := newCopier(a, protocol, 2)
		defer c.Close()
		c.begin(0)
		c.end(kgo.TryCommit)
		c.begin(1)
		id, epoch, err := c.Client().ProducerID(c.ctx)
		if err != nil {
			t.Fatal(err)
		}
		member, generation := c.Client().GroupMetadata()
		commit := func() error {
			reply := cluster.Ask[*kmsg.TxnOffsetCommitResponse](a.c, a.coordinator().ID, &kmsg.TxnOffsetCommitRequest{
				Version: 5, TransactionalID: "copier", ProducerID: id, ProducerEpoch: epoch, Group: "g", MemberID: member, Generation: generation,
				Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: "t", Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 2}}}},
			})
			return kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode)
		}
		if err := commit(); err != nil {
			t.Fatal(err)
		}

		old := a.coordinator()
		old.Terminate()
		old.Start()
		a.c.AwaitReady()
		a.c.Await("the new coordinator to withhold the offset", func() bool {
			got, err := c.stableOffset()
			if err == nil {
				t.Fatalf("offset %d is called stable", got)
			}
			return errors.Is(err, kerr.UnstableOffsetCommit)
		})

		if _, _, err := a.c.Client(kgo.TransactionalID("copier"), kgo.Dialer(a.dial)).ProducerID(c.ctx); err != nil {
			t.Fatal(err)
		}
		if err := commit(); !errors.Is(err, kerr.InvalidProducerEpoch) {
			t.Errorf("the fenced producer's commit got %v", err)
		}
		if got, err := c.stableOffset(); got != 1 {
			t.Errorf("after the abort, the offset is %d (%v), want 1", got, err)
		}
	})
}
