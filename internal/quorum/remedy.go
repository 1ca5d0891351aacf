package quorum

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"highwater/internal/kafka"
)

// answers returns what the nodes of our cluster said, ourselves included.
func (s survey) answers() []answer {
	answers := []answer{s.own}
	for _, f := range s.findings {
		if s.isOther(f) && s.isOurs(f.answer.From.ClusterID) {
			answers = append(answers, f.answer)
		}
	}
	return answers
}

// best returns the answer of the node with the most recent log.
func (s survey) best() answer {
	return slices.MaxFunc(s.answers(), func(a, b answer) int { return a.End.compare(b.End) })
}

// outdates reports whether anybody knows that member to be outdated.
func (s survey) outdates(member answer) bool {
	return member.Outdated || slices.ContainsFunc(s.answers(), func(a answer) bool { return a.Seen[member.From.RaftID].outdates(member.From) })
}

// replaced reports whether our log lists us, and a leader's more recent one does not.
func (s survey) replaced() bool {
	return s.own.lists(s.self.RaftID) && slices.ContainsFunc(s.answers(), func(a answer) bool {
		return a.Active && a.End.compare(s.own.End) > 0 && !a.lists(s.self.RaftID)
	})
}

func (a answer) lists(raftID uint64) bool {
	return slices.ContainsFunc(a.Members, func(m Member) bool { return m.RaftID == raftID })
}

func (a answer) voters() []Member {
	return slices.DeleteFunc(slices.Clone(a.Members), func(m Member) bool { return !m.Voter })
}

// count returns how many of voters have given such an answer.
func (s survey) count(voters []Member, such func(answer) bool) (n int) {
	answers := s.answers()
	for _, m := range voters {
		if slices.ContainsFunc(answers, func(a answer) bool { return a.From.RaftID == m.RaftID && such(a) }) {
			n++
		}
	}
	return n
}

// Vet asks every controller what it has seen of this node's store, since the
// leader may be too new to know. If the store is outdated, no leader is known
// from then on until that has been remedied.
func (q *Quorum) Vet(ctx context.Context) error {
	if err := q.awaitReplay(ctx); err != nil {
		return err
	}
	_, err := q.heedSurvey(ctx, q.survey(ctx, q.status.Load(), true))
	return err
}

func (q *Quorum) heedSurvey(ctx context.Context, s survey) (outdated bool, err error) {
	if !s.outdates(s.own) && !s.replaced() {
		return false, nil
	}
	return call(ctx, q, func(d *driver) bool {
		if d.self.RaftID == s.self.RaftID && d.self.Pardoned == s.self.Pardoned { // Else it was remedied meanwhile.
			d.becomeOutdated()
			d.publish()
		}
		return d.outdated
	})
}

// remedyOutdated gives up our Raft id only if the voters can do without it, since
// otherwise nobody could admit the new one.
func (q *Quorum) remedyOutdated(ctx context.Context, s survey) error {
	best := s.best()
	voters := best.voters()
	_, _, led := s.leader()
	// Pardoned voters may be waiting for us, unless they have a leader.
	sound := s.count(voters, func(a answer) bool { return !s.outdates(a) && (led || !a.From.Pardoned) })
	votes := slices.ContainsFunc(voters, func(m Member) bool { return m.RaftID == s.self.RaftID })

	var remedy func(*driver)
	switch {
	case votes && 2*sound > len(voters), !votes && led:
		remedy = func(d *driver) { d.fatal = d.renew() }
	case votes && len(voters) == 1:
		return fatalError{fmt.Errorf("%s is older than what other nodes have seen of it, and this node is the only voter: "+
			"restore a newer copy, or restore every node from copies of one moment", q.storeName)}
	case votes && !led && s.count(voters, func(answer) bool { return true }) == len(voters):
		remedy = func(d *driver) { d.pardon(best.End) }
	default:
		return errors.New("this node's Raft state is outdated, and too few voters answer to replace it")
	}
	if _, err := call(ctx, q, func(d *driver) bool { remedy(d); d.publish(); return true }); err != nil {
		return err
	}
	return errors.New("this node's Raft state was outdated, and it has yet to rejoin")
}

// irreplaceable reports whether no other node can give us the cluster's
// metadata: none is listed, or all are there and we were their only voter.
func (s survey) irreplaceable() bool {
	if slices.ContainsFunc(s.findings, func(f finding) bool { return f.err != nil }) {
		return false
	}
	voters := s.best().voters()
	return !slices.ContainsFunc(s.findings, s.isOther) || len(voters) == 1 && voters[0].NodeID == s.self.NodeID
}

// listsOnlyItself reports whether that much is plain without asking anybody.
func (s Settings) listsOnlyItself() bool {
	return !slices.ContainsFunc(s.Seeds, func(seed Seed) bool {
		return seed.Address != s.Endpoint.Address || seed.NodeID != s.NodeID && seed.NodeID != kafka.NoNode
	})
}

func irreplaceableError(loss error) error {
	return fmt.Errorf("%w, and no other voter is listed to get it from: restore the metadata directory from a backup, "+
		"or name the other voters, if there are any, in controller.quorum.voters", loss)
}
