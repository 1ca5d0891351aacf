package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"highwater/test/cluster"
	"highwater/test/workload"
)

// secondDir is the other log directory of brokers that have two.
const secondDir = "/more"

// plan is what a seed decides before anything runs.
type plan struct {
	brokers, controllers []int32
	dirs                 []string
	replicas, minISR     int
	flush                bool // flush.messages=1
	reckless             bool // faults may exceed what the settings promise to survive

	maxLag, latency time.Duration
	tuning          []string // settings that no fault depends on
	moves           []move   // the kinds of fault that this seed uses
}

func newPlan(seed uint64, random *rand.Rand) plan {
	p := plan{
		brokers: ids(1, pick(random, 1, 3, 3, 3, 3, 3, 3, 3, 5, 5)), dirs: []string{cluster.DataDir},
		flush: random.IntN(3) == 0, reckless: random.IntN(8) == 0,
		maxLag:  pick(random, 600*time.Millisecond, time.Second, 2*time.Second, 5*time.Second),
		latency: pick(random, 200*time.Microsecond, time.Millisecond, 4*time.Millisecond),
	}
	p.controllers = pick(random, p.brokers, p.brokers[:min(3, len(p.brokers))], ids(7, 1), ids(7, 3))
	p.replicas = min(3, len(p.brokers))
	p.minISR = min(2, p.replicas)
	if random.IntN(4) == 0 {
		p.dirs = append(p.dirs, secondDir)
	}
	p.tuning = workload.BrokerSettings(seed)
	setting := func(name string, values ...any) {
		p.tuning = append(p.tuning, fmt.Sprint(name, "=", pick(random, values...)))
	}
	setting("log.roll.ms", 500, 3000, 600_000)
	setting("log.index.interval.bytes", 64, 64, 4096)
	setting("log.index.size.max.bytes", 48, 120, 10<<20) // A full index makes a small segment.
	setting("log.flush.offset.checkpoint.interval.ms", 1000, 60_000)
	setting("replica.high.watermark.checkpoint.interval.ms", 500, 5000)
	setting("replica.fetch.max.bytes", 512, 1<<20)
	setting("replica.fetch.backoff.ms", 100, 1000)
	setting("highwater.log.dir.hang.timeout.ms", 1000, 1000, 30_000)
	setting("num.replica.fetchers", 1, 1, 2)
	setting("leader.imbalance.check.interval.seconds", 3, 300)
	setting("highwater.metadata.snapshot.entries", 20, 10_000)
	p.chooseMoves(random)
	return p
}

// chooseMoves leaves most kinds out, because faults hide each other: a cluster
// that is always being killed never gets far into a slow partition.
func (p *plan) chooseMoves(random *rand.Rand) {
	for len(p.moves) < 2 {
		p.moves = slices.DeleteFunc(slices.Clone(moves), func(m move) bool {
			return random.IntN(100) >= m.percent || m.suits != nil && !m.suits(*p)
		})
	}
}

func (p plan) shape() cluster.Shape {
	settings := []string{
		"log.dirs=" + strings.Join(p.dirs, ","),
		fmt.Sprint("min.insync.replicas=", p.minISR),
		fmt.Sprint("transaction.state.log.min.isr=", p.minISR),
		fmt.Sprint("default.replication.factor=", p.replicas),
		fmt.Sprint("offsets.topic.replication.factor=", p.replicas),
		fmt.Sprint("transaction.state.log.replication.factor=", p.replicas),
		fmt.Sprint("highwater.log.dir.reserve.bytes=", reserveBytes),
		fmt.Sprint("replica.lag.time.max.ms=", p.maxLag.Milliseconds()),
		fmt.Sprint("replica.fetch.wait.max.ms=", min(p.maxLag.Milliseconds()/2, 500)),
	}
	flushEvery := math.MaxInt64
	if p.flush {
		flushEvery = 1
	}
	settings = append(settings, fmt.Sprint("log.flush.interval.messages=", flushEvery))
	return cluster.Shape{Brokers: p.brokers, Controllers: p.controllers, Settings: slices.Concat(p.tuning, settings)}
}

func (p plan) String() string {
	var names []string
	for _, m := range p.moves {
		names = append(names, m.name)
	}
	return fmt.Sprintf("brokers %v, controllers %v, latency %v, beyond the promises: %v\nsettings: %s\nfaults: %s",
		p.brokers, p.controllers, p.latency, p.reckless, strings.Join(p.shape().Settings, " "), strings.Join(names, ", "))
}

func ids(first int32, count int) (list []int32) {
	for i := range count {
		list = append(list, first+int32(i))
	}
	return list
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func shuffled[T any](random *rand.Rand, list []T) []T {
	list = slices.Clone(list)
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}
