package replicamanager

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/partition"
	"highwater/internal/record"
)

const (
	// markerTimeout is how long a marker waits to commit before its sender is told to retry.
	markerTimeout = 5 * time.Second
	// maxSinkWrites bounds the goroutines that one request keeps waiting on sinks.
	maxSinkWrites = 1000
)

// MarkerSink writes the markers of a topic whose partitions hold a coordinator's state.
type MarkerSink interface {
	// WriteMarker returns once the marker is applied and committed, or with a partition's error.
	WriteMarker(ctx context.Context, partition int32, m record.Marker, bumped bool) error
}

// SetMarkerSink must be called before any request arrives.
func (m *Manager) SetMarkerSink(topic string, sink MarkerSink) {
	if m.markerSinks == nil {
		m.markerSinks = map[string]MarkerSink{}
	}
	m.markerSinks[topic] = sink
}

// MarkerWrite is one marker for one partition, and its result.
type MarkerWrite struct {
	Partition kafka.TopicPartition
	Marker    record.Marker
	Bumped    bool // under the second protocol: its epoch is above its transaction's

	Err error
}

// WriteMarkers appends markers, and waits until they are committed.
func (m *Manager) WriteMarkers(ctx context.Context, writes []MarkerWrite) {
	var sinks sync.WaitGroup
	defer sinks.Wait()
	slots := make(chan struct{}, maxSinkWrites)
	op := newDelayedProduce(make([]Append, len(writes)))
	for i := range writes {
		w := &writes[i]
		r, err := m.replica(w.Partition, kafka.UUID{})
		if sink := m.markerSinks[w.Partition.Topic]; sink != nil && err == nil {
			slots <- struct{}{}
			sinks.Go(func() {
				w.Err = sink.WriteMarker(ctx, w.Partition.Partition, w.Marker, w.Bumped)
				<-slots
			})
			continue
		}
		if _, hosted := m.hosted.find(w.Partition); !hosted && err != nil {
			err = kerr.UnknownTopicOrPartition // Even if others host it. The sender goes by its own metadata.
		}
		if w.Partition.Topic == kafka.TransactionsTopic {
			err = kafka.Errorf(kerr.InvalidTopicException, "%s takes no part in transactions", w.Partition.Topic)
		}
		var receipt partition.Receipt
		if err == nil {
			receipt, err = r.AppendMarker(kafka.NoEpoch, w.Marker, w.Bumped)
		}
		if w.Err = err; err == nil {
			op.watch(i, r.Partition, receipt)
		}
	}
	if op.remaining == 0 {
		return
	}
	if op.park(m.produces, markerTimeout) {
		op.Await(ctx)
	}
	for i, key := range op.keys {
		if key != nil {
			writes[i].Err = op.appends[i].Err
		}
	}
}

// AppendMarker writes a marker, without waiting for it to commit.
func (l *Leadership) AppendMarker(m record.Marker, bumped bool) (logstore.Appended, error) {
	receipt, err := l.replica.AppendMarker(l.epoch, m, bumped)
	return receipt.Appended, err
}
