package txnlink

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/peer"
	"highwater/internal/record"
	"highwater/internal/replicamanager"
)

const (
	writeMarkersVersion = 2
	maxMarkerPause      = 200 * time.Millisecond
	// maxMarkersPerRequest keeps a request well within the limit on a frame.
	maxMarkersPerRequest = 5000
)

// delivery is some of one transaction's markers, on their way to one leader.
type delivery struct {
	ctx    context.Context
	writes []replicamanager.MarkerWrite
	done   chan struct{}
}

// Send writes a marker to each partition that still exists, and retries until
// all are committed. It fails only if ctx ends or the marker is fenced.
func (l *Link) Send(ctx context.Context, marker record.Marker, bumped bool, partitions []kafka.TopicPartition) error {
	writes := make([]replicamanager.MarkerWrite, len(partitions))
	for i, name := range partitions {
		writes[i] = replicamanager.MarkerWrite{Partition: name, Marker: marker, Bumped: bumped}
	}
	for backoff := (peer.Backoff{Max: maxMarkerPause}); ; {
		attempted, err := l.attempt(ctx, writes)
		if err != nil {
			return err
		}
		writes = slices.DeleteFunc(attempted, func(w replicamanager.MarkerWrite) bool { return w.Err == nil })
		if len(writes) == 0 {
			return nil
		}
		for _, w := range writes {
			if errors.Is(w.Err, kerr.TransactionCoordinatorFenced) {
				return w.Err
			}
		}
		// One partition's newer producer must not leave the others without their marker.
		if !slices.ContainsFunc(writes, func(w replicamanager.MarkerWrite) bool { return !errors.Is(w.Err, kerr.InvalidProducerEpoch) }) {
			return writes[0].Err
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

// attempt tries each write once, at all leaders together, and returns the outcomes.
func (l *Link) attempt(ctx context.Context, writes []replicamanager.MarkerWrite) (outcomes []replicamanager.MarkerWrite, err error) {
	image := l.replicas.Images.Load()
	byLeader := map[int32][]replicamanager.MarkerWrite{}
	for _, w := range writes {
		// The coordinator found it in an image once, so one that is gone was deleted.
		if state := image.Partition(w.Partition); state != nil {
			byLeader[state.Leader] = append(byLeader[state.Leader], w)
		}
	}
	var deliveries []*delivery
	for leader, writes := range byLeader {
		for chunk := range slices.Chunk(writes, maxMarkersPerRequest) {
			if leader != l.settings.NodeID {
				deliveries = append(deliveries, l.post(ctx, leader, chunk))
			}
		}
	}
	outcomes = byLeader[l.settings.NodeID]
	l.replicas.WriteMarkers(ctx, outcomes)
	for _, d := range deliveries {
		select {
		case <-d.done:
			outcomes = append(outcomes, d.writes...)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return outcomes, nil
}

// post queues writes for a leader. All that gather while one request is under
// way leave together in the next.
func (l *Link) post(ctx context.Context, leader int32, writes []replicamanager.MarkerWrite) *delivery {
	d := &delivery{ctx: ctx, writes: writes, done: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	queue, sending := l.outboxes[leader]
	l.outboxes[leader] = append(queue, d)
	if !sending {
		l.senders.Go(func() {
			for batch := l.take(leader); len(batch) > 0; batch = l.take(leader) {
				l.deliver(leader, batch)
			}
		})
	}
	return d
}

// take returns the next deliveries for a leader. With none left, its sender ends.
func (l *Link) take(leader int32) []*delivery {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A deposed coordinator's markers stay here.
	queue := slices.DeleteFunc(l.outboxes[leader], func(d *delivery) bool { return d.ctx.Err() != nil })
	if len(queue) == 0 {
		delete(l.outboxes, leader)
		return nil
	}
	n := 0
	for markers := 0; n < len(queue) && markers < maxMarkersPerRequest; n++ {
		markers += len(queue[n].writes)
	}
	l.outboxes[leader] = slices.Clone(queue[n:])
	return queue[:n]
}

func (l *Link) deliver(leader int32, batch []*delivery) {
	request := &kmsg.WriteTxnMarkersRequest{Version: writeMarkersVersion}
	for _, d := range batch {
		request.Markers = append(request.Markers, d.entry())
	}
	var answers []kmsg.WriteTxnMarkersResponseMarker
	if response, err := l.ask(l.ctx, leader, request); err == nil {
		answers = response.(*kmsg.WriteTxnMarkersResponse).Markers
	}
	for i, d := range batch {
		codes := map[kafka.TopicPartition]int16{}
		if len(answers) == len(batch) { // Our brokers answer in the order asked.
			for _, topic := range answers[i].Topics {
				for _, p := range topic.Partitions {
					codes[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = p.ErrorCode
				}
			}
		}
		for j := range d.writes {
			d.writes[j].Err = kerr.NetworkException
			if code, ok := codes[d.writes[j].Partition]; ok {
				d.writes[j].Err = kerr.ErrorForCode(code)
			}
		}
		close(d.done)
	}
}

func (d *delivery) entry() kmsg.WriteTxnMarkersRequestMarker {
	m := d.writes[0].Marker
	entry := kmsg.WriteTxnMarkersRequestMarker{
		ProducerID: m.ProducerID, ProducerEpoch: m.ProducerEpoch, Committed: m.Commit, CoordinatorEpoch: m.CoordinatorEpoch,
	}
	if d.writes[0].Bumped {
		entry.TransactionVersion = 2
	}
	for _, w := range d.writes {
		if n := len(entry.Topics); n == 0 || entry.Topics[n-1].Topic != w.Partition.Topic {
			entry.Topics = append(entry.Topics, kmsg.WriteTxnMarkersRequestMarkerTopic{Topic: w.Partition.Topic})
		}
		topic := &entry.Topics[len(entry.Topics)-1]
		topic.Partitions = append(topic.Partitions, w.Partition.Partition)
	}
	return entry
}
