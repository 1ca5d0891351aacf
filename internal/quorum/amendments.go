package quorum

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	pb "go.etcd.io/raft/v3/raftpb"

	"highwater/internal/kafka"
)

// This file decides the changes that an operator asks for.

// grow gives a vote to the listed controllers that never had one, all in one
// change and only when all are ready: two voters would be less available than one.
func (r roster) grow(listed []int32, ready func(Member) bool) (c change, ok bool) {
	c.roster = r
	for _, node := range listed {
		if slices.Contains(r.Listed, node) || r.isRetired(node) {
			continue
		}
		learner, found := r.find(func(m Member) bool { return m.NodeID == node && m.IsController && ready(m) })
		if !found {
			return change{}, false
		}
		c.enfranchise(learner)
	}
	return c, r.Formed && len(c.steps) > 0
}

func (r roster) addVoter(node int32, directory kafka.UUID, present attendance) (change, error) {
	learner, found := r.learner(node)
	_, votes := r.voter(node)
	switch {
	case votes:
		return change{}, kafka.Errorf(kerr.DuplicateVoter, "node %d is a voter already", node)
	case !found:
		return change{}, passingError{kafka.Errorf(kerr.VoterNotFound, "node %d has not joined the cluster: start it first", node)}
	case learner.Directory != directory:
		return change{}, passingError{wrongDirectory(learner, directory)}
	case !learner.IsController:
		return change{}, kafka.Errorf(kerr.InvalidRequest, "node %d cannot vote, because its process.roles lacks controller", node)
	case present[learner.RaftID] == silent:
		return change{}, passingError{kafka.Errorf(kerr.InvalidRequest, "node %d does not answer at %s", node, learner.Endpoint.Address)}
	case present[learner.RaftID] == behind:
		return change{}, passingError{kafka.Errorf(kerr.InvalidRequest, "node %d is behind: try again when it has caught up", node)}
	}
	c := change{roster: r}
	c.enfranchise(learner)
	return c, cmp.Or(present.checkMajority(r), present.checkMajority(c.roster))
}

func (r roster) removeVoter(node int32, directory kafka.UUID, present attendance) (change, error) {
	voter, votes := r.voter(node)
	switch {
	case !votes:
		return change{}, kafka.Errorf(kerr.VoterNotFound, "node %d is not among the voters %v", node, r.Listed)
	case voter.Directory != directory:
		return change{}, wrongDirectory(voter, directory)
	case len(r.Listed) == 1:
		return change{}, kafka.Errorf(kerr.VoterNotFound, "node %d is the last voter", node)
	}
	voter.Voter = false
	c := change{roster: r.with(voter)}
	if _, wiped := r.learner(node); wiped {
		c.roster = r.without(voter.RaftID)
		c.step(pb.ConfChangeRemoveNode, voter)
	} else {
		c.step(pb.ConfChangeAddLearnerNode, voter)
	}
	c.roster.Listed = slices.DeleteFunc(slices.Clone(r.Listed), func(id int32) bool { return id == node })
	c.roster.Retired = slices.Concat(r.Retired[max(0, len(r.Retired)+1-maxMembers):], []Member{voter})
	// The present voters commit the change, and the remaining ones all after it.
	return c, cmp.Or(present.checkMajority(c.roster), present.checkMajority(r))
}

func (r roster) forget(node int32) (change, error) {
	if _, votes := r.voter(node); votes {
		return change{}, kafka.Errorf(kerr.InvalidRequest, "node %d is a voter: remove it from the quorum first", node)
	}
	learner, found := r.learner(node)
	if !found {
		return change{}, errNoChange
	}
	c := change{roster: r.without(learner.RaftID)}
	c.step(pb.ConfChangeRemoveNode, learner)
	return c, nil
}

// enfranchise makes a voter of a learner whose node has no vote.
func (c *change) enfranchise(learner Member) {
	learner.Voter = true
	c.step(pb.ConfChangeAddNode, learner)
	r := c.roster.with(learner)
	r.Listed = slices.Concat(r.Listed, []int32{learner.NodeID})
	slices.Sort(r.Listed)
	r.Retired = slices.DeleteFunc(slices.Clone(r.Retired), func(m Member) bool { return m.NodeID == learner.NodeID })
	c.roster = r
}

func wrongDirectory(m Member, given kafka.UUID) error {
	return kafka.Errorf(kerr.VoterNotFound, "node %d has directory id %s, not %s", m.NodeID, m.Directory, given)
}
