package quorum

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"highwater/internal/kafka"
)

// leadership is the state that ends with our term as leader.
type leadership struct {
	term       uint64
	proposals  map[uint64]*proposal // uncommitted, by index
	unsaved    uint64               // entries proposed that the log does not hold yet
	changing   bool                 // a membership change is uncommitted
	applicants []Member             // admitted, but not yet in the roster
	resignBy   time.Time            // until then, we look for a successor

	predecessor Predecessor
}

// leads asks Raft too, because d.leadership lags until the next Ready.
func (d *driver) leads() bool {
	if d.leadership == nil {
		return false
	}
	state := d.raft.BasicStatus()
	return state.RaftState == raft.StateLeader && state.GetTerm() == d.leadership.term
}

// established reports whether we lead and know all that was ever committed.
func (d *driver) established() bool { return d.leads() && d.milestone.term == d.leadership.term }

func (d *driver) handingOver() bool { return d.raft.BasicStatus().LeadTransferee != raft.None }

// followRole begins and ends d.leadership as Raft's role changes.
func (d *driver) followRole() {
	if d.leadership != nil && !d.leads() {
		d.publish() // Whoever's proposal ends must find us inactive.
		d.endLeadership()
	}
	if state := d.raft.BasicStatus(); d.leadership == nil && state.RaftState == raft.StateLeader {
		d.leadership = &leadership{term: state.GetTerm(), proposals: make(map[uint64]*proposal), predecessor: d.predecessor()}
	}
}

func (d *driver) endLeadership() {
	if d.leadership == nil {
		return
	}
	for _, p := range d.leadership.proposals {
		p.finish(0, ErrOutcomeUnknown)
	}
	d.leadership = nil
}

// heartbeatNow sends the heartbeats that would otherwise wait for a tick.
// Their replies make Raft resume whatever it had paused.
func (d *driver) heartbeatNow() {
	if d.leads() {
		_ = d.raft.Step(&pb.Message{Type: pb.MsgBeat.Enum(), From: new(raft.LocalApplyThread)})
	}
}

// follows reports whether a member is answering, and holds the log up to index.
func (d *driver) follows(raftID, index uint64) (follows bool) {
	d.raft.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		if id == raftID {
			follows = progress.RecentActive && progress.State == tracker.StateReplicate && progress.Match >= index
		}
	})
	return follows
}

// Resign hands leadership to the first other voter that proves to be alive and
// up to date, and returns once another node leads. It gives up after one
// election timeout, and does nothing on a follower or a lone voter.
func (q *Quorum) Resign(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, q.settings.ElectionTimeout)
	defer cancel()
	resigning, err := call(ctx, q, (*driver).resign)
	if resigning {
		_, err = q.status.Await(ctx, func(s Status) bool {
			return s.Leader != kafka.NoNode && s.Leader != q.self.NodeID
		})
	}
	if err != nil && !errors.Is(err, errStopped) {
		return fmt.Errorf("no other voter took over the quorum: %w", err)
	}
	return nil
}

func (d *driver) resign() bool {
	if !d.leads() || len(d.config.GetVoters()) < 2 {
		return false
	}
	d.leadership.resignBy = time.Now().Add(d.settings.ElectionTimeout)
	d.heartbeatNow()
	return true
}

// considerSuccessor hands over to a member that has just answered, if we are
// resigning and it will do.
func (d *driver) considerSuccessor(raftID uint64) {
	if d.leads() && time.Now().Before(d.leadership.resignBy) && !d.handingOver() &&
		slices.Contains(d.config.GetVoters(), raftID) && d.follows(raftID, d.committed) {
		d.raft.TransferLeader(raftID)
	}
}
