package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/rebalance"
)

// planGrowth lets the two sizes take turns, each round on new clusters. A
// turn plans the same number of partitions at either size: one small plan alone
// fits in memory that is warm already, and ends before any garbage is collected.
func planGrowth(context.Context, lab) (float64, error) {
	const few, many, perTurn = 1_000, 10_000, 200_000
	times := map[int][]time.Duration{}
	for round := range uint64(rounds) {
		for _, partitions := range []int{few, many} {
			cluster := grownCluster(partitions, round)
			runtime.GC()
			start := time.Now()
			plans := perTurn / partitions
			for range plans {
				if _, err := rebalance.NewPlan(cluster, rebalance.Goal{}); err != nil {
					return 0, err
				}
			}
			times[partitions] = append(times[partitions], time.Since(start)/time.Duration(plans))
		}
	}
	fmt.Fprintf(os.Stderr, "planned %d partitions in %v, and %d in %v\n", few, median(times[few]), many, median(times[many]))
	return float64(median(times[many])) / float64(median(times[few])), nil
}

// grownCluster has twelve brokers in three racks. Three are new, and the others
// hold three replicas of each partition, placed with no regard for racks or sizes.
func grownCluster(partitions int, seed uint64) (c rebalance.Cluster) {
	random := rand.New(rand.NewPCG(seed, 0))
	for id := range int32(12) {
		c.Brokers = append(c.Brokers, rebalance.Broker{ID: id, Rack: fmt.Sprint(id % 3)})
	}
	for i := range int32(partitions) {
		p := rebalance.Partition{Name: kafka.TopicPartition{Topic: "bench", Partition: i}, Bytes: int64(random.ExpFloat64() * (1 << 30))}
		for _, id := range random.Perm(9)[:3] {
			p.Replicas = append(p.Replicas, int32(id))
		}
		c.Partitions = append(c.Partitions, p)
	}
	return c
}
