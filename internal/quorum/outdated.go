package quorum

import (
	"cmp"

	pb "go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
)

// An outdated member neither sends nor takes Raft's messages. The seeker then
// has it renewed or, if the quorum cannot do without it, pardoned.

// logEnd orders logs as Raft's elections do.
type logEnd struct{ Term, Index uint64 }

func (e logEnd) compare(other logEnd) int {
	return cmp.Or(cmp.Compare(e.Term, other.Term), cmp.Compare(e.Index, other.Index))
}

// standing is the driver's word on this node's store, for other goroutines.
type standing struct {
	self     sender
	end      logEnd
	outdated bool
	former   []Member
}

// publishStanding must not run ahead of the store.
func (d *driver) publishStanding() {
	last := d.log.lastIndex()
	term, _ := d.log.Term(last) // The last entry's is always known.
	d.standing.Store(&standing{self: d.self, end: logEnd{term, last}, outdated: d.outdated, former: d.former})
}

// heedSighting takes what another node remembers of our store.
func (d *driver) heedSighting(s Sighting) {
	if s.outdates(d.self) {
		d.becomeOutdated()
	}
}

func (d *driver) becomeOutdated() {
	if d.outdated {
		return
	}
	d.logger.Warn("this node's Raft state is older than the cluster has seen it, so it takes no part as the member that it was",
		zap.Stringer("path", d.store))
	// What we saved before we knew must not hide the fact from the next start.
	d.outdated, d.self.Pardoned, d.head.Saves = true, false, d.self.Started
	d.fatal = cmp.Or(d.fatal, d.save(Update{}))
}

// withholds reports whether a message must not pass, in either direction.
func (d *driver) withholds(m *pb.Message) bool {
	campaigns := m.GetType() == pb.MsgPreVote || m.GetType() == pb.MsgVote
	return d.outdated || d.mayBeTwin() || campaigns && logEnd{m.GetLogTerm(), m.GetIndex()}.compare(d.electable) < 0
}

// pardon resumes as the same member. Our own log no longer vouches for what was
// committed, so we help elect only a log as recent as the best of all voters'.
func (d *driver) pardon(best logEnd) {
	d.logger.Warn("too many voters have returned from old copies to replace them, so the most recent log leads; " +
		"changes to the cluster that no copy holds are lost")
	d.outdated, d.self.Pardoned, d.electable = false, true, best
	d.publishStanding()
	d.hurry()
}

// renew sets the store aside and begins anew, under another Raft id. The state
// machine stays as it is until the leader's snapshot replaces it.
func (d *driver) renew() error {
	if err := d.setStoreAside(); err != nil {
		return err
	}
	d.endLeadership()
	for _, c := range d.contacts {
		if c.link != nil {
			c.link.close()
		}
	}
	if d.vigil != nil {
		d.vigil.stop()
	}
	head := Head{ClusterID: d.head.ClusterID, NodeID: d.self.NodeID, RaftID: randomID()}
	former := d.roster.Members
	*d = *newDriver(d.Quorum, d.store, d.applier, head)
	d.former = former
	if err := d.restart(Contents{Head: head}); err != nil {
		return err
	}
	return d.save(Update{})
}

func (d *driver) setStoreAside() error {
	where, err := d.store.SetAside()
	if err == nil {
		d.logger.Warn("set the Raft state aside, to join as a new member; remove it by hand if it is not needed", zap.String("path", where))
	}
	return err
}
