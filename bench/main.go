// Command bench measures the broker against its targets.
//
//	go run ./bench [row...]
//
// CPU figures stand beside those of a bare loop that does only the unavoidable
// work, in the same run, so their ratio says more about the broker than about
// the machine. Failovers stand beside Apache Kafka's, which needs Java and Maven.
// Files go to the temporary directory, at most 12 GiB at a time, and are
// removed. It needs Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"highwater/test/proc"
)

// row is one line of the report.
type row struct {
	name   string // on the command line
	figure string
	unit   string
	// target holds the values that pass: as a ratio to the bare loop or to
	// Kafka if the row has either, and else in the row's unit.
	target  target
	measure func(context.Context, lab) (result, error)
}

type result struct {
	broker float64
	// At most one of these is not zero.
	bare, kafka float64
}

var rows = []row{
	{"produce", "server CPU per GiB produced (16 KiB batches of 16 records, five in flight)", "s", atMost(1.5), besideBareLoop(produceCost)},
	{"fetch", "server CPU per GiB fetched (1 MiB fetches)", "s", atMost(1.5), besideBareLoop(fetchCost)},
	{"txn", "server CPU of transactions of 1,000 records of 1 KiB over that of idempotent writes (16 records a batch)", "×", atMost(1.3), alone(transactionCost)},
	{"committed", "server CPU of read_committed fetches over plain ones (10,000 aborted transactions of 16 KiB)", "×", atMost(1.2), onOneBroker(isolationCost)},
	{"start", "exec on an empty directory to the first acknowledged write", "ms", atMost(100), alone(timeToFirstWrite)},
	{"memory", "resident memory, idle", "MiB", atMost(30), alone(idleMemory)},
	{"compact", "time to compact 10 million keys over that for 1 million (medians of three)", "×", atMost(12), compactionScaling},
	{"passes", "peak resident memory, compacting 10 million keys with the default buffer (one run)", "MiB", atMost(defaultBuffer/mib + 64), compactionMemory},
	{"classic", "500 classic members settle on 5,000 partitions (one run)", "s", atMost(30), onLargeGroup(settleClassic)},
	{"consumer", "500 KIP-848 members settle on 5,000 partitions (one run)", "s", atMost(30), onLargeGroup(settleConsumers)},
	{"newcomer", "partitions that one more KIP-848 member moves (one run)", "partitions", atMost(10), onLargeGroup(movedForNewcomer)},
	{"load", "time to load 1 million offsets after a failover over that for 100,000", "×", atMost(12), loadGrowth},
	{"plan", "time to plan a rebalance of 10,000 partitions over that for 1,000", "×", atMost(15), planGrowth},
	{"writequota", "bytes produced over producer_byte_rate (16 KiB batches, 30 s, one run)", "×", within(15, 1), shareOfQuota(&quotaShares.produced)},
	{"readquota", "bytes fetched over consumer_byte_rate (1 MiB fetches, 30 s, one run)", "×", within(15, 1), shareOfQuota(&quotaShares.fetched)},
	{"leader", "bytes copied under the leader's throttle over its setting (30 s, one run)", "×", within(15, 1), shareOfRate(leaderSide)},
	{"follower", "bytes copied under the follower's throttle over its setting (30 s, one run)", "×", within(15, 1), shareOfRate(followerSide)},
	{"move", "bytes moved between disks over the throttle's setting (30 s, one run)", "×", within(15, 1), shareOfRate(betweenDisks)},
	{"recovery", "time to serve again after kill -9 with a log of 10 GiB over that with 1 GiB (the same unsynced 32 MiB)", "×", atMost(2), recoveryGrowth(gib, 10*gib, 32*mib)},
	{"kill", "kill -9 of a leader to the next acknowledged write: our worst of 11, Kafka's median", "ms", atMost(0.1), failover(killed, worst)},
	{"proxy", "the same behind a proxy that goes on accepting: medians of 11", "ms", atMost(0.2), failover(killedBehindProxy, median)},
	{"sigstop", "SIGSTOP of a leader to the next acknowledged write: medians of 11", "ms", atMost(0.5), failover(paused, median)},
	{"sigterm", "SIGTERM of a leader to the next acknowledged write: medians of 11", "ms", atMost(1), failover(terminated, median)},
	{"steady", "fencings and elections in ten minutes at full load (one run)", "times", atMost(0), falseAlarms(steadyPeriod)},
}

func main() {
	var err error
	if path := os.Getenv(bareVariable); path != "" {
		err = runBareLoop(path)
	} else {
		flag.Usage = usage
		flag.Parse()
		err = run(flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: go run ./bench [row...]\n\nRows, all by default:")
	for _, r := range rows {
		fmt.Fprintf(os.Stderr, "  %-10s %s\n", r.name, r.figure)
	}
}

func run(names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	binary, remove, err := proc.Build()
	if err != nil {
		return err
	}
	defer remove()

	table := newTable(os.Stdout)
	defer table.flush() // a failure does not lose the rows before it
	for _, r := range chosen {
		fmt.Fprintf(os.Stderr, "measuring %s\n", r.name)
		measured, err := r.measure(ctx, lab{binary})
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		table.add(r, measured)
	}
	return nil
}

func choose(names []string) ([]row, error) {
	if len(names) == 0 {
		return rows, nil
	}
	var known []string
	for _, r := range rows {
		known = append(known, r.name)
	}
	var chosen []row
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no row is named %q; there are %v", name, known)
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}
