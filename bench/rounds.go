package main

import (
	"context"
	"slices"
)

// rounds is odd, so that the median is a figure that was measured.
const rounds = 7

// trial takes one figure from a server that has just been started on an empty
// directory.
type trial func(context.Context, *server) (float64, error)

// alone makes a row of a trial that only the broker undergoes.
func alone(t trial) func(context.Context, lab) (result, error) {
	return func(ctx context.Context, l lab) (result, error) {
		figures, err := medians(ctx, t, l.startBroker)
		return result{broker: figures[0]}, err
	}
}

// onOneBroker makes a row of a trial that has rounds of its own.
func onOneBroker(t trial) func(context.Context, lab) (result, error) {
	return func(ctx context.Context, l lab) (result, error) {
		figure, err := runTrial(ctx, t, l.startBroker)
		return result{broker: figure}, err
	}
}

// besideBareLoop makes a row of a trial that both servers undergo.
func besideBareLoop(t trial) func(context.Context, lab) (result, error) {
	return func(ctx context.Context, l lab) (result, error) {
		figures, err := medians(ctx, t, l.startBroker, startBareLoop)
		return result{broker: figures[0], bare: figures[1]}, err
	}
}

// medians lets the servers take turns, so that a machine's changing mood
// touches all alike. An extra first round is not counted: on a virtual machine
// the first use of page-cache memory costs several times as much.
func medians(ctx context.Context, t trial, servers ...starter) ([]float64, error) {
	figures, middle := make([][]float64, len(servers)), make([]float64, len(servers))
	for round := range 1 + rounds {
		for turn := range servers {
			i := (round + turn) % len(servers)
			figure, err := runTrial(ctx, t, servers[i])
			if err != nil {
				return middle, err
			}
			figures[i] = append(figures[i], figure)
		}
	}
	for i, all := range figures {
		middle[i] = median(all[1:])
	}
	return middle, nil
}

func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }
