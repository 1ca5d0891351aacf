package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	gentleRate    = 1000 // records a second
	latencyPeriod = 4 * time.Second
	topRatePeriod = 2 * time.Second
)

var latencyPercentiles = []struct {
	perMille int
	ofKafka  target
}{{500, atMost(0.5)}, {990, atMost(0.5)}, {999, atMost(1)}}

// endToEndLatency measures from when a record was due to be sent until a waiting
// consumer has it, at a gentle rate and at half of the most that Kafka takes.
func endToEndLatency(ctx context.Context, p *pair) (lines []line, err error) {
	err = p.withCrowds(ctx, nil, func(ours, kafka crowd) error {
		if err := p.warmUp(ctx, kafka.warmingTurn, ours.warmingTurn); err != nil {
			return err
		}
		top, err := p.takeTurns(ctx, ours.topRateTurn(topRatePeriod), kafka.topRateTurn(topRatePeriod))
		if err != nil {
			return err
		}
		lines = []line{{figure: "three replicas, 64 producers of 1 KiB records, with a consumer: top rate", unit: "records/s", broker: top[0][0], kafka: top[1][0]}}
		for _, offered := range []struct {
			name string
			rate float64
		}{{"1,000 records a second", gentleRate}, {"half of Kafka's top rate", median(top[1][0]) / 2}} {
			got, err := p.takeTurns(ctx, ours.latencyTurn(offered.rate, latencyPeriod), kafka.latencyTurn(offered.rate, latencyPeriod))
			if err != nil {
				return err
			}
			for i, rank := range latencyPercentiles {
				percentile := float64(rank.perMille) / 10
				lines = append(lines, line{
					figure: fmt.Sprintf("end-to-end latency at %s: p%g", offered.name, percentile), unit: "ms",
					label:  fmt.Sprintf("p%g at %s", percentile, offered.name),
					broker: got[0][i], kafka: got[1][i], ofKafka: rank.ofKafka,
				})
			}
		}
		return nil
	})
	return lines, err
}

// warmingTurn has both kinds of load, which take different paths through a broker.
func (c crowd) warmingTurn(ctx context.Context) ([]float64, error) {
	if _, err := c.topRateTurn(topRatePeriod)(ctx); err != nil {
		return nil, err
	}
	return c.latencyTurn(gentleRate, topRatePeriod)(ctx)
}

// topRateTurn gives the records per second that reach the consumers.
func (c crowd) topRateTurn(period time.Duration) func(context.Context) ([]float64, error) {
	return func(ctx context.Context) ([]float64, error) {
		began := time.Now()
		delays, last, err := c.deliver(ctx, flatOut(period))
		return []float64{float64(len(delays)) / last.Sub(began).Seconds()}, err
	}
}

// latencyTurn gives the latencyPercentiles in milliseconds. A record that finds
// every producer busy waits for one, and that counts.
func (c crowd) latencyTurn(rate float64, period time.Duration) func(context.Context) ([]float64, error) {
	return func(ctx context.Context) (figures []float64, err error) {
		count := int(math.Ceil(rate * period.Seconds()))
		dues := make(chan time.Time, count)
		var delays []time.Duration
		running, ctx := errgroup.WithContext(ctx)
		running.Go(func() error {
			defer close(dues)
			return beat(ctx, rate, count, dues)
		})
		running.Go(func() (err error) {
			delays, _, err = c.deliver(ctx, func() (time.Time, bool) {
				due, more := <-dues
				return due, more
			})
			return err
		})
		if err := running.Wait(); err != nil {
			return nil, err
		}
		slices.Sort(delays)
		for _, p := range latencyPercentiles {
			figures = append(figures, float64(nearestRank(delays, p.perMille))/float64(time.Millisecond))
		}
		return figures, nil
	}
}

// deliver returns how long each of the schedule's records took to its consumer,
// and when the last arrived. Offsets pair the two ends, so records need no stamp.
func (c crowd) deliver(ctx context.Context, next schedule) (delays []time.Duration, last time.Time, err error) {
	var dues [][]time.Time
	starts := c.starts()
	arrivals, err := followAll(ctx, c.streams, func(ctx context.Context) (err error) {
		dues, err = c.write(ctx, starts, next)
		return err
	})
	if err != nil {
		return nil, last, err
	}
	for s := range dues {
		for i, due := range dues[s] {
			arrived := arrivals[s][i]
			if delays = append(delays, arrived.Sub(due)); arrived.After(last) {
				last = arrived
			}
		}
	}
	return delays, last, nil
}

// nearestRank returns the least value that so many thousandths of sorted do not exceed.
func nearestRank(sorted []time.Duration, perMille int) time.Duration {
	return sorted[(len(sorted)*perMille+999)/1000-1]
}
