package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/proc"
)

const (
	// longPatience bounds a step that involves thousands of partitions.
	longPatience = 10 * time.Minute

	// A node that refuses is offered few partitions at a time, so that the
	// offers do not slow down what they wait for.
	narrowOffer, wideOffer = 16, 1000
	offeredBytes           = 100
)

type partitionID struct {
	topic string
	index int32
}

// ledger holds the offset after each partition's last acknowledged write.
type ledger map[partitionID]int64

// create adds a topic with a partition for each list of replicas. It asks as
// soon as the node listens, and does not wait for the partitions to be writable.
func (l ledger) create(ctx context.Context, n *proc.Node, name string, replicas [][]int32) error {
	ctx, cancel := context.WithTimeout(ctx, longPatience)
	defer cancel()
	wanted := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for i, ids := range replicas {
		wanted.ReplicaAssignment = append(wanted.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: ids})
		l[partitionID{name, int32(i)}] = 0
	}
	request := &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: int32(longPatience.Milliseconds()), Topics: []kmsg.CreateTopicsRequestTopic{wanted}}
	broker := dial(n.ClientAddress)
	defer broker.Close()
	for began := time.Now(); ; pauseSince(began) {
		reply, err := call[*kmsg.CreateTopicsResponse](ctx, broker, request)
		if err == nil {
			return kerr.ErrorForCode(reply.Topics[0].ErrorCode)
		}
		if !errors.Is(err, syscall.ECONNREFUSED) || n.HasExited() {
			return err
		}
	}
}

// pauseSince spaces attempts so that they add at most a millisecond, or a
// hundredth, to the time that is measured.
func pauseSince(began time.Time) { time.Sleep(max(time.Millisecond, time.Since(began)/100)) }

// writeAll offers the nodes a record for each partition, with acks=all, until
// every partition has acknowledged one, and returns when that was. No client's
// metadata or back-off plays a part. It fails if a log has lost an earlier write.
func (l ledger) writeAll(ctx context.Context, nodes ...*proc.Node) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, longPatience)
	defer cancel()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	s := sweep{batch: batchOfOne(offeredBytes), ends: l, pending: maps.Clone(l), end: end}
	var offering sync.WaitGroup
	for _, n := range nodes {
		offering.Go(func() { s.offerTo(ctx, n) })
	}
	offering.Wait()
	if len(s.pending) > 0 {
		return time.Time{}, fmt.Errorf("%d of %d partitions took no write: %w", len(s.pending), len(l), errors.Join(context.Cause(ctx), s.refusal))
	}
	return s.finished, nil
}

// sweep is one run of writeAll.
type sweep struct {
	batch []byte
	end   context.CancelCauseFunc

	mu            sync.Mutex
	ends, pending ledger
	refusal       error // the latest
	finished      time.Time
}

func (s *sweep) offerTo(ctx context.Context, n *proc.Node) {
	broker := dial(n.ClientAddress)
	defer broker.Close()
	for began, width := time.Now(), narrowOffer; ctx.Err() == nil; {
		reply, err := call[*kmsg.ProduceResponse](ctx, broker, s.offer(width))
		if err == nil && s.accept(reply) {
			width = wideOffer
			continue
		}
		if n.HasExited() {
			s.end(fmt.Errorf("node %d has ended", n.ID))
		}
		width = narrowOffer
		pauseSince(began)
	}
}

// offer relies on the map's random order to reach every node's partitions.
func (s *sweep) offer(width int) *kmsg.ProduceRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	topics := map[string][]kmsg.ProduceRequestTopicPartition{}
	for id := range s.pending {
		topics[id.topic] = append(topics[id.topic], kmsg.ProduceRequestTopicPartition{Partition: id.index, Records: s.batch})
		if width--; width == 0 {
			break
		}
	}
	request := &kmsg.ProduceRequest{Version: produceVersion, Acks: -1, TimeoutMillis: 30_000}
	for name, partitions := range topics {
		request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: name, Partitions: partitions})
	}
	return request
}

// accept reports whether the reply acknowledges anything.
func (s *sweep) accept(reply *kmsg.ProduceResponse) (progress bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			id := partitionID{t.Topic, p.Partition}
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				s.refusal = err
			} else if end, waiting := s.pending[id]; p.BaseOffset < end {
				s.end(fmt.Errorf("%s-%d has lost writes: it acknowledged offset %d after %d", id.topic, id.index, p.BaseOffset, end-1))
			} else if waiting {
				delete(s.pending, id)
				s.ends[id], s.finished, progress = p.BaseOffset+1, time.Now(), true
			}
		}
	}
	if len(s.pending) == 0 {
		s.end(nil)
	}
	return progress
}
