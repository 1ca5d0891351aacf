package sim

import (
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// stormLength is for how long new faults begin.
	stormLength = 25 * time.Second
	// glance is how often the schedule looks at the cluster while it waits for a change.
	glance = 2 * time.Millisecond
)

// move is one kind of fault, or a short series that is aimed at one weak moment.
type move struct {
	name    string
	percent int             // of the seeds that it suits, how many use it
	suits   func(plan) bool // nil for every plan
	play    func(*run)
}

var moves = []move{
	{"kill", 35, nil, func(r *run) { r.kill(r.victim()) }},
	{"kill all", 25, nil, (*run).killAll},
	{"terminate", 30, nil, func(r *run) { r.terminate(r.victim()) }},
	{"pause", 30, nil, func(r *run) { r.pause(r.victim()) }},
	{"power cut", 35, nil, func(r *run) { r.cutPower(r.victim()) }},
	{"power cut of several", 25, survivesBlackout, (*run).cutPowerOfSeveral},
	{"blackout", 60, survivesBlackout, (*run).blackout},
	{"power cut between file steps", 30, nil, func(r *run) { r.cutPowerMidway(r.victim()) }},
	{"wipe", 25, replicated, func(r *run) { r.wipe(r.victim()) }},
	{"failing disk", 25, nil, func(r *run) { r.failDisk(r.victim()) }},
	{"failing Raft store", 10, nil, func(r *run) { r.failRaftStore(r.victim()) }},
	{"slow disk", 20, nil, func(r *run) { r.slowDisk(r.victim()) }},
	{"hung disk", 20, nil, func(r *run) { r.hangDisk(r.victim()) }},
	{"full disk", 20, nil, func(r *run) { r.fillDisk(r.victim()) }},
	{"old copy", 20, replicated, func(r *run) { r.restoreOldCopy(r.victim()) }},
	{"flipped bit", 20, func(p plan) bool { return replicated(p) && !p.reckless }, (*run).flipBit},
	{"isolate", 25, nil, func(r *run) { r.isolate(r.victim()) }},
	{"split", 20, replicated, (*run).split},
	{"one-way cut", 30, nil, (*run).cutOneWay},
	{"delay", 25, nil, (*run).delay},
	{"reset", 25, nil, (*run).reset},
	{"hold", 35, nil, (*run).holdAny},
	{"lost acknowledgements", 25, nil, (*run).loseAcknowledgements},
	{"last replica standing", 35, replicated, (*run).lastReplicaStanding},
	{"leaders in a row", 35, replicated, (*run).leadersInARow},
	{"late ISR change", 35, replicated, (*run).lateISRChange},
}

func replicated(p plan) bool       { return p.replicas > 1 }
func survivesBlackout(p plan) bool { return p.flush || p.reckless }

// storm plays moves until its time is up.
func (r *run) storm() {
	end := time.Now().Add(stormLength)
	for step := uint64(1); time.Now().Before(end); step++ {
		// How many numbers a move draws depends on the state that it finds. A
		// stream for each keeps that from changing the moves that follow.
		r.random = rand.New(rand.NewPCG(r.seed, step))
		next := pick(r.random, r.plan.moves...)
		r.gap()
		r.refocus()
		next.play(r)
	}
}

// gap lets time pass between two moves.
func (r *run) gap() {
	switch r.random.IntN(6) {
	case 0:
		r.wait(r.upTo(30 * time.Millisecond))
	case 1:
		r.wait(r.upTo(time.Second))
	case 2:
		r.wait(r.upTo(4 * time.Second))
	case 3: // Strike just after an election or a change of the ISR.
		before := r.focused().PartitionEpoch
		r.await(3*time.Second, func() bool { return r.focused().PartitionEpoch != before })
		r.wait(r.upTo(8 * r.plan.latency))
	default:
		r.await(6*time.Second, r.isWhole)
		r.wait(r.upTo(time.Second))
	}
}

// repair ends one fault.
type repair struct {
	due  time.Time
	undo func() // nil once it has run
}

// now ends the fault, unless it has ended.
func (p *repair) now() {
	if undo := p.undo; undo != nil {
		p.undo = nil
		undo()
	}
}

// keep makes the fault last until now is called, or the storm ends.
func (p *repair) keep() *repair {
	p.due = time.Now().Add(time.Hour)
	return p
}

// later has a fault end after a while: at once, or beyond any timeout.
func (r *run) later(undo func()) *repair {
	p := &repair{due: time.Now().Add(r.upTo(pick(r.random, 20*time.Millisecond, time.Second, 3*time.Second, 8*time.Second))), undo: undo}
	r.repairs = append(r.repairs, p)
	return p
}

func (r *run) upTo(limit time.Duration) time.Duration {
	return time.Duration(r.random.Int64N(int64(limit))) + 1
}

func (r *run) wait(d time.Duration) { r.pass(d, 25*glance, func() bool { return false }) }

// await reports whether done came to hold within limit.
func (r *run) await(limit time.Duration, done func() bool) bool { return r.pass(limit, glance, done) }

// pass lets time go by, ending faults as they fall due and tending the nodes.
func (r *run) pass(limit, step time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); {
		left := time.Until(deadline)
		if left <= 0 {
			return false
		}
		for _, p := range r.repairs {
			left = min(left, time.Until(p.due))
		}
		time.Sleep(min(left, step))
		for _, p := range slices.Clone(r.repairs) {
			if !p.due.After(time.Now()) {
				p.now()
			}
		}
		r.repairs = slices.DeleteFunc(r.repairs, func(p *repair) bool { return p.undo == nil })
		r.supervise()
	}
	return true
}
