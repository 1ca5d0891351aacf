package partition

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
)

const (
	// maxGatheredBytes is the largest batch that is copied to share a write.
	maxGatheredBytes = 4 << 10

	// maxGroup bounds the batches in a group, and so the copy.
	maxGroup = 64

	// Founding a group may wake a thread, which is wasted if nobody joins. After
	// lonelyGroups such groups in a row, only one append in probeInterval tries.
	lonelyGroups  = 8
	probeInterval = 64
)

// gathering lets small batches from many connections share a write. The first to
// arrive founds a group, gives way to the goroutines that are ready to run, and
// then writes for all who have joined. Nobody waits for a timer.
type gathering struct {
	mu      sync.Mutex // no other lock is taken under it
	forming *group     // nil if there is none to join
	credit  int        // groups that may yet stay lonely
	passed  int        // appends that went alone since the last group
}

// group is batches with the same acks. Only its founder touches it between its
// closing and the end of its write.
type group struct {
	acks    Acks
	offers  []logstore.Offer
	receipt Receipt // all but the place of each
	err     error   // why the log was offered nothing

	mu      sync.Mutex
	written bool
	wake    sync.Cond // unlike a channel, it may pass from one simulation to the next
	members atomic.Int32
}

var idleGroups = sync.Pool{New: func() any {
	g := new(group)
	g.wake.L = &g.mu
	return g
}}

// join returns batch's group and its place there, which is 0 for the founder. It
// returns nil if the batch is to be appended alone.
func (s *gathering) join(batch record.Batch, acks Acks) (g *group, place int) {
	if len(batch) > maxGatheredBytes || batch.IsTransactional() {
		return nil, 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.forming == nil {
		if s.passed++; s.credit == 0 && s.passed < probeInterval {
			return nil, 0
		}
		s.forming, s.passed = idleGroups.Get().(*group), 0
		s.forming.acks = acks
	}
	if g = s.forming; g.acks != acks {
		return nil, 0
	}
	g.members.Add(1)
	if g.offers = append(g.offers, logstore.Offer{Batch: batch}); len(g.offers) == maxGroup {
		s.forming = nil
	}
	return g, len(g.offers) - 1
}

// close lets nobody else join g.
func (s *gathering) close(g *group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.forming == g {
		s.forming = nil
	}
	if s.credit = max(s.credit-1, 0); len(g.offers) > 1 {
		s.credit = lonelyGroups
	}
}

// writeGroup is the founder's part. The group stays open while it waits for the
// append lock.
func (p *Partition) writeGroup(g *group) {
	runtime.Gosched()
	g.receipt, g.err = p.lead(kafka.NoEpoch, g.acks, func(current kafka.LeaderEpoch) (logstore.Appended, error) {
		p.gathering.close(g)
		p.Log().AppendTogether(g.offers, current)
		return logstore.Appended{}, nil
	})
	if g.err != nil {
		p.gathering.close(g)
	}
	g.mu.Lock()
	g.written = true
	g.mu.Unlock()
	g.wake.Broadcast()
}

// await returns what became of one batch. Each member calls it once.
func (g *group) await(place int) (Receipt, error) {
	g.mu.Lock()
	for !g.written {
		g.wake.Wait()
	}
	g.mu.Unlock()
	defer g.leave()
	if err := cmp.Or(g.err, g.offers[place].Err); err != nil {
		return Receipt{}, err
	}
	receipt := g.receipt
	receipt.Appended = g.offers[place].Appended
	return receipt, nil
}

func (g *group) leave() {
	if g.members.Add(-1) == 0 {
		clear(g.offers)
		g.offers, g.err, g.written = g.offers[:0], nil, false
		idleGroups.Put(g)
	}
}
