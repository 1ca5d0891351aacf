package main

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// What each partition takes in a turn, and in one that only warms up.
const bytesPerStream, warmingBytesPerStream = 64 * mib, 16 * mib

// replicatedCost measures writes to three replicas that a consumer reads as they commit.
func replicatedCost(ctx context.Context, p *pair) ([]line, error) {
	if err := p.warmUp(ctx, p.kafka.replicatedTurn(warmingBytesPerStream), p.ours.replicatedTurn(bytesPerStream)); err != nil {
		return nil, err
	}
	got, err := p.takeTurns(ctx, p.ours.replicatedTurn(bytesPerStream), p.kafka.replicatedTurn(bytesPerStream))
	if err != nil {
		return nil, err
	}
	const load = "three replicas, acks=all, 16 KiB batches, with a consumer: "
	return []line{
		{figure: load + "bytes per CPU-second of all nodes", label: "bytes per CPU-second, three replicas", unit: "MiB", broker: got[0][0], kafka: got[1][0], ofKafka: atLeast(2)},
		{figure: load + "bytes per second", label: "bytes per second, three replicas", unit: "MiB", broker: got[0][1], kafka: got[1][1], ofKafka: atLeast(1)},
	}, nil
}

// replicatedTurn gives MiB per CPU-second and per second. Each turn has a topic of
// its own, so that its writeback does not fall into the next.
func (r rig) replicatedTurn(size int) turn {
	return func(ctx context.Context) (figures []float64, err error) {
		err = r.withStreams(ctx, nil, newBatch(), func(streams []*stream) error {
			var took time.Duration
			spent, err := r.spentOn(func() (err error) {
				took, err = pump(ctx, streams, size)
				return err
			})
			moved := float64(len(streams)*size) / mib
			figures = []float64{moved / spent.Seconds(), moved / took.Seconds()}
			return err
		})
		return figures, err
	}
}

// pump writes size bytes to each stream at once, and returns the time until the
// consumers had them all.
func pump(ctx context.Context, streams []*stream, size int) (time.Duration, error) {
	var producers []*load
	for _, s := range streams {
		producer, err := s.connect(ctx)
		if err != nil {
			return 0, err
		}
		defer producer.close()
		producers = append(producers, producer)
	}
	began := time.Now()
	arrivals, err := followAll(ctx, streams, func(ctx context.Context) error {
		var producing errgroup.Group
		for i, producer := range producers {
			// Known beforehand, so that no consumer ends by waiting out an empty fetch.
			streams[i].final.Store(producer.end + int64(size/len(producer.batch))*producer.recordsPerBatch())
			producing.Go(func() error {
				defer context.AfterFunc(ctx, producer.close)()
				return producer.produce(size)
			})
		}
		return producing.Wait()
	})
	if err != nil {
		return 0, err
	}
	return slices.MaxFunc(slices.Concat(arrivals...), time.Time.Compare).Sub(began), nil
}
