package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"highwater/test/proc"
)

const (
	// idleWindow holds a whole period of the checkpoints, and two of the scrubber.
	// Retention is made to run once in it too, five times as often as by default.
	idleWindow = time.Minute

	busyTurns     = 8
	busyTurnBytes = 32 * mib
)

// restingCosts returns the node's MiB once it is left alone, and its busyCost.
func (l lab) restingCosts(ctx context.Context, r rig) ([]float64, error) {
	resident, err := r.settledBytes(ctx)
	if err != nil {
		return nil, err
	}
	busy, err := l.busyCost(ctx, r)
	return []float64{resident / mib, busy}, err
}

// idlePercent returns the share of a core that our node's periodic work takes.
// A restart first ends the syncs that its writes still owe.
func (r rig) idlePercent(ctx context.Context) (float64, error) {
	node := r.Nodes[0]
	node.Settings["log.retention.check.interval.ms"] = fmt.Sprint(idleWindow.Milliseconds())
	if err := restartCleanly(node); err != nil {
		return 0, err
	}
	if err := node.AwaitReady(); err != nil {
		return 0, err
	}
	if err := awaitScrubbed(ctx, node); err != nil {
		return 0, err
	}
	spent, err := r.spentOn(func() error { return stayIdle(ctx, idleWindow) })
	return 100 * spent.Seconds() / idleWindow.Seconds(), err
}

// awaitScrubbed waits out the check of all segments that follows a start, and recurs only weekly.
func awaitScrubbed(ctx context.Context, n *proc.Node) error {
	ctx, cancel := context.WithTimeout(ctx, turnPatience)
	defer cancel()
	for {
		if err := stayIdle(ctx, time.Second); err != nil {
			return fmt.Errorf("waiting for the scrubber: %w", err)
		}
		checked, err := n.Metric("highwater_scrub_segments_total")
		if err != nil {
			return err
		}
		if pending, err := n.Metric("highwater_scrub_pending_bytes"); err != nil || checked > 0 && pending == 0 {
			return err
		}
	}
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
