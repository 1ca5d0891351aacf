// Package rebalance plans where replicas should be, and moves them there as an
// ordinary Kafka client.
//
// NewPlan does no I/O, and planning again on its outcome changes nothing. Run
// keeps no state outside the cluster, so a run that was cut short is continued
// by the next, from any machine.
package rebalance

import (
	"fmt"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/words"
)

// Cluster is what the planner knows.
type Cluster struct {
	Brokers    []Broker // by id, with every broker that holds a replica
	Partitions []Partition
}

// Broker is a place for replicas. One that is down keeps what it has, unless it
// is drained, and gets nothing.
type Broker struct {
	ID   int32
	Rack string
	Down bool
}

// Partition is one partition, as it will be once its reassignment, if any, has ended.
type Partition struct {
	Name       kafka.TopicPartition
	Replicas   []int32 // the preferred leader first
	Bytes      int64   // of one replica
	Leaderless bool    // there is nobody to copy from, so it stays where it is
}

// Goal says what to plan. The zero value evens everything out.
type Goal struct {
	// Drain, if not nil, names a broker to empty. Only its partitions change.
	Drain *int32
	// Factor is the least number of replicas that each partition is to have.
	Factor int
}

// Move changes a partition's replicas, or only their order.
type Move struct {
	Name     kafka.TopicPartition
	From, To []int32
	Bytes    int64 // of one replica
}

// Added returns the brokers that need a copy.
func (m Move) Added() []int32 { return without(m.To, m.From) }

// Load is what one broker carries.
type Load struct {
	Replicas int   `json:"replicas"`
	Leaders  int   `json:"leaders"` // of which it is the preferred leader
	Bytes    int64 `json:"bytes"`
}

// Plan is a list of moves, in the order of the cluster's partitions, and their effect.
type Plan struct {
	Moves         []Move
	Before, After []Load // in the order of the cluster's brokers
}

// NewPlan spreads each partition over the racks, and then evens out the brokers'
// replicas, bytes and leaders, each as far as those before it allow.
func NewPlan(c Cluster, goal Goal) (Plan, error) {
	if err := goal.check(c); err != nil {
		return Plan{}, err
	}
	l := newLayout(c, goal)
	plan := Plan{Before: l.loads()}
	if err := l.place(goal.Factor); err != nil {
		return Plan{}, err
	}
	if goal.Drain == nil {
		l.even()
	}
	l.evenLeaders(goal.Drain == nil)

	plan.After = l.loads()
	for _, p := range l.parts {
		if p.changed() {
			move := Move{Name: p.Name, From: p.Replicas, To: make([]int32, 0, len(p.on)), Bytes: p.Bytes}
			for _, n := range p.on {
				move.To = append(move.To, n.ID)
			}
			plan.Moves = append(plan.Moves, move)
		}
	}
	return plan, nil
}

func (g Goal) check(c Cluster) error {
	var ids []int32
	up := 0
	for _, b := range c.Brokers {
		ids = append(ids, b.ID)
		if !b.Down {
			up++
		}
	}
	if g.Drain != nil && !slices.Contains(ids, *g.Drain) {
		return fmt.Errorf("there is no broker %d; name one of %s", *g.Drain, words.IDs(ids))
	}
	if g.Factor > up {
		return fmt.Errorf("a replication factor of %d needs as many brokers, and the cluster has %d up; start more, or ask for less", g.Factor, up)
	}
	return nil
}

func without(ids, unwanted []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return slices.Contains(unwanted, id) })
}
