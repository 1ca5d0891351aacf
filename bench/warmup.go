package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"highwater/test/proc"
)

const (
	// A JVM is warm once its compilers take less than warmShare of its CPU time
	// for a whole warmWindow. Its cost falls for as long as they work, and their
	// time is far less noisy than that cost.
	warmShare  = 0.05
	warmWindow = 5 * time.Second
)

// warmUpLimit shortens every warm-up of Kafka, for a quick look.
var warmUpLimit = 10 * time.Minute

func warmOneNode(ctx context.Context, kafka rig) error {
	const limit = 60 * time.Second
	return kafka.warm(ctx, limit, producing(newBatch(), bytesPerTurn/batchBytes).turnOn(kafka.host()), smallWrites(smallRequests/4).turnOn(kafka.host()))
}

func warmThreeNodes(ctx context.Context, kafka rig) error {
	const limit = 160 * time.Second // on two cores the compilers are busy for two minutes
	return kafka.withCrowd(ctx, nil, func(c crowd) error {
		return kafka.warm(ctx, limit, c.topRateTurn(2*topRatePeriod), c.latencyTurn(gentleRate, topRatePeriod), kafka.replicatedTurn(4*mib))
	})
}

// warm repeats the turns until Kafka is warm, or the time is up.
func (r rig) warm(ctx context.Context, limit time.Duration, turns ...turn) error {
	began := time.Now()
	share, err := repeatUntilWarm(min(limit, warmUpLimit), func() (float64, error) {
		return r.compilersShare(func() error {
			for opened := time.Now(); time.Since(opened) < warmWindow; {
				if err := takeEach(ctx, turns); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil {
		return fmt.Errorf("warming Kafka up: %w", err)
	}
	fmt.Fprintf(os.Stderr, "  after %.0f s of warm-up Kafka's compilers take %.0f%% of its CPU\n", time.Since(began).Seconds(), 100*share)
	return nil
}

// warmUp warms Kafka with a row's turn. Each of the others then has one turn,
// for the first use of the page cache's memory.
func (p *pair) warmUp(ctx context.Context, kafka turn, others ...turn) error {
	if standIn != "" {
		return takeEach(ctx, append(others, kafka))
	}
	if err := p.kafka.warm(ctx, p.setting.rowWarmUp, kafka); err != nil {
		return err
	}
	return takeEach(ctx, others)
}

func takeEach(ctx context.Context, turns []turn) error {
	for _, t := range turns {
		if _, err := t(ctx); err != nil {
			return err
		}
	}
	return nil
}

// repeatUntilWarm returns the compilers' share of the last window.
func repeatUntilWarm(limit time.Duration, window func() (share float64, err error)) (float64, error) {
	for began := time.Now(); ; {
		if share, err := window(); err != nil || share < warmShare || time.Since(began) >= limit {
			return share, err
		}
	}
}

// compilersShare returns the part of the nodes' CPU time during work that their compilers took.
func (r rig) compilersShare(work func() error) (float64, error) {
	before, err := total(r.Nodes, (*proc.Process).CompilerTime)
	if err != nil {
		return 0, err
	}
	served, err := r.spentOn(work)
	if err != nil {
		return 0, err
	}
	after, err := total(r.Nodes, (*proc.Process).CompilerTime)
	return (after - before).Seconds() / (after - before + served).Seconds(), err
}

// servingTime is a process's CPU time without its compilers', which a broker
// that has run for days no longer pays.
func servingTime(p *proc.Process) (time.Duration, error) {
	compiling, err := p.CompilerTime()
	if err != nil {
		return 0, err
	}
	all, err := p.CPUTime()
	return all - compiling, err
}
