package rebalance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/test/property"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// anyCluster has brokers whose ids are their indexes.
func anyCluster(t *rapid.T, racks int, faults bool) (c Cluster) {
	var ids []int32
	for id := range rapid.Int32Range(1, 8).Draw(t, "brokers") {
		ids = append(ids, id)
		c.Brokers = append(c.Brokers, Broker{id, fmt.Sprint(rapid.IntRange(1, racks).Draw(t, "rack")), faults && rapid.IntRange(0, 5).Draw(t, "down") == 5})
	}
	used := ids[:rapid.IntRange(1, len(ids)).Draw(t, "used")]
	for range rapid.IntRange(0, 60).Draw(t, "partitions") {
		c.add(rapid.Int64Range(0, 1000).Draw(t, "MiB")<<20, rapid.Permutation(used).Draw(t, "replicas")[:rapid.IntRange(1, min(len(used), 4)).Draw(t, "factor")]...)
		c.Partitions[len(c.Partitions)-1].Leaderless = faults && rapid.IntRange(0, 99).Draw(t, "leaderless") == 50
	}
	return c
}

func brokers(n int32) (c Cluster) {
	for id := range n {
		c.Brokers = append(c.Brokers, Broker{ID: id})
	}
	return c
}

func (c *Cluster) add(bytes int64, replicas ...int32) {
	c.Partitions = append(c.Partitions, Partition{Name: kafka.TopicPartition{Topic: "t", Partition: int32(len(c.Partitions))}, Replicas: replicas, Bytes: bytes})
}

// carryOut returns a plan and its outcome, on which a second plan must be empty.
func carryOut(t rapid.TB, c Cluster, goal Goal) (Plan, Cluster) {
	t.Helper()
	plan, err := NewPlan(c, goal)
	if err != nil {
		t.Fatal(err)
	}
	c.Partitions = slices.Clone(c.Partitions)
	for _, m := range plan.Moves {
		p := &c.Partitions[m.Name.Partition]
		if len(slices.Compact(slices.Sorted(slices.Values(m.To)))) != max(len(p.Replicas), goal.Factor) || len(m.To) > max(len(p.Replicas), goal.Factor) ||
			p.Leaderless || slices.ContainsFunc(m.Added(), func(id int32) bool { return c.Brokers[id].Down }) {
			t.Fatalf("%+v is no move for %+v", m, *p)
		}
		p.Replicas = m.To
	}
	if again, err := NewPlan(c, goal); err != nil || len(again.Moves) > 0 || !slices.Equal(again.Before, plan.After) {
		t.Fatalf("after %+v, planning again gave %+v, %v", plan, again, err)
	}
	return plan, c
}

func copies(plan Plan) (n int) {
	for _, m := range plan.Moves {
		n += len(m.Added())
	}
	return n
}

func TestAPlanIsFinalAndLeavesDownBrokersAlone(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		c := anyCluster(t, 3, true)
		up := slices.DeleteFunc(slices.Clone(c.Brokers), func(b Broker) bool { return b.Down })
		goal := Goal{Factor: rapid.IntRange(0, len(up)).Draw(t, "goal")}
		plan, after := carryOut(t, c, goal)
		for i, b := range c.Brokers {
			if b.Down && plan.Before[i] != plan.After[i] {
				t.Fatalf("broker %d is down, and went from %v to %v", i, plan.Before[i], plan.After[i])
			}
		}
		for _, p := range after.Partitions {
			if !p.Leaderless && len(p.Replicas) < goal.Factor {
				t.Fatalf("%+v has too few replicas", p)
			}
		}
	})
}

func TestPartitionsSpanAllTheRacksTheyCanAndEachRackIsEven(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		plan, c := carryOut(t, anyCluster(t, rapid.IntRange(1, 4).Draw(t, "racks"), false), Goal{})
		all := map[string]bool{}
		for i, a := range c.Brokers {
			all[a.Rack] = true
			for j, b := range c.Brokers {
				if a.Rack == b.Rack && plan.After[i].Replicas > plan.After[j].Replicas+1 {
					t.Fatalf("brokers %d and %d share a rack, and have %v", i, j, plan.After)
				}
			}
		}
		for _, p := range c.Partitions {
			spanned := map[string]bool{}
			for _, id := range p.Replicas {
				spanned[c.Brokers[id].Rack] = true
				if plan.After[p.Replicas[0]].Leaders > plan.After[id].Leaders+1 {
					t.Fatalf("broker %d should lead %+v, given %v", id, p, plan.After)
				}
			}
			if len(spanned) != min(len(all), len(p.Replicas)) {
				t.Fatalf("%+v spans %v of %v", p, spanned, all)
			}
		}
	})
}

func TestADrainCopiesOnlyTheBrokersReplicas(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		c := anyCluster(t, 3, true)
		goal := Goal{Drain: new(rapid.SampledFrom(c.Brokers).Draw(t, "drained").ID)}
		impossible := slices.ContainsFunc(c.Partitions, func(p Partition) bool {
			hasRoom := slices.ContainsFunc(c.Brokers, func(b Broker) bool { return !b.Down && !slices.Contains(p.Replicas, b.ID) })
			return slices.Contains(p.Replicas, *goal.Drain) && (p.Leaderless || !hasRoom)
		})
		if _, err := NewPlan(c, goal); (err != nil) != impossible {
			t.Fatalf("impossible is %v, and the error %v", impossible, err)
		} else if impossible {
			return
		}
		plan, _ := carryOut(t, c, goal)
		if had := plan.Before[*goal.Drain].Replicas; plan.After[*goal.Drain] != (Load{}) || copies(plan) != had || len(plan.Moves) != had {
			t.Fatalf("the plan is %+v", plan)
		}
	})
}

func TestANewBrokerGetsItsShareAndNothingElseIsCopied(t *testing.T) {
	c := brokers(4)
	for i := range int32(120) {
		c.add(int64(i%10)<<30, i%3, (i+1)%3)
	}
	plan, _ := carryOut(t, c, Goal{})
	for _, load := range plan.After {
		if load.Replicas != 60 || load.Leaders != 30 || load.Bytes < 255<<30 || load.Bytes > 285<<30 || copies(plan) != 60 {
			t.Fatalf("%d copies gave %v", copies(plan), plan.After)
		}
	}
}

func TestUnevenBytesAreSwappedUnlessTheyAreFew(t *testing.T) {
	for large, want := range map[int64]int{1 << 30: 4, 1 << 10: 0} {
		c := brokers(2)
		for range 4 {
			c.add(large, 0)
			c.add(0, 1)
		}
		if plan, _ := carryOut(t, c, Goal{}); copies(plan) != want || (want > 0 && plan.After[0] != plan.After[1]) {
			t.Errorf("with partitions of %d bytes, the plan is %+v", large, plan)
		}
	}
}

func TestWavesHoldEveryMoveAndFitInASetting(t *testing.T) {
	var w work
	for range 5000 {
		w.fresh = append(w.fresh, Move{From: []int32{1, 2, 3}, To: []int32{4, 5, 6}})
	}
	moves := 0
	for _, wave := range w.waves() {
		moves += len(wave)
		if list := withItems("", slices.Repeat([]string{"2147483646:2147483647"}, 6*len(wave))); len(list) >= 32<<10 {
			t.Fatalf("a wave of %d may need %d bytes", len(wave), len(list))
		}
	}
	if moves != len(w.fresh) {
		t.Errorf("the waves hold %d moves", moves)
	}
}

func TestATerminalGetsOneLineRedrawn(t *testing.T) {
	var out strings.Builder
	wave := []Move{{To: []int32{1}, Bytes: 2 << 20}}
	p := newProgress(Options{Out: &out, Terminal: true}, wave)
	p.show(wave, remainder{1, 1 << 19})
	p.show(wave, remainder{})
	p.end()
	want := "\r[======================        ]  74%  0 of 1 partition, 1.5 MiB of 2.0 MiB\x1b[K" +
		"\r[==============================] 100%  1 of 1 partition, 2.0 MiB of 2.0 MiB\x1b[K\n"
	if out.String() != want {
		t.Errorf("drew %q", out.String())
	}
}
