package quorum

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"highwater/internal/format"
)

const rosterVersion = 1

// roster says who stands behind Raft's ids. Every membership change and every
// snapshot carries the whole of it, as JSON. A roster is never changed in place.
type roster struct {
	Version int
	Level   format.Level // which every member knows
	Listed  []int32      // the nodes that are meant to vote
	Formed  bool         // they all have, at some time
	Members []Member
	Retired []Member // voters removed on purpose, whose nodes no list promotes again
}

// change is one step of membership: Raft's part, and the roster that results.
// Several steps at once enter a joint configuration, and none leaves it.
type change struct {
	steps  []*pb.ConfChangeSingle
	roster roster
}

func foundingRoster(founder Member, listed []int32, level format.Level) roster {
	founder.Voter = true
	return roster{Version: rosterVersion, Level: level, Listed: listed, Formed: len(listed) == 1, Members: []Member{founder}}
}

func (r roster) encode() []byte { return marshalJSON(r) }

func decodeRoster(data []byte) (r roster, err error) {
	if err := json.Unmarshal(data, &r); err != nil {
		return roster{}, fmt.Errorf("unreadable membership: %w", err)
	}
	if r.Version != rosterVersion {
		return roster{}, fmt.Errorf("membership has version %d, and this build knows only %d", r.Version, rosterVersion)
	}
	return r, nil
}

func (r roster) member(raftID uint64) (Member, bool) {
	return r.find(func(m Member) bool { return m.RaftID == raftID })
}

func (r roster) find(match func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(r.Members, match); i >= 0 {
		return r.Members[i], true
	}
	return Member{}, false
}

func (r roster) voter(node int32) (Member, bool) {
	return r.find(func(m Member) bool { return m.NodeID == node && m.Voter })
}

func (r roster) learner(node int32) (Member, bool) {
	return r.find(func(m Member) bool { return m.NodeID == node && !m.Voter })
}

func (r roster) isRetired(node int32) bool {
	return slices.ContainsFunc(r.Retired, func(m Member) bool { return m.NodeID == node })
}

// has reports whether m is a member just as described, voting or not.
func (r roster) has(m Member) bool {
	known, ok := r.member(m.RaftID)
	m.Voter = known.Voter
	return ok && known == m
}

// with returns a roster in which m is new, or replaces the member of its Raft id.
func (r roster) with(m Member) roster {
	r = r.without(m.RaftID)
	r.Members = append(r.Members, m)
	slices.SortFunc(r.Members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.NodeID, b.NodeID), cmp.Compare(a.RaftID, b.RaftID))
	})
	return r
}

func (r roster) without(raftID uint64) roster {
	r.Members = slices.DeleteFunc(slices.Clone(r.Members), func(m Member) bool { return m.RaftID == raftID })
	return r
}

// admit adds a learner, or updates a member. An earlier learner of the same
// node goes at once; an earlier voter stays until promote can replace it.
func (r roster) admit(applicant Member) change {
	c := change{roster: r}
	if known, ok := r.member(applicant.RaftID); ok {
		applicant.Voter = known.Voter
		c.step(pb.ConfChangeUpdateNode, applicant)
	} else {
		c.step(pb.ConfChangeAddLearnerNode, applicant)
		if old, ok := r.learner(applicant.NodeID); ok {
			c.step(pb.ConfChangeRemoveNode, old)
			c.roster = c.roster.without(old.RaftID)
		}
	}
	c.roster = c.roster.with(applicant)
	return c
}

// promote gives a vote to the listed controllers that are ready, each in place
// of its node's earlier voter. A new cluster waits to promote all at once: two
// voters would be less available than one.
func (r roster) promote(ready func(Member) bool) (c change, ok bool) {
	c.roster = r
	for _, node := range r.Listed {
		old, votes := r.voter(node)
		learner, found := r.find(func(m Member) bool { return m.NodeID == node && !m.Voter && m.IsController && ready(m) })
		if !found {
			if !votes && !r.Formed {
				return change{}, false
			}
			continue
		}
		learner.Voter = true
		c.step(pb.ConfChangeAddNode, learner)
		c.roster = c.roster.with(learner)
		if votes {
			c.step(pb.ConfChangeRemoveNode, old) // It stays in the roster while the joint configuration needs it.
		}
	}
	c.roster.Formed = r.Formed || len(c.steps) == 1 // A joint change forms the cluster as it ends.
	return c, len(c.steps) > 0
}

// leaveJoint completes a joint change, after which only voters vote.
func (r roster) leaveJoint(voters []uint64) change {
	for _, m := range r.Members {
		if m.Voter && !slices.Contains(voters, m.RaftID) {
			r = r.without(m.RaftID)
		}
	}
	r.Formed = r.Formed || len(voters) == len(r.Listed)
	return change{roster: r}
}

func (c *change) step(kind pb.ConfChangeType, m Member) {
	c.steps = append(c.steps, &pb.ConfChangeSingle{Type: kind.Enum(), NodeId: new(m.RaftID)})
}

func (c *change) forRaft() *pb.ConfChangeV2 {
	forRaft := &pb.ConfChangeV2{Changes: c.steps, Context: c.roster.encode()}
	if len(c.steps) > 1 {
		forRaft.Transition = pb.ConfChangeTransitionJointExplicit.Enum()
	}
	return forRaft
}
