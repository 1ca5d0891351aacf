package quorum

import (
	"errors"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"highwater/internal/format"
)

// maxMembers bounds the roster, and with it the contacts that a node keeps.
const maxMembers = 4096

func changesMembership(entry *pb.Entry) bool { return entry.GetType() != pb.EntryNormal }

// found starts a cluster with this node as its sole voter.
func (d *driver) found(clusterID string, listed []int32, level format.Level) error {
	stored := Contents{Head: d.head, Snapshot: &pb.Snapshot{
		Data: joinSnapshot(foundingRoster(d.self.member(), listed, level), nil),
		Metadata: &pb.SnapshotMetadata{
			Index: new(uint64(1)), Term: new(uint64(1)),
			ConfState: &pb.ConfState{Voters: []uint64{d.self.RaftID}},
		},
	}}
	stored.Head.ClusterID, stored.Head.Term, stored.Head.Commit = clusterID, 1, 1
	if err := d.restart(stored); err != nil {
		return err
	}
	if err := d.save(Update{Snapshot: stored.Snapshot}); err != nil {
		return err
	}
	d.logger.Info("founded a cluster", zap.String("cluster_id", clusterID), zap.Int32s("voters", listed), zap.Int16("format_level", int16(level)))
	return d.raft.Campaign()
}

// adopt binds this store, and its Raft id, to a cluster for good.
func (d *driver) adopt(clusterID string) error {
	if d.damage != nil {
		if err := d.setStoreAside(); err != nil {
			return err
		}
	}
	d.head.ClusterID = clusterID
	return d.save(Update{})
}

// rivals returns the members and applicants that claim applicant's node id.
func (d *driver) rivals(applicant sender) []Member {
	var rivals []Member
	for _, m := range slices.Concat(d.roster.Members, d.leadership.applicants) {
		if m.NodeID == applicant.NodeID && (m.RaftID != applicant.RaftID || m.Endpoint != applicant.Endpoint) {
			rivals = append(rivals, m)
		}
	}
	return rivals
}

// admit accepts an applicant if all its rivals are among those known to be
// gone. If not, it returns the rivals.
func (d *driver) admit(applicant sender, gone []Member) (admitted bool, rivals []Member) {
	if !d.established() || applicant.Knows < d.roster.Level {
		return false, nil
	}
	if rivals = d.rivals(applicant); !slices.Equal(rivals, gone) {
		return false, rivals
	}
	l := d.leadership
	l.applicants = slices.DeleteFunc(l.applicants, func(m Member) bool { return m.NodeID == applicant.NodeID })
	if _, known := d.roster.member(applicant.RaftID); known {
		d.meet(applicant, true).redial()
		d.heartbeatNow()
	} else if len(d.roster.Members)+len(l.applicants) >= maxMembers {
		return false, nil
	}
	l.applicants = append(l.applicants, applicant.member())
	return true, nil
}

// changeMembership proposes the next change, if we lead and one is due.
func (d *driver) changeMembership() {
	if !d.established() || d.leadership.changing || d.handingOver() {
		return
	}
	if c, ok := d.nextChange(); ok {
		d.proposeChange(c)
	}
}

func (d *driver) proposeChange(c change) bool {
	if d.raft.ProposeConfChange(c.forRaft()) != nil {
		return false
	}
	d.leadership.changing = true
	d.leadership.unsaved++
	return true
}

func (d *driver) nextChange() (change, bool) {
	l := d.leadership
	l.applicants = slices.DeleteFunc(l.applicants, func(m Member) bool { return d.roster.has(m) || m.Knows < d.roster.Level })
	switch {
	case len(d.config.GetVotersOutgoing()) > 0:
		return d.roster.leaveJoint(d.config.GetVoters()), true
	case !d.roster.has(d.self.member()):
		return d.roster.admit(d.self.member()), true
	case len(l.applicants) > 0:
		return d.roster.admit(l.applicants[0]), true
	}
	ready := func(m Member) bool {
		// A learner that claims our own node id has been outlived by us.
		return m.NodeID != d.self.NodeID && d.follows(m.RaftID, d.log.rosterIndex)
	}
	if c, ok := d.roster.promote(ready); ok {
		return c, true
	}
	return d.roster.grow(d.listed, ready)
}

func (d *driver) applyMembership(entry *pb.Entry) error {
	if entry.GetType() != pb.EntryConfChangeV2 {
		return errors.New("unknown type of entry")
	}
	var c pb.ConfChangeV2
	if err := proto.Unmarshal(entry.GetData(), &c); err != nil {
		return err
	}
	roster, err := decodeRoster(c.GetContext())
	if err == nil {
		err = d.settings.checkLevel(roster.Level)
	}
	if err != nil {
		return err
	}
	if d.leadership != nil {
		d.leadership.changing = false
	}
	if d.leadership != nil && !slices.Equal(roster.Listed, d.roster.Listed) {
		d.logger.Info("quorum voters changed", zap.Int32s("voters", roster.Listed))
	}
	d.logger.Debug("quorum membership changed", zap.Any("members", roster.Members))
	d.setRoster(entry.GetIndex(), roster, d.raft.ApplyConfChange(&c))
	return nil
}

func (d *driver) setRoster(index uint64, next roster, config *pb.ConfState) {
	d.reviseContacts(next)
	d.witness.forgetDropped(d.roster, next)
	d.roster, d.config, d.log.rosterIndex = next, config, index
}

// checkRole stops a voter that cannot be a controller: if it were elected, the
// cluster would have none. Only a current roster counts, not a replayed one.
func (d *driver) checkRole() error {
	if s := d.status.Load(); s.Voting && s.CaughtUp && !d.self.IsController {
		return errors.New("this node is a voter, so process.roles must include controller")
	}
	return nil
}
