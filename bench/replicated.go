package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"highwater/test/proc"
)

// bytesPerStream is what each partition takes in a turn.
const bytesPerStream = 128 * mib

// replicatedCost measures writes to three replicas that a consumer reads as they commit.
func replicatedCost(ctx context.Context, l lab) (lines []line, err error) {
	layout := threeReplicas()
	// Kafka would keep the files of each turn's topic for a minute.
	layout.Settings["log.segment.delete.delay.ms"] = "200"
	layout.Settings["log.initial.task.delay.ms"] = "200"
	err = l.sideBySide(ctx, layout, func(ours, kafka rig) error {
		theirs := kafka.replicatedTurn(bytesPerStream)
		if err := keepBusy(ctx, theirs); err != nil {
			return err
		}
		got, err := interleave(ctx, 1, ours.replicatedTurn(bytesPerStream), theirs)
		if err != nil {
			return err
		}
		lines = []line{
			{figure: "three replicas, acks=all, 16 KiB batches, with a consumer: bytes per CPU-second of all nodes", unit: "MiB", broker: got[0][0], kafka: got[1][0], ofKafka: atLeast(2)},
			{figure: "three replicas, acks=all, 16 KiB batches, with a consumer: bytes per second", unit: "MiB", broker: got[0][1], kafka: got[1][1], ofKafka: atLeast(1)},
		}
		return nil
	})
	return lines, err
}

// replicatedTurn gives MiB per CPU-second and per second. Each turn has a topic of
// its own, and deletes it, so that its writeback does not fall into the next.
func (r rig) replicatedTurn(size int) func(context.Context) ([]float64, error) {
	turns := 0
	return func(ctx context.Context) (figures []float64, err error) {
		turns++
		name, stored := fmt.Sprint("replicated", turns), r.storedBytes()
		err = r.withStreams(ctx, name, nil, newBatch(), func(streams []*stream) error {
			before, err := r.cpuTime()
			if err != nil {
				return err
			}
			took, err := pump(ctx, streams, size)
			if err != nil {
				return err
			}
			after, err := r.cpuTime()
			moved := float64(len(streams)*size) / mib
			figures = []float64{moved / (after - before).Seconds(), moved / took.Seconds()}
			return err
		})
		if err != nil {
			return nil, err
		}
		if _, err := kadm.NewClient(r.admin.Client).DeleteTopic(ctx, name); err != nil {
			return nil, err
		}
		return figures, proc.Await(func() error {
			if r.storedBytes() >= stored+int64(size) {
				return errors.New("the deleted topic's files are still there")
			}
			return nil
		})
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
