package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	crowdSize       = 64
	crowdValueBytes = 1 << 10
)

// crowd is many producers, dealt out over the streams. Each has a connection of
// its own, and waits for one record's acknowledgement before it sends the next.
type crowd struct {
	streams   []*stream
	producers []*load
}

// receipt says where a record went that was due at some time.
type receipt struct {
	offset int64
	due    time.Time
}

// withCrowd creates the topic, with those settings, and runs work.
func (r rig) withCrowd(ctx context.Context, settings map[string]string, work func(crowd) error) error {
	return r.withStreams(ctx, settings, batchOfOne(crowdValueBytes), func(streams []*stream) error {
		c := crowd{streams: streams}
		for i := range crowdSize {
			producer, err := streams[i%len(streams)].connect(ctx)
			if err != nil {
				return err
			}
			defer producer.close()
			c.producers = append(c.producers, producer)
		}
		return work(c)
	})
}

// withCrowds gives each broker a crowd.
func (p *pair) withCrowds(ctx context.Context, settings map[string]string, work func(ours, kafka crowd) error) error {
	return p.ours.withCrowd(ctx, settings, func(ours crowd) error {
		return p.kafka.withCrowd(ctx, settings, func(kafka crowd) error { return work(ours, kafka) })
	})
}

// schedule waits until one more record is due, and says when that was, or that
// there are no more. All producers call it.
type schedule func() (due time.Time, more bool)

// flatOut has a record due whenever a producer is free.
func flatOut(period time.Duration) schedule {
	deadline := time.Now().Add(period)
	return func() (time.Time, bool) {
		now := time.Now()
		return now, now.Before(deadline)
	}
}

// starts returns the offset of each stream's next record, while nothing is being written.
func (c crowd) starts() (offsets []int64) {
	for _, s := range c.streams {
		offsets = append(offsets, s.consumer.end)
	}
	return offsets
}

// write sends the schedule's records. It returns when each record of each stream
// was due, in the order of their offsets, which must run on from starts.
func (c crowd) write(ctx context.Context, starts []int64, next schedule) ([][]time.Time, error) {
	receipts := make([][]receipt, len(c.producers))
	producing, ctx := errgroup.WithContext(ctx)
	for i, producer := range c.producers {
		producing.Go(func() (err error) {
			defer context.AfterFunc(ctx, producer.close)()
			receipts[i], err = producer.produceEach(next)
			return err
		})
	}
	if err := producing.Wait(); err != nil {
		return nil, err
	}
	dues := make([][]time.Time, len(c.streams))
	for i, s := range c.streams {
		var own []receipt
		for p := i; p < len(receipts); p += len(c.streams) {
			own = append(own, receipts[p]...)
		}
		var err error
		if dues[i], err = duesByOffset(own, starts[i]); err != nil {
			return nil, err
		}
		s.final.Store(starts[i] + int64(len(own)))
	}
	return dues, nil
}

// duesByOffset fails unless the receipts name each offset from start on once.
func duesByOffset(receipts []receipt, start int64) ([]time.Time, error) {
	dues := make([]time.Time, len(receipts))
	for _, r := range receipts {
		i := r.offset - start
		if i < 0 || i >= int64(len(dues)) || !dues[i].IsZero() {
			return nil, fmt.Errorf("offset %d was acknowledged twice, or is not among the %d from %d", r.offset, len(dues), start)
		}
		dues[i] = r.due
	}
	return dues, nil
}

// produceEach shares the partition with other producers, so it cannot foresee its offsets.
func (l *load) produceEach(next schedule) (receipts []receipt, err error) {
	request := encode(produceRequest(l.topic, l.partition, l.batch))
	for due, more := next(); more; due, more = next() {
		if err := l.send(request); err != nil {
			return nil, err
		}
		offset, err := l.acknowledgedOffset()
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, receipt{offset, due})
	}
	return receipts, nil
}
