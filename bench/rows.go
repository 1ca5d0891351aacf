package main

import (
	"context"
	"fmt"
	"slices"
)

// row is one experiment.
type row struct {
	name    string // on the command line
	about   string
	setting *setting // of the pair that it needs, if any
	measure func(context.Context, lab) ([]line, error)
}

// single makes a row of one figure that has nothing beside it.
func single(name, figure, unit string, own target, measure func(context.Context, lab) (float64, error)) row {
	return row{name: name, about: figure, measure: func(ctx context.Context, l lab) ([]line, error) {
		value, err := measure(ctx, l)
		return []line{{figure: figure, unit: unit, broker: sample{value}, own: own}}, err
	}}
}

var rows = []row{
	beside(oneNode, "produce", "one node, 16 KiB batches, five in flight: CPU per GiB, and resident memory", produceRow),
	beside(oneNode, "bigproduce", "one node, 1 MiB batches, five in flight: CPU per GiB", bigProduceRow),
	beside(oneNode, "fetch", "one node, 1 MiB fetches from the page cache: CPU per GiB", fetchRow),
	beside(oneNode, "codecs", "one node, lz4 and zstd batches of JSON events: CPU per record", codecsRow),
	beside(oneNode, "small", "one node, one 100-byte record per request, 64 connections: requests per CPU-second", smallRow),
	beside(oneNode, "tools", "one node under Kafka's ProducerPerformance and ConsumerPerformance: CPU per GiB", toolsRow),
	beside(overTLS, "tlsproduce", "one node, 16 KiB batches over TLS 1.3, five in flight: CPU per GiB", tlsProduceRow),
	beside(overTLS, "tlsfetch", "one node, 1 MiB fetches over TLS 1.3: CPU per GiB", tlsFetchRow),
	beside(threeNodes, "replicated", "three replicas, acks=all, 16 KiB batches, with a consumer: bytes per CPU-second and per second", replicatedCost),
	beside(threeNodes, "durable", "three replicas, flush.messages=1, 64 producers of 1 KiB records: records per second", durableRate),
	beside(threeNodes, "latency", "three replicas, producer to consumer, at 1,000 records a second and at half of Kafka's top rate", endToEndLatency),
	single("txn", "server CPU of transactions of 1,000 records of 1 KiB over that of idempotent writes (16 records a batch)", "×", atMost(1.3), alone(transactionCost)),
	single("committed", "server CPU of read_committed fetches over plain ones (10,000 aborted transactions of 16 KiB)", "×", atMost(1.2), onOneBroker(isolationCost)),
	single("acls", "server CPU of 100-byte produce requests under 10,000 ACLs over that with no authorizer", "×", atMost(1.05), aclCost),
	{name: "start", about: "a node on an empty directory: its first write, and its memory when idle", measure: coldStart},
	{name: "partitions", about: "10,000 partitions on one node", measure: manyPartitions(10_000)},
	{name: "bigkill", about: "kill -9 of a node that leads 1,000 of 3,000 partitions of three replicas", measure: bigKill(1000)},
	{name: "connections", about: "idle connections that have each produced a batch", measure: idleConnections(1000, 10_000)},
	single("compact", "time to compact 10 million keys over that for 1 million (medians of three)", "×", atMost(12), compactionScaling),
	single("passes", "peak resident memory, compacting 10 million keys with the default buffer (one run)", "MiB", atMost(defaultBuffer/mib+64), compactionMemory),
	single("classic", "500 classic members settle on 5,000 partitions (one run)", "s", atMost(30), onLargeGroup(settleClassic)),
	single("consumer", "500 KIP-848 members settle on 5,000 partitions (one run)", "s", atMost(30), onLargeGroup(settleConsumers)),
	single("newcomer", "partitions that one more KIP-848 member moves (one run)", "partitions", atMost(10), onLargeGroup(movedForNewcomer)),
	single("load", "time to load 1 million offsets after a failover over that for 100,000", "×", atMost(12), loadGrowth),
	single("plan", "time to plan a rebalance of 10,000 partitions over that for 1,000", "×", atMost(15), planGrowth),
	single("writequota", "bytes produced over producer_byte_rate (16 KiB batches, 30 s, one run)", "×", within(15, 1), shareOfQuota(&quotaShares.produced)),
	single("readquota", "bytes fetched over consumer_byte_rate (1 MiB fetches, 30 s, one run)", "×", within(15, 1), shareOfQuota(&quotaShares.fetched)),
	single("leader", "bytes copied under the leader's throttle over its setting (30 s, one run)", "×", within(15, 1), shareOfRate(leaderSide)),
	single("follower", "bytes copied under the follower's throttle over its setting (30 s, one run)", "×", within(15, 1), shareOfRate(followerSide)),
	single("move", "bytes moved between disks over the throttle's setting (30 s, one run)", "×", within(15, 1), shareOfRate(betweenDisks)),
	single("recovery", "time to serve again after kill -9 with a log of 10 GiB over that with 1 GiB (the same unsynced 32 MiB)", "×", atMost(2), recoveryGrowth(gib, 10*gib, 32*mib)),
	failover("kill", "kill -9 of a leader to the next acknowledged write (11 trials)", killed, atMost(0.1), true),
	failover("proxy", "the same behind a proxy that goes on accepting (11 trials)", killedBehindProxy, atMost(0.2), false),
	failover("sigstop", "SIGSTOP of a leader to the next acknowledged write (11 trials)", paused, atMost(0.5), false),
	failover("sigterm", "SIGTERM of a leader to the next acknowledged write (11 trials)", terminated, atMost(1), false),
	single("steady", "fencings and elections in ten minutes at full load (one run)", "times", atMost(0), falseAlarms(steadyPeriod)),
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
