package quorum

import (
	"context"
	"time"

	"go.etcd.io/raft/v3"
	"go.uber.org/zap"

	"highwater/internal/peer"
)

// Predecessor is what a leader last saw of the leader that it followed.
type Predecessor struct {
	NodeID    int32
	Endpoint  peer.Endpoint
	LastHeard time.Time // zero if there was none
	Gone      error     // why its process was taken to be gone, if it was
}

// vigil watches the latest leader's process, so that its death is followed by
// an election at once. It outlasts our forgetting that leader.
type vigil struct {
	leader  Member
	term    uint64
	stop    context.CancelFunc
	gone    error
	foundAt time.Time // when gone was set
}

// watchLeader moves the vigil to a new leader, and ends it if that is us.
func (d *driver) watchLeader() {
	state := d.raft.BasicStatus()
	leader, known := d.locate(state.Lead)
	old := d.vigil
	if !known || !d.self.IsController || old != nil && old.term == state.GetTerm() && old.leader.Endpoint == leader.Endpoint {
		return
	}
	if old != nil {
		old.stop()
		d.vigil = nil
	}
	if state.Lead == d.self.RaftID {
		return
	}
	ctx, stop := context.WithCancel(d.ctx)
	v, q := &vigil{leader: leader, term: state.GetTerm(), stop: stop}, d.Quorum
	d.vigil = v
	q.workers.Go(func() {
		peer.Vigil{
			Ask:    func(ctx context.Context, client *peer.Client) error { return q.askWhoIs(ctx, client, leader) },
			Report: func(gone error) { _ = q.post(ctx, func(d *driver) { d.heedVigil(v, gone) }) },
		}.Keep(ctx, peer.NewClient(q.dial, clientID))
	})
}

// askWhoIs names no cluster, so that m does not take us for a member in trouble.
func (q *Quorum) askWhoIs(ctx context.Context, client *peer.Client, m Member) error {
	reply, err := askOver(ctx, client, m.Endpoint, question{From: q.standing.Load().self})
	if err != nil {
		return err
	}
	if reply.From.RaftID != m.RaftID {
		return peer.ErrReplaced
	}
	return nil
}

// heedVigil stops waiting for a leader that is gone. If we are wrong, the other
// voters ignore our pre-vote, and the leader's next message sets us right.
func (d *driver) heedVigil(v *vigil, gone error) {
	if v != d.vigil {
		return
	}
	if gone != nil && v.gone == nil {
		v.foundAt = time.Now()
		d.logger.Info("the quorum's leader seems to be gone", zap.Int32("leader", v.leader.NodeID), zap.NamedError("reason", gone))
	}
	v.gone = gone
	if d.raft.BasicStatus().Lead == v.leader.RaftID && d.leaderGone() != nil {
		_ = d.raft.ForgetLeader()
		d.hurry()
	}
}

// leaderGone returns the vigil's finding, unless the leader has spoken since.
// Its last words may arrive after the news of its death, but not long after.
func (d *driver) leaderGone() error {
	v := d.vigil
	if v == nil {
		return nil
	}
	if c := d.contacts[v.leader.RaftID]; c != nil && c.lastMessage.Sub(v.foundAt) > peer.Grace/2 {
		return nil
	}
	return v.gone
}

// predecessor describes the leader that we followed last.
func (d *driver) predecessor() Predecessor {
	if d.vigil == nil || d.contacts[d.vigil.leader.RaftID] == nil {
		return Predecessor{}
	}
	leader := d.vigil.leader
	return Predecessor{NodeID: leader.NodeID, Endpoint: leader.Endpoint, LastHeard: d.contacts[leader.RaftID].lastMessage, Gone: d.leaderGone()}
}

// isGone reports whether raftID is the leader that we have given up on.
func (d *driver) isGone(raftID uint64) bool {
	return d.leaderGone() != nil && d.vigil.leader.RaftID == raftID && d.raft.BasicStatus().Lead == raft.None
}
