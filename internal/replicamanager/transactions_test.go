package replicamanager

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

// verdict plays a coordinator.
type verdict func() error

func (v verdict) Verify(_ context.Context, _ Transaction, partitions []kafka.TopicPartition) []error {
	return slices.Repeat([]error{v()}, len(partitions))
}

func confirmed() error { return nil }

// transact writes for producer 7 under the first protocol.
func (b *broker) transact(sequence int32, v verdict) error {
	b.SetVerifier(v)
	batch := recordtest.Build(record.Builder{Producer: &record.Producer{ID: 7, Sequence: sequence}, Transactional: true}, "value")
	appends := []Append{{Partition: events, Records: batch}}
	pending := b.ProduceTransactional(b.t.Context(), ProduceParams{Acks: 1}, "id", false, appends)
	return begin(b.t.Context(), appends, pending).now(b.t).Err
}

func TestAWriteMayBeRetriedIfTheLeaderEpochRisesDuringItsVerification(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		wantError(t, b.transact(0, func() error { b.elect(self); return nil }), kerr.NotLeaderForPartition)
		wantError(t, b.transact(1, confirmed), kerr.OutOfOrderSequenceNumber)
		b.must(b.transact(0, confirmed))
		b.must(b.transact(1, confirmed))
	})
}

func TestAFailedFirstWriteIsNotOvertakenInTheLeadersNextEpoch(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		wantError(t, b.transact(0, func() error { return kerr.CoordinatorNotAvailable }), kerr.CoordinatorNotAvailable)
		b.elect(self)
		wantError(t, b.transact(1, confirmed), kerr.OutOfOrderSequenceNumber)
		b.must(b.transact(0, confirmed))
		b.must(b.transact(1, confirmed))
	})
}

func TestAMarkerOfNoProducerIsRefused(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{self})
		writes := []MarkerWrite{
			{Partition: events, Marker: record.Marker{ProducerID: -1}},
			{Partition: events, Marker: record.Marker{ProducerID: 7, ProducerEpoch: -1}},
		}
		b.WriteMarkers(t.Context(), writes)
		wantError(t, writes[0].Err, kerr.InvalidRequest)
		wantError(t, writes[1].Err, kerr.InvalidProducerEpoch)
		if end := b.log().Bounds().End.Offset; end != 0 {
			t.Errorf("the log ends at %d", end)
		}
	})
}

// stalledSink holds each marker until it is resumed.
type stalledSink struct {
	arrived atomic.Int64
	resume  chan struct{}
}

func (s *stalledSink) WriteMarker(context.Context, int32, record.Marker, bool) error {
	s.arrived.Add(1)
	<-s.resume
	return nil
}

func TestOneRequestKeepsOnlySoManyMarkersAtACoordinator(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{self})
		sink := &stalledSink{resume: make(chan struct{})}
		b.SetMarkerSink(events.Topic, sink)
		go b.WriteMarkers(t.Context(), slices.Repeat([]MarkerWrite{{Partition: events}}, 2*maxSinkWrites))
		synctest.Wait()
		atOnce := sink.arrived.Load()
		close(sink.resume)
		synctest.Wait()
		if all := sink.arrived.Load(); atOnce != maxSinkWrites || all != 2*maxSinkWrites {
			t.Errorf("%d markers arrived at once and %d in all", atOnce, all)
		}
	})
}

func TestTheTransactionLogTakesNoMarker(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.cluster.AddTopic(kafka.TransactionsTopic, nil, []int32{self})
		b.must(b.send(b.orders())[0])
		writes := []MarkerWrite{{Partition: kafka.TopicPartition{Topic: kafka.TransactionsTopic}, Marker: record.Marker{ProducerID: 7}}}
		b.WriteMarkers(t.Context(), writes)
		wantError(t, writes[0].Err, kerr.InvalidTopicException)
		if end := b.Dirs.Log(writes[0].Partition).Bounds().End.Offset; end != 0 {
			t.Errorf("the log ends at %d", end)
		}
	})
}
