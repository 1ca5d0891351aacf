package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"highwater/test/proc"
)

const crowdedTopics = 10

// The figures of a crowded node, in order. Only ours has the last two.
const (
	crowdedCreated = iota
	crowdedRestarted
	crowdedIdleMemory
	crowdedBusyCost
)

// manyPartitions makes the row of one node with that many partitions. If Kafka
// cannot manage them here, the row says so, and keeps our figures.
func manyPartitions(count int) func(context.Context, lab) ([]line, error) {
	return func(ctx context.Context, l lab) ([]line, error) {
		var idleCPU sample // of the first round alone, since it takes so long
		var kafkaErr error
		figures, err := interleave(ctx, 0,
			func(ctx context.Context) (figures []float64, err error) {
				err = contender(l.highwater).withCluster(ctx, proc.Layout{Combined: 1}, nil, func(r rig) error {
					if figures, err = r.crowded(ctx, count, l.restingCosts); err != nil || idleCPU != nil {
						return err
					}
					percent, err := r.idlePercent(ctx)
					idleCPU = sample{percent}
					return err
				})
				return figures, err
			},
			firstTurns(slowRounds, func(ctx context.Context) (figures []float64, _ error) {
				if kafkaErr == nil {
					kafkaErr = contender(apacheKafka).withCluster(ctx, proc.Layout{Combined: 1}, nil, func(r rig) (err error) {
						figures, err = r.crowded(ctx, count, nil)
						return err
					})
				}
				return figures, ctx.Err()
			}))
		if err != nil {
			return nil, err
		}
		ours, kafka, fifth, remark := figures[0], figures[1], atMost(0.2), slowRemark()
		if kafkaErr != nil {
			fmt.Fprintf(os.Stderr, "  Kafka failed with %d partitions: %v\n", count, kafkaErr)
			kafka, fifth, remark = make([]sample, len(ours)), target{}, " (Kafka failed)"
		}
		return []line{
			{figure: "all created and writable" + remark, label: fmt.Sprintf("time to create %d", count), unit: "s", broker: ours[crowdedCreated], kafka: kafka[crowdedCreated], ofKafka: fifth},
			{figure: "exec after a clean stop to all writable" + remark, label: "time to restart with them", unit: "s", broker: ours[crowdedRestarted], kafka: kafka[crowdedRestarted], ofKafka: fifth},
			{figure: "CPU, idle (one run)", unit: "% of a core", broker: idleCPU, own: atMost(3)},
			{figure: "resident memory, idle", unit: "MiB", broker: ours[crowdedIdleMemory], own: atMost(200)},
			{figure: "CPU of a busy partition over the same alone", unit: "×", broker: ours[crowdedBusyCost], own: atMost(1.2)},
		}, nil
	}
}

// crowded fills the rig's new node with partitions, takes the further figures
// unless that is nil, and restarts it.
func (r rig) crowded(ctx context.Context, count int, further func(context.Context, rig) ([]float64, error)) ([]float64, error) {
	syscall.Sync() // what the turn before left unwritten is no cost of this one
	figures := make([]float64, crowdedIdleMemory)
	node, written, began := r.Nodes[0], ledger{}, time.Now()
	for i := range crowdedTopics {
		if err := written.create(ctx, node, fmt.Sprint("crowd", i), slices.Repeat([][]int32{{node.ID}}, count/crowdedTopics)); err != nil {
			return nil, err
		}
	}
	writable, err := written.writeAll(ctx, node)
	if err != nil {
		return nil, err
	}
	figures[crowdedCreated] = writable.Sub(began).Seconds()

	if further != nil {
		more, err := further(ctx, r)
		if err != nil {
			return nil, err
		}
		figures = append(figures, more...)
	}

	if err := restartCleanly(node); err != nil {
		return nil, err
	}
	writable, err = written.writeAll(ctx, node)
	figures[crowdedRestarted] = writable.Sub(node.Started).Seconds()
	return figures, err
}

func restartCleanly(n *proc.Node) error {
	const jvmStatus = 128 + int(syscall.SIGTERM)
	syscall.Sync() // at once for all files, which shortens a stop that is not timed
	err := n.TerminateWithin(longPatience)
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != jvmStatus) {
		return fmt.Errorf("stopping node %d: %w", n.ID, err)
	}
	return n.Start()
}
