package quorum

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"highwater/internal/kafka"
	"highwater/internal/wait"
)

// rollCallsPerElection is how often a waiting change is considered again.
const rollCallsPerElection = 50

var (
	errMustHandOver = errors.New("the leader cannot remove itself")
	errNoChange     = errors.New("nothing needs to change")
)

// passingError is a refusal whose reason may be gone in a moment.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// AddVoter gives a vote to the learner of a controller, which must be running
// and up to date on the metadata directory of that id.
//
// Like RemoveVoter and Forget, it returns once the change is committed. Every
// error but ErrOutcomeUnknown means that nothing was changed, and refusals
// carry a Kafka error code.
func (q *Quorum) AddVoter(ctx context.Context, nodeID int32, directory kafka.UUID) error {
	return q.amend(ctx, func(r roster, present attendance) (change, error) { return r.addVoter(nodeID, directory, present) })
}

// RemoveVoter makes a voter a learner, which only AddVoter promotes again.
// Asked to remove itself, the leader hands over and returns ErrNotLeader: the
// removal is for its successor to make.
func (q *Quorum) RemoveVoter(ctx context.Context, nodeID int32, directory kafka.UUID) error {
	err := q.amend(ctx, func(r roster, present attendance) (change, error) {
		c, err := r.removeVoter(nodeID, directory, present)
		if err == nil && nodeID == q.self.NodeID {
			err = errMustHandOver
		}
		return c, err
	})
	if !errors.Is(err, errMustHandOver) {
		return err
	}
	if err := q.Resign(ctx); err != nil {
		return kafka.Errorf(kerr.RequestTimedOut, "node %d leads and was not removed: %s", nodeID, err.Error())
	}
	return ErrNotLeader
}

// Forget removes a node's learner, if it has one, and refuses a voter. A node
// that still runs joins again.
func (q *Quorum) Forget(ctx context.Context, nodeID int32) error {
	err := q.amend(ctx, func(r roster, _ attendance) (change, error) { return r.forget(nodeID) })
	if errors.Is(err, errNoChange) {
		return nil
	}
	return err
}

// rollCall is when a change was asked for. Only members that have answered
// since then count as present, so one that has just died does not.
type rollCall struct {
	began     time.Time
	committed uint64
}

// amend commits the change that decide returns. It gives members one election
// timeout to answer, and other changes as long to finish.
func (q *Quorum) amend(ctx context.Context, decide func(roster, attendance) (change, error)) error {
	type attempt struct {
		proposal *proposal
		err      error
	}
	roll := &rollCall{began: time.Now()}
	for {
		if err := ctx.Err(); err != nil {
			return kafka.Errorf(kerr.RequestTimedOut, "nothing was changed: %w", err)
		}
		a, err := call(ctx, q, func(d *driver) (a attempt) {
			a.proposal, a.err = d.amend(roll, decide)
			return a
		})
		if err != nil {
			return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
		if a.err == nil {
			return q.awaitAmendment(ctx, a.proposal)
		}
		if _, passing := errors.AsType[passingError](a.err); !passing || time.Since(roll.began) >= q.settings.ElectionTimeout {
			return a.err
		}
		wait.Sleep(ctx, q.settings.ElectionTimeout/rollCallsPerElection)
	}
}

func (q *Quorum) awaitAmendment(ctx context.Context, p *proposal) error {
	if _, err := q.await(ctx, p); err != nil {
		return err
	}
	// A member acts on a change once it knows it to be committed. One more entry
	// tells most of the new voters, who can then do without us.
	_, _ = q.Propose(ctx, p.term, nil)
	return nil
}

func (d *driver) amend(roll *rollCall, decide func(roster, attendance) (change, error)) (*proposal, error) {
	if !d.established() {
		return nil, ErrNotLeader
	}
	if roll.committed == 0 {
		roll.committed = d.committed
	}
	if d.leadership.changing || d.handingOver() || len(d.config.GetVotersOutgoing()) > 0 || !d.roster.Formed {
		return nil, passingError{kafka.Errorf(kerr.RequestTimedOut, "the quorum is in the middle of another change; nothing was changed")}
	}
	c, err := decide(d.roster, d.attendance(*roll))
	if err != nil {
		d.heartbeatNow()
		return nil, err
	}
	if !d.proposeChange(c) {
		return nil, ErrNotLeader
	}
	p := &proposal{term: d.leadership.term, done: make(chan struct{})}
	d.track(p)
	return p, nil
}

func (d *driver) attendance(roll rollCall) attendance {
	present := attendance{d.self.RaftID: upToDate}
	d.raft.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		// One that has just returned on an older build is not yet what the roster says.
		m, _ := d.roster.member(id)
		if c := d.contacts[id]; c != nil && c.lastMessage.After(roll.began) && c.knows >= m.Knows {
			present[id] = behind
			if progress.Match >= roll.committed {
				present[id] = upToDate
			}
		}
	})
	return present
}

// attendance is how each member has answered a roll call, by Raft id.
type attendance map[uint64]presence

type presence int8

const (
	silent presence = iota
	behind
	upToDate
)

// checkMajority refuses a roster of which too few voters could commit an entry.
func (a attendance) checkMajority(r roster) error {
	var voters, absent []int32
	for _, m := range r.Members {
		if m.Voter {
			voters = append(voters, m.NodeID)
			if a[m.RaftID] != upToDate {
				absent = append(absent, m.NodeID)
			}
		}
	}
	if 2*len(absent) < len(voters) {
		return nil
	}
	return passingError{kafka.Errorf(kerr.InvalidRequest,
		"that would lose the quorum: of voters %v, %v are down or behind", slices.Compact(voters), absent)}
}
