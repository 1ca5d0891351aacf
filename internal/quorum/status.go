package quorum

import (
	"reflect"
	"slices"

	"go.etcd.io/raft/v3"
	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/peer"
)

// Status is what one node knows of the quorum at one moment.
type Status struct {
	ClusterID string // "" until this node has stored one
	Term      uint64
	Leader    int32        // a node id, or -1
	Level     format.Level // the cluster's; 0 until this node has a roster

	Active   bool // we lead, and have applied everything before our term
	Voting   bool // we vote, and the change that gave us the vote is complete
	Retired  bool // our node was removed from the voters on purpose
	CaughtUp bool // we have applied all that the leader had committed when we last came into touch with it
	Formed   bool // all listed nodes have voted at some time: clients may be served

	// RaftID names our store, and ResumedAt is the last index that it held when
	// this process began to use it. Both are settled once a leader is known.
	RaftID, ResumedAt uint64

	Predecessor Predecessor // set while we lead

	// Members are in the order of their node ids. A wiped voter appears twice
	// until its new Raft id has replaced the old one.
	Members []Member
}

// Member is one store's place in the quorum.
type Member struct {
	NodeID       int32
	RaftID       uint64
	Endpoint     peer.Endpoint
	Directory    kafka.UUID // of its metadata directory, by which Kafka's tools name it
	IsController bool
	Voter        bool
	Knows        format.Level // the latest level of the build that it last ran
}

// milestone is an index that a leader has committed in its own term, which
// proves everything before that term committed too.
type milestone struct {
	term, index uint64
}

// reach notes the first milestone of a term.
func (m *milestone) reach(term, index uint64) {
	if term > m.term {
		*m = milestone{term: term, index: index}
	}
}

// publish stores the status and the leader's endpoint if they have changed.
func (d *driver) publish() {
	state := d.raft.BasicStatus()
	self, isMember := d.roster.member(d.self.RaftID)
	status := Status{
		ClusterID: d.head.ClusterID,
		Term:      state.GetTerm(),
		Leader:    kafka.NoNode,
		Level:     d.roster.Level,
		Voting:    self.Voter && !d.beingPromoted(),
		Retired:   d.roster.isRetired(d.self.NodeID),
		RaftID:    d.self.RaftID,
		ResumedAt: d.resumedAt,
		Formed:    d.roster.Formed,
		Members:   d.roster.Members,
	}
	if d.leads() {
		status.Predecessor = d.leadership.predecessor
	}
	leader, known := d.locate(state.Lead)
	if known && !d.stopped && !d.outdated {
		status.Leader = leader.NodeID
		status.CaughtUp = isMember && d.milestone.term == status.Term && d.applied >= d.milestone.index
		status.Active = status.CaughtUp && state.RaftState == raft.StateLeader
	} else {
		leader = Member{}
	}

	d.figures.note(status, d.committed, d.applied)
	if d.controller.Load() != leader.Endpoint {
		d.controller.Store(leader.Endpoint)
	}
	previous := d.status.Load()
	if reflect.DeepEqual(previous, status) {
		return
	}
	d.status.Store(status)
	if status.Leader != previous.Leader && !d.stopped {
		d.logger.Info("quorum leader changed", zap.Int32("leader", status.Leader), zap.Uint64("term", status.Term))
	}
}

// beingPromoted reports whether a joint configuration is in force whose former
// voters we are not among. Until it ends, we cannot stand in for one of them.
func (d *driver) beingPromoted() bool {
	former := d.config.GetVotersOutgoing()
	return len(former) > 0 && !slices.Contains(former, d.self.RaftID)
}

// includes reports whether the quorum knows node as it is now.
func (s Status) includes(node sender) bool { return slices.ContainsFunc(s.Members, node.is) }
