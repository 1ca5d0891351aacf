package quorum

import (
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
)

// A message may have waited in the network for as long as a partition lasted,
// and the commit index that it names is then long out of date. So a member that
// comes back into touch with a leader draws a token, and believes only messages
// that echo it: those were sent after its return.

// tokenFor returns the token for a message to c: its own if we lead, else ours.
func (d *driver) tokenFor(c *contact) uint64 {
	if d.raft.BasicStatus().Lead == d.self.RaftID {
		return c.token
	}
	return d.token
}

// hearLeader takes a current leader's message, before Raft and c have seen it.
func (d *driver) hearLeader(c *contact, p part, term uint64) {
	state := d.raft.BasicStatus()
	if state.Lead != p.from.RaftID || state.GetTerm() != term || time.Since(c.lastMessage) > d.settings.ElectionTimeout {
		d.token, d.milestone = randomID(), milestone{}
	}
	if p.token == d.token && p.committed > 0 {
		d.milestone.reach(term, p.committed)
	}
}

// echoToken answers a member's new token at once, if we lead.
func (d *driver) echoToken(c *contact, p part, kind pb.MessageType) {
	if d.leads() && c.token != p.token && (kind == pb.MsgAppResp || kind == pb.MsgHeartbeatResp) {
		c.token = p.token
		d.send(d.bareMessage(pb.MsgHeartbeat, p.from.RaftID))
	}
}
