package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"highwater/test/proc"
)

const (
	crowdTopics = 10
	// A log is synced a minute after a write. That is the write's cost, so
	// the node counts as idle only once it is over.
	afterWrites = 90 * time.Second
	idleWindow  = 10 * time.Second

	busyTurns     = 8
	busyTurnBytes = 32 * mib
)

// The figures of a crowded node, in order. Only ours has the last three.
const (
	crowdCreated = iota
	crowdRestarted
	crowdIdleCPU
	crowdIdleMemory
	crowdBusyCost
)

// manyPartitions makes the row of one node with that many partitions. If Kafka
// cannot manage them here, the row says so, and keeps our figures.
func manyPartitions(count int) func(context.Context, lab) ([]line, error) {
	return func(ctx context.Context, l lab) ([]line, error) {
		var kafkaErr error
		figures, err := interleave(ctx, 0,
			func(ctx context.Context) ([]float64, error) {
				return contender(l.highwater).crowded(ctx, count, l.restingCosts)
			},
			func(ctx context.Context) (figures []float64, _ error) {
				if kafkaErr == nil {
					figures, kafkaErr = contender(apacheKafka).crowded(ctx, count, nil)
				}
				return figures, ctx.Err()
			})
		if err != nil {
			return nil, err
		}
		ours, kafka, fifth, remark := figures[0], figures[1], atMost(0.2), ""
		if kafkaErr != nil {
			fmt.Fprintf(os.Stderr, "  Kafka failed with %d partitions: %v\n", count, kafkaErr)
			kafka, fifth, remark = make([]sample, len(ours)), target{}, " (Kafka failed)"
		}
		return []line{
			{figure: "all created and writable" + remark, unit: "s", broker: ours[crowdCreated], kafka: kafka[crowdCreated], ofKafka: fifth},
			{figure: "exec after a clean stop to all writable" + remark, unit: "s", broker: ours[crowdRestarted], kafka: kafka[crowdRestarted], ofKafka: fifth},
			{figure: "CPU, idle", unit: "% of a core", broker: ours[crowdIdleCPU], own: atMost(3)},
			{figure: "resident memory, idle", unit: "MiB", broker: ours[crowdIdleMemory], own: atMost(200)},
			{figure: "CPU of a busy partition over the same alone", unit: "×", broker: ours[crowdBusyCost], own: atMost(1.2)},
		}, nil
	}
}

// crowded fills a new node with partitions, takes the further figures
// unless that is nil, and restarts it.
func (c contender) crowded(ctx context.Context, count int, further func(context.Context, rig) ([]float64, error)) ([]float64, error) {
	figures := make([]float64, crowdIdleCPU)
	err := c.withCluster(ctx, proc.Layout{Combined: 1}, nil, func(r rig) error {
		node, written, began := r.Nodes[0], ledger{}, time.Now()
		for i := range crowdTopics {
			if err := written.create(ctx, node, fmt.Sprint("crowd", i), slices.Repeat([][]int32{{node.ID}}, count/crowdTopics)); err != nil {
				return err
			}
		}
		writable, err := written.writeAll(ctx, node)
		if err != nil {
			return err
		}
		figures[crowdCreated] = writable.Sub(began).Seconds()

		if further != nil {
			more, err := further(ctx, r)
			if err != nil {
				return err
			}
			figures = append(figures, more...)
		}

		if err := restartCleanly(node); err != nil {
			return err
		}
		writable, err = written.writeAll(ctx, node)
		figures[crowdRestarted] = writable.Sub(node.Started).Seconds()
		return err
	})
	return figures, err
}

// restingCosts returns the idle node's percent of a core and MiB, and its busyCost.
func (l lab) restingCosts(ctx context.Context, r rig) ([]float64, error) {
	if err := stayIdle(ctx, afterWrites); err != nil {
		return nil, err
	}
	spent, err := r.spentOn(func() error { return stayIdle(ctx, idleWindow) })
	if err != nil {
		return nil, err
	}
	resident, err := r.residentBytes()
	if err != nil {
		return nil, err
	}
	busy, err := l.busyCost(ctx, r)
	return []float64{100 * spent.Seconds() / idleWindow.Seconds(), float64(resident) / mib, busy}, err
}

func (r rig) spentOn(work func() error) (time.Duration, error) {
	before, err := r.cpuTime()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := r.cpuTime()
	return after - before, err
}

func restartCleanly(n *proc.Node) error {
	const jvmStatus = 128 + int(syscall.SIGTERM)
	err := n.TerminateWithin(longPatience)
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != jvmStatus) {
		return fmt.Errorf("stopping node %d: %w", n.ID, err)
	}
	return n.Start()
}

// busyCost gives the same writes, in turns, to one more partition of the crowded
// node and to the only one of another. It returns the median ratio of their CPU times.
func (l lab) busyCost(ctx context.Context, crowded rig) (float64, error) {
	var ratios []float64
	err := contender(l.highwater).withCluster(ctx, proc.Layout{Combined: 1}, nil, func(empty rig) error {
		rigs := [2]rig{crowded, empty}
		var loads [2]*load
		for i, r := range rigs {
			if err := r.admin.CreateTopic(topic, nil, []int32{r.Nodes[0].ID}); err != nil {
				return err
			}
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Nodes[0].ClientAddress)
			if err != nil {
				return err
			}
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			loads[i] = newLoad(conn, 0)
		}
		for turn := range busyTurns {
			var spent [2]time.Duration
			for _, i := range []int{turn % 2, 1 - turn%2} {
				var err error
				if spent[i], err = rigs[i].spentOn(func() error { return loads[i].produce(busyTurnBytes) }); err != nil {
					return err
				}
			}
			ratios = append(ratios, spent[0].Seconds()/spent[1].Seconds())
		}
		return errors.Join(loads[0].fetchAll(), loads[1].fetchAll())
	})
	if err != nil {
		return 0, err
	}
	return median(ratios[1:]), nil // the first turn warms up
}
