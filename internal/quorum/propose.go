package quorum

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"
)

// maxProposalBytes leaves an entry well within what a peer accepts.
const maxProposalBytes = maxMessageBytes / 2

var (
	// ErrNotLeader means that a proposal was not applied, and never will be.
	ErrNotLeader = errors.New("this node is not the active controller")
	// ErrOutcomeUnknown means that a proposal may have been applied, or may yet be.
	ErrOutcomeUnknown = errors.New("the change may or may not have been committed")
)

type proposal struct {
	term uint64
	data []byte

	done  chan struct{} // closed once index and err are set
	index uint64
	err   error
}

func (p *proposal) finish(index uint64, err error) {
	p.index, p.err = index, err
	close(p.done)
}

// Propose appends data to the log if this node is active in term, and returns
// its index once it is applied here. data must not be changed afterwards.
// Every error is either ErrNotLeader or ErrOutcomeUnknown.
func (q *Quorum) Propose(ctx context.Context, term uint64, data []byte) (index uint64, err error) {
	if len(data) > maxProposalBytes {
		return 0, fmt.Errorf("%w for a change of %d bytes: the limit is %d", ErrNotLeader, len(data), maxProposalBytes)
	}
	p := &proposal{term: term, data: data, done: make(chan struct{})}
	select {
	case q.proposals <- p:
	case <-ctx.Done():
		return 0, fmt.Errorf("%w: %w", ErrNotLeader, ctx.Err())
	case <-q.ctx.Done():
		return 0, ErrNotLeader
	}
	return q.await(ctx, p)
}

func (q *Quorum) await(ctx context.Context, p *proposal) (index uint64, err error) {
	select {
	case <-p.done:
		return p.index, p.err
	case <-ctx.Done():
		return 0, fmt.Errorf("%w: %w", ErrOutcomeUnknown, ctx.Err())
	case <-q.ctx.Done():
		return 0, ErrOutcomeUnknown
	}
}

// openProposals is nil during a hand-over. Raft would refuse proposals then,
// though we lead on if the hand-over fails, so they wait to see how it ends.
func (d *driver) openProposals() <-chan *proposal {
	if d.handingOver() {
		return nil
	}
	return d.proposals
}

func (d *driver) propose(p *proposal) {
	active := d.established() && d.applied >= d.milestone.index
	if !active || p.term != d.leadership.term || d.raft.Propose(p.data) != nil {
		p.finish(0, ErrNotLeader)
		return
	}
	d.leadership.unsaved++
	d.track(p)
}

// track has p wait for the entry that was proposed last.
func (d *driver) track(p *proposal) {
	d.leadership.proposals[d.log.lastIndex()+d.leadership.unsaved] = p
}

// takeProposal returns the proposal that became entry, if one is waiting.
// Another leader's entry at the same index has another term.
func (d *driver) takeProposal(entry *pb.Entry) *proposal {
	if d.leadership == nil || entry.GetTerm() != d.leadership.term {
		return nil
	}
	p := d.leadership.proposals[entry.GetIndex()]
	delete(d.leadership.proposals, entry.GetIndex())
	return p
}
