package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/test/proc"
)

// bigKillWarmUp is how long all partitions take writes before the kill.
const bigKillWarmUp = 10 * time.Second

// bigKill makes the row in which each of three nodes leads that many partitions, and one dies.
func bigKill(led int) func(context.Context, lab) ([]line, error) {
	return func(ctx context.Context, l lab) ([]line, error) {
		figures, err := interleave(ctx, 0, contender(l.highwater).bigKills(led), firstTurns(slowRounds, contender(apacheKafka).bigKills(led)))
		if err != nil {
			return nil, err
		}
		return []line{{figure: "kill -9 to all writable" + slowRemark(), label: "time from kill -9 to all writable", unit: "s", broker: figures[0][0], kafka: figures[1][0], ofKafka: atMost(0.2)}}, nil
	}
}

// bigKills returns a turn that takes a new cluster each time: one that stayed up
// would spend CPU on its partitions during the other broker's turn. In every
// third turn, from the first, the victim is the controller too.
func (c contender) bigKills(led int) func(context.Context) ([]float64, error) {
	turn := 0
	return func(ctx context.Context) ([]float64, error) {
		var outage time.Duration
		err := c.withCluster(ctx, proc.Layout{Combined: 3}, nil, func(r rig) error {
			written, err := r.spreadPartitions(ctx, led)
			if err != nil {
				return err
			}
			controller, _, err := r.quorum(ctx)
			if err != nil {
				return err
			}
			victim := r.Nodes[(int(controller)-1+turn)%len(r.Nodes)]
			if err := stayIdle(ctx, rand.N(faultJitter)); err != nil {
				return err
			}
			struck := time.Now()
			victim.Kill()
			// The partitions that the victim followed count too: acks=all waits for it.
			writable, err := written.writeAll(ctx, r.allBut(victim)...)
			outage = writable.Sub(struck)
			return err
		})
		turn++
		return []float64{outage.Seconds()}, err
	}
}

// spreadPartitions gives each node that many partitions to lead, with a replica
// on every node, and writes to them until the brokers are warm.
func (r rig) spreadPartitions(ctx context.Context, led int) (ledger, error) {
	shares, all := map[*proc.Node]ledger{}, ledger{}
	for _, n := range r.Nodes {
		others, replicas := r.allBut(n), make([][]int32, led)
		for i := range replicas {
			replicas[i] = []int32{n.ID, others[i%2].ID, others[1-i%2].ID}
		}
		shares[n] = ledger{}
		if err := shares[n].create(ctx, n, fmt.Sprint("led-by-", n.ID), replicas); err != nil {
			return nil, err
		}
		maps.Copy(all, shares[n])
	}
	if err := r.awaitPreferredLeaders(ctx, all); err != nil {
		return nil, err
	}
	// Only its own node is offered a share, which shows that the node leads it.
	writeShares := func() error {
		for n, share := range shares {
			if _, err := share.writeAll(ctx, n); err != nil {
				return err
			}
			maps.Copy(all, share)
		}
		return nil
	}
	var err error
	for began := time.Now(); err == nil && time.Since(began) < bigKillWarmUp; {
		err = writeShares()
	}
	if err != nil {
		return nil, err
	}
	return all, r.awaitWhole(ctx)
}

// awaitPreferredLeaders waits for the partitions' creation. A node that missed
// its heartbeats over that work has lost its leaderships, and gets them back.
func (r rig) awaitPreferredLeaders(ctx context.Context, all ledger) error {
	if _, err := all.writeAll(ctx, r.Nodes...); err != nil {
		return err
	}
	if err := r.awaitWhole(ctx); err != nil {
		return err
	}
	// Most partitions answer that they need no election.
	_, err := kadm.NewClient(r.admin.Client).ElectLeaders(ctx, kadm.ElectPreferredReplica, nil)
	syscall.Sync() // so that no failover waits behind the creation's writeback
	return err
}
