package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"highwater/test/proc"
)

// stream is a partition with three replicas, and a consumer that is connected
// to its leader. The consumer's end is the offset that it has read up to.
type stream struct {
	leader   *proc.Node
	consumer *load
	// final is the offset after the last record, once the producers have finished.
	final atomic.Int64
}

// withStreams creates a topic in which each of three nodes leads one partition,
// and runs work once a batch has gone through each. It then discards the topic.
func (r rig) withStreams(ctx context.Context, settings map[string]string, batch []byte, work func([]*stream) error) error {
	name := newTopicName()
	if err := r.admin.CreateTopic(name, settings, []int32{1, 2, 3}, []int32{2, 3, 1}, []int32{3, 1, 2}); err != nil {
		return err
	}
	var streams []*stream
	for partition, leader := range r.Brokers {
		s := &stream{leader: leader, consumer: &load{topic: name, partition: int32(partition), batch: batch}}
		connected, err := s.connect(ctx)
		if err != nil {
			return err
		}
		defer connected.close()
		s.consumer, streams = connected, append(streams, s)
		if err := s.prime(); err != nil {
			return err
		}
	}
	if err := r.awaitWhole(ctx); err != nil {
		return err
	}
	if err := work(streams); err != nil {
		return err
	}
	return r.discard(ctx, name)
}

// connect returns one more connection to the leader, which expects the log to
// end where the consumer is.
func (s *stream) connect(ctx context.Context) (*load, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.leader.ClientAddress)
	if err != nil {
		return nil, err
	}
	l := newLoad(conn, s.consumer.partition)
	l.topic, l.batch, l.end = s.consumer.topic, s.consumer.batch, s.consumer.end
	return l, nil
}

// prime returns when the followers are fetching, which for a new partition may
// take a back-off that is no part of any figure.
func (s *stream) prime() error {
	if err := proc.Await(func() error { return s.consumer.produce(0) }); err != nil {
		return err
	}
	return s.consumer.fetchAll()
}

// follow reads up to the final offset, and compares each batch with the one that
// is sent. It returns when each arrived.
func (s *stream) follow() (arrivals []time.Time, err error) {
	l := s.consumer
	for heard := time.Now(); l.end < s.final.Load(); {
		fetched, err := l.fetchAt(readUncommitted, l.end)
		if err != nil {
			return nil, err
		}
		now, records := time.Now(), fetched.RecordBatches
		for batch := range slices.Chunk(records[:len(records)-len(records)%len(l.batch)], len(l.batch)) {
			if int64(binary.BigEndian.Uint64(batch)) != l.end || !bytes.Equal(batch[magicAt:], l.batch[magicAt:]) {
				return nil, fmt.Errorf("the batch at offset %d is not the one that was sent", l.end)
			}
			l.end += l.recordsPerBatch()
			arrivals, heard = append(arrivals, now), now
		}
		if now.Sub(heard) > proc.Patience {
			return nil, fmt.Errorf("nothing has arrived at offset %d", l.end)
		}
	}
	if final := s.final.Load(); l.end != final {
		return nil, fmt.Errorf("the log reaches offset %d, but only %d was acknowledged", l.end, final)
	}
	return arrivals, nil
}

// followAll consumes every stream while produce runs, which must set their final
// offsets. It returns when each batch of each stream arrived.
func followAll(ctx context.Context, streams []*stream, produce func(context.Context) error) ([][]time.Time, error) {
	arrivals := make([][]time.Time, len(streams))
	workers, working := errgroup.WithContext(ctx)
	for i, s := range streams {
		s.final.Store(math.MaxInt64)
		workers.Go(func() (err error) {
			defer context.AfterFunc(working, s.consumer.close)()
			arrivals[i], err = s.follow()
			return err
		})
	}
	workers.Go(func() error { return produce(working) })
	return arrivals, errors.Join(workers.Wait(), ctx.Err())
}
