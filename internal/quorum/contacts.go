package quorum

import (
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"highwater/internal/format"
)

// contact is what we know of another Raft id at first hand. The roster alone
// would not do: a new learner has none, and nodes that have moved must reach
// each other before they can commit their new endpoints.
type contact struct {
	instance     uint64
	claimed      *Member // its own word, which overrides the roster
	lastMessage  time.Time
	knows        format.Level // by that message
	lastCaughtUp time.Time    // kept while we lead
	token        uint64       // its latest, kept while we lead
	link         *link        // nil until we have something to send
}

func (c *contact) redial() {
	if c.link != nil {
		c.link.stale.Raise()
	}
}

func (d *driver) contact(raftID uint64) *contact {
	if d.contacts[raftID] == nil {
		d.contacts[raftID] = new(contact)
	}
	return d.contacts[raftID]
}

// meet notes a sign of life. A member's word for its endpoint is taken only if
// it is trusted or nobody leads: a leader first rules out that it is a twin.
func (d *driver) meet(from sender, trusted bool) *contact {
	c := d.contact(from.RaftID)
	leaderless := d.raft.BasicStatus().Lead == raft.None
	if _, known := d.roster.member(from.RaftID); trusted || leaderless || !known {
		c.claimed = new(from.member())
	}
	if c.instance != from.Instance {
		// What we wrote to its former process would vanish without an error.
		if c.instance != 0 {
			c.redial()
		}
		c.instance = from.Instance
		if leaderless {
			d.hurry()
		}
	}
	return c
}

// greet notes a member that asked or answered a question. That happens when
// one of us hears from no leader, so our connection to it is suspect.
func (d *driver) greet(from sender, seen map[uint64]Sighting) {
	if from.ClusterID != d.head.ClusterID || from.RaftID == d.self.RaftID {
		return
	}
	d.heedSighting(seen[d.self.RaftID])
	if _, known := d.roster.member(from.RaftID); known {
		d.meet(from, false).redial()
	}
}

func (d *driver) locate(raftID uint64) (Member, bool) {
	if raftID == d.self.RaftID {
		return d.self.member(), true
	}
	if c := d.contacts[raftID]; c != nil && c.claimed != nil {
		return *c.claimed, true
	}
	return d.roster.member(raftID)
}

// reviseContacts forgets the members that next drops, and the endpoints that it
// corrects. The leader is spared, since next may be history that we are replaying.
func (d *driver) reviseContacts(next roster) {
	for id, c := range d.contacts {
		m, stays := next.member(id)
		switch {
		case id == d.raft.BasicStatus().Lead:
		case !stays:
			if c.link != nil {
				c.link.close()
			}
			delete(d.contacts, id)
		case !d.roster.has(m):
			c.claimed = nil
		}
	}
}

func (d *driver) send(message *pb.Message) {
	to, known := d.locate(message.GetTo())
	if !known || d.withholds(message) {
		d.undelivered(message)
		return
	}
	c := d.contact(to.RaftID)
	if c.link == nil {
		c.link = d.openLink(d.head.ClusterID)
	}
	select {
	case c.link.queue <- outgoing{to: to.Endpoint, message: message, token: d.tokenFor(c)}:
	default:
		d.undelivered(message)
	}
}

func (d *driver) undelivered(message *pb.Message) {
	if message.GetType() == pb.MsgSnap {
		d.raft.ReportSnapshot(message.GetTo(), raft.SnapshotFailure)
	}
	d.raft.ReportUnreachable(message.GetTo())
}

// receive steps a well-formed message of our cluster that is addressed to us.
func (d *driver) receive(p part, message *pb.Message) {
	from := p.from
	if d.contacts[from.RaftID] == nil && len(d.contacts) >= maxMembers {
		return
	}
	if p.to != d.self.RaftID {
		return // It waited here while we were renewed.
	}
	if err := d.settings.checkLevel(p.level); err != nil {
		d.fatal = err // Before we store anything of that level.
		return
	}
	if d.heedSighting(p.seen); d.withholds(message) || d.witness.of(from.RaftID).outdates(from) {
		return
	}
	state, last := d.raft.BasicStatus(), d.log.lastIndex()
	kind, current := message.GetType(), message.GetTerm() >= state.GetTerm()
	switch {
	case kind == pb.MsgHeartbeat && current && message.GetCommit() > last:
		d.becomeOutdated() // We once acknowledged that entry, and Raft would panic.
		return
	case kind == pb.MsgAppResp && message.GetTerm() == state.GetTerm() && message.GetIndex() > last:
		return // We never sent that, and Raft would panic looking for it.
	case kind == pb.MsgPreVote && from.RaftID == state.Lead && message.GetTerm() > state.GetTerm():
		// Our leader is campaigning, so there is no use waiting for it. From
		// another endpoint, this may be a twin on a copy of its store.
		if leader, _ := d.locate(state.Lead); leader.Endpoint == from.Endpoint {
			_ = d.raft.ForgetLeader()
		}
	}
	fromLeader := current && (kind == pb.MsgApp || kind == pb.MsgHeartbeat || kind == pb.MsgSnap)
	c := d.meet(from, fromLeader)
	d.sight(from)
	if fromLeader {
		d.hearLeader(c, p, message.GetTerm())
	}
	c.lastMessage, c.knows = time.Now(), from.Knows
	_ = d.raft.Step(message) // It refuses only replies from former members.
	d.echoToken(c, p, kind)
	d.considerSuccessor(from.RaftID)
}
