package main

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	smallConnections = 64
	smallValueBytes  = 100
	smallRequests    = 1500 // of each connection in a turn
)

func smallRow(ctx context.Context, p *pair) ([]line, error) {
	const thousands = smallConnections * smallRequests / 1e3
	c, err := smallWrites(smallRequests).compare(ctx, p, bareHost)
	cpu := c.line("requests of one 100-byte record per CPU-second", "thousand", func(of costs) sample { return of.cpuSeconds.into(thousands) })
	cpu.label, cpu.ofKafka = "100-byte requests per CPU-second", atLeast(3)
	return []line{cpu, c.line("throughput", "thousand/s", func(of costs) sample { return of.seconds.into(thousands) })}, err
}

// smallWrites has every connection write to the one partition, a request at a time.
func smallWrites(requests int) workload {
	batch := batchOfOne(smallValueBytes)
	return func(ctx context.Context, s subject) (cost, error) {
		loads := make([]*load, smallConnections)
		for i := range loads {
			l, hangUp, err := s.dialLoad(ctx, batch)
			if err != nil {
				return cost{}, err
			}
			defer hangUp()
			loads[i] = l
		}
		offsets := make([]int64, len(loads)*requests)
		c, err := s.spend(func() error {
			var writers errgroup.Group
			for i, l := range loads {
				writers.Go(func() error { return l.produceInLockstep(offsets[i*requests:][:requests]) })
			}
			return writers.Wait()
		})
		if err != nil {
			return c, err
		}
		slices.Sort(offsets)
		for i, offset := range offsets {
			if offset != int64(i) {
				return c, fmt.Errorf("offset %d was acknowledged in place of %d", offset, i)
			}
		}
		loads[0].end = int64(len(offsets))
		return c, loads[0].fetchAll()
	}
}

// produceInLockstep fills offsets with those of as many batches, each sent once
// the one before is acknowledged.
func (l *load) produceInLockstep(offsets []int64) (err error) {
	request := encode(produceRequest(l.topic, l.partition, l.batch))
	for i := range offsets {
		if err := l.send(request); err != nil {
			return err
		}
		if offsets[i], err = l.acknowledgedOffset(); err != nil {
			return err
		}
	}
	return nil
}
