package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// rounds is how often each figure is measured. If it is odd, the median is one of them.
var rounds = 7

// slowRounds bounds Kafka's rounds in the rows where one takes it minutes.
var slowRounds = 5

func slowRemark() string {
	if slowRounds >= rounds {
		return ""
	}
	return fmt.Sprintf(" (Kafka in %d of the rounds)", slowRounds)
}

// firstTurns sits out every round after the first count.
func firstTurns(count int, t turn) turn {
	return func(ctx context.Context) ([]float64, error) {
		if count--; count < 0 {
			return nil, nil
		}
		return t(ctx)
	}
}

// sample is one figure, as each round measured it.
type sample []float64

func median[N cmp.Ordered](figures []N) N {
	return slices.Sorted(slices.Values(figures))[len(figures)/2]
}

// turn measures some figures once.
type turn = func(context.Context) ([]float64, error)

// interleave gives each turn the same rounds, in rotating order, so that a
// machine's changing mood touches all alike. The warm-ups are not counted: a JIT
// needs them, and on a virtual machine the first use of page-cache memory costs
// several times as much. The result is indexed by turn, then by figure.
func interleave(ctx context.Context, warmUps int, turns ...turn) ([][]sample, error) {
	samples := make([][]sample, len(turns))
	for round := range warmUps + rounds {
		for place := range turns {
			whose := (round + place) % len(turns)
			figures, err := turns[whose](ctx)
			if err != nil {
				return nil, err
			}
			if round < warmUps {
				continue
			}
			if samples[whose] == nil {
				samples[whose] = make([]sample, len(figures))
			}
			for i, figure := range figures {
				samples[whose][i] = append(samples[whose][i], figure)
			}
		}
	}
	return samples, nil
}

// trial takes one figure from a server that has just been started on an empty
// directory.
type trial func(context.Context, *server) (float64, error)

// afresh makes a turn of a trial, with a new server each time.
func afresh(t trial, start starter) func(context.Context) ([]float64, error) {
	return func(ctx context.Context) ([]float64, error) {
		figure, err := runTrial(ctx, t, start)
		return []float64{figure}, err
	}
}

// alone measures the median of a trial that only the broker undergoes.
func alone(t trial) func(context.Context, lab) (float64, error) {
	return func(ctx context.Context, l lab) (float64, error) {
		samples, err := interleave(ctx, 1, afresh(t, l.startBroker))
		if err != nil {
			return 0, err
		}
		return median(samples[0][0]), nil
	}
}

// onOneBroker measures a trial that has rounds of its own.
func onOneBroker(t trial) func(context.Context, lab) (float64, error) {
	return func(ctx context.Context, l lab) (float64, error) { return runTrial(ctx, t, l.startBroker) }
}
