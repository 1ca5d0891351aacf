package sim

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

// A plot steers the partition in focus into a state that lone faults seldom
// reach. Who falls, how, and in what order they return is left to chance, and so
// is whatever earlier faults are still doing. It gives up if the state does not come.

// cast waits for the partition to be whole, and returns its leader and its followers.
func (r *run) cast() (leader *cluster.Node, followers []int32, ok bool) {
	r.await(8*time.Second, r.isWhole)
	r.wait(r.upTo(time.Second))
	p := r.focused()
	followers = shuffled(r.random, without(p.ISR, p.Leader))
	return r.c.Node(p.Leader), followers, p.Leader != kafka.NoNode && len(followers) > 0
}

// fell ends a node's process, or has it fall silent.
func (r *run) fell(n *cluster.Node) *repair {
	return pick(r.random, r.kill, r.kill, r.cutPower, r.cutPower, r.cutPower, r.wipe, r.pause, r.isolate)(n)
}

// dropFollower gets a follower out of the ISR, by a means that leaves the quorum standing.
func (r *run) dropFollower(leader *cluster.Node, id int32) *repair {
	var fault *repair
	if n := r.c.Node(id); slices.Contains(r.plan.controllers, id) || r.random.IntN(3) == 0 {
		fault = r.holdFetches(id, leader.ID)
	} else {
		fault = pick(r.random, r.kill, r.terminate, r.pause)(n)
	}
	fault.keep()
	r.await(2*r.plan.maxLag+2*time.Second, func() bool { return !slices.Contains(r.focused().ISR, id) })
	return fault
}

// lastReplicaStanding leaves the leader alone, lets it take writes, and fells it.
func (r *run) lastReplicaStanding() {
	leader, followers, ok := r.cast()
	if !ok {
		return
	}
	var faults []*repair
	for _, id := range followers {
		faults = append(faults, r.dropFollower(leader, id))
	}
	if len(r.focused().ISR) == 1 {
		r.count("ISR of one")
	}
	r.wait(r.upTo(2 * time.Second))
	if r.random.IntN(3) > 0 { // Nobody is there to take over.
		for _, id := range followers {
			faults = append(faults, r.kill(r.c.Node(id)).keep())
		}
	}
	last := r.fell(leader).keep()
	if r.random.IntN(2) == 0 {
		r.endInAnyOrder([]*repair{last})
	}
	r.endInAnyOrder(append(faults, last))
}

// killAll ends every process at once, and one machine may lose more than that.
func (r *run) killAll() {
	r.await(8*time.Second, r.isWhole)
	worst := r.victim()
	faults := []*repair{pick(r.random, r.kill, r.cutPower, r.cutPower, r.wipe)(worst).keep()}
	for _, id := range without(r.everyone(), worst.ID) {
		faults = append(faults, r.kill(r.c.Node(id)).keep())
	}
	r.count("kill of every node")
	r.endInAnyOrder(faults)
}

// leadersInARow fells each new leader before its followers have heard much from it.
func (r *run) leadersInARow() {
	leader, followers, ok := r.cast()
	if !ok {
		return
	}
	var faults []*repair
	if r.random.IntN(3) > 0 {
		for _, id := range followers {
			faults = append(faults, r.holdFetches(cluster.AnyNode, id).keep())
		}
	}
	for range 2 + r.random.IntN(2) {
		fault := r.depose(leader)
		elected := r.await(5*time.Second, func() bool { p := r.focused(); return p.Leader != leader.ID && p.Leader != kafka.NoNode })
		if slices.Contains(r.plan.controllers, leader.ID) {
			fault.now() // The next election needs its vote.
		}
		if !elected {
			break
		}
		r.count("election under fire")
		leader = r.c.Node(r.focused().Leader)
		r.wait(r.upTo(pick(r.random, 10*r.plan.latency, 300*time.Millisecond)))
	}
	r.endInAnyOrder(faults)
}

func (r *run) depose(n *cluster.Node) *repair {
	return pick(r.random, r.kill, r.kill, r.cutPower, r.terminate)(n)
}

// lateISRChange has a follower catch up, and fall behind again while the request
// to add it is on its way. The leader falls as that arrives.
func (r *run) lateISRChange() {
	leader, _, ok := r.cast()
	if !ok {
		return
	}
	p := r.focused()
	heirs := without(p.Replicas, append(without(p.Replicas, p.ISR...), leader.ID)...)
	joiner := pick(r.random, heirs[0], heirs[0], heirs[len(heirs)-1])
	absence := r.dropFollower(leader, joiner)
	r.wait(20 * r.plan.latency)
	request, delay := r.hold(kmsg.AlterPartition, false, leader.ID, false)
	defer delay.keep().now()
	absence.now()
	if !r.await(4*time.Second, func() bool { return request.Count() > 0 }) {
		return
	}
	lag := r.holdFetches(joiner, leader.ID)
	defer lag.keep().now()
	r.wait(r.plan.maxLag + r.upTo(2*time.Second))
	delay.now()
	if r.await(time.Second, func() bool { return slices.Contains(r.focused().ISR, joiner) }) {
		r.count("late ISR change")
	}
	r.depose(leader)
	r.wait(r.upTo(time.Second))
}

// loseAcknowledgements makes producers send again what is stored, perhaps to a new leader.
func (r *run) loseAcknowledgements() {
	leader := r.c.Node(r.focused().Leader)
	if leader == nil {
		return
	}
	replies, fault := r.hold(kmsg.Produce, true, leader.ID, true)
	defer fault.keep().now()
	r.await(time.Second, func() bool { return replies.Count() > 0 })
	r.wait(r.upTo(500 * time.Millisecond))
	if r.random.IntN(2) == 0 {
		r.depose(leader)
	}
}

func (r *run) endInAnyOrder(faults []*repair) {
	for _, fault := range shuffled(r.random, faults) {
		r.wait(r.upTo(pick(r.random, 20*time.Millisecond, 2*time.Second)))
		fault.now()
	}
}
