package main

import (
	"context"
	"slices"
	"time"
)

const durablePeriod = 3 * time.Second

// durableRate measures writes that every replica syncs before they are acknowledged.
func durableRate(ctx context.Context, p *pair) (lines []line, err error) {
	err = p.withCrowds(ctx, map[string]string{"flush.messages": "1"}, func(ours, kafka crowd) error {
		if err := p.warmUp(ctx, kafka.writeTurn(durablePeriod), ours.writeTurn(time.Second)); err != nil {
			return err
		}
		got, err := p.takeTurns(ctx, ours.writeTurn(durablePeriod), kafka.writeTurn(durablePeriod))
		if err != nil {
			return err
		}
		lines = []line{{
			figure: "three replicas, flush.messages=1, 64 producers of 1 KiB records", unit: "records/s", label: "records a second, synced on three replicas",
			broker: got[0][0], kafka: got[1][0], ofKafka: atLeast(3),
		}}
		return nil
	})
	return lines, err
}

// writeTurn gives the records acknowledged per second. It reads them back afterwards.
func (c crowd) writeTurn(period time.Duration) func(context.Context) ([]float64, error) {
	return func(ctx context.Context) ([]float64, error) {
		began := time.Now()
		dues, err := c.write(ctx, c.starts(), flatOut(period))
		if err != nil {
			return nil, err
		}
		took := time.Since(began)
		for _, s := range c.streams {
			if _, err := s.follow(); err != nil {
				return nil, err
			}
		}
		return []float64{float64(len(slices.Concat(dues...))) / took.Seconds()}, nil
	}
}
