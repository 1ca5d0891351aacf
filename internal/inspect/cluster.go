package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/internal/inspect/facts"
	"highwater/internal/kafka"
	"highwater/internal/words"
)

func (s *survey) quorum() (q Quorum, problems []Problem) {
	q = Quorum{Leader: s.active, Term: s.term, Voters: []int32{}}
	for _, m := range s.Members {
		if m.Voter && !slices.Contains(q.Voters, m.ID) {
			q.Voters = append(q.Voters, m.ID)
		}
	}
	if s.active != Unknown {
		return q, nil
	}
	text, advice := "no controller is active", "start the controllers, and check that they reach each other"
	switch missing := those(q.Voters, func(id int32) bool { return s.brokers[id] != nil && s.silent(id) }); {
	case len(q.Voters) == 0:
		text = fmt.Sprintf("node %d has not joined a cluster yet", s.Node)
		advice = "start every controller that it lists: a new cluster needs them all, and each must reach the others"
	case 2*len(missing) >= len(q.Voters):
		text += fmt.Sprintf(": that takes %d of the %s, and nothing is heard of %s", len(q.Voters)/2+1, words.Count(len(q.Voters), "voter"), nodes(missing...))
		advice = "bring back " + nodes(missing...)
	case s.claimed != Unknown:
		text = fmt.Sprintf("the active controller, node %d, does not answer", s.claimed)
		advice = "look again in a few seconds, when another should have been elected; if none is, check that most voters run and reach each other"
	default:
		text += fmt.Sprintf(": that takes %d of %s", len(q.Voters)/2+1, nodes(q.Voters...))
	}
	return q, []Problem{{
		Severity: Critical, Subject: "quorum", Advice: sentences(advice),
		Text: sentences(text, "meanwhile no leader is elected, no ISR changes and no topic is created, and what is shown here may be out of date"),
	}}
}

// clusterProblems are those that keep a whole service from beginning.
func (s *survey) clusterProblems() (problems []Problem) {
	if b := s.brokers[s.seed.Node]; s.seed.Starting && b == nil && s.active != Unknown {
		problems = append(problems, Problem{
			Severity: Warning, Subject: nodes(s.seed.Node), Advice: sentences("wait; its log shows how far it has got"),
			Text: sentences(nodes(s.seed.Node) + " is starting: " + awaitedBy(s.seed.Answer)),
		})
	} else if len(s.Brokers) == 0 && s.active != Unknown {
		problems = append(problems, Problem{Severity: Critical, Subject: "cluster", Text: "No broker has registered.", Advice: "Start one."})
	}
	for _, b := range s.Brokers {
		for _, t := range cmp.Or(s.brokers[b.ID].own, &facts.Answer{}).Unmade {
			p := Problem{
				Severity: Critical, Subject: t.Setting, Advice: "Start more brokers, lower the setting, or remove it so that it fits the cluster.",
				Text: fmt.Sprintf("%s is %d, but the cluster has %s. So %s cannot be created, and %s wait for ever.",
					t.Setting, t.ReplicationFactor, words.Count(len(s.Brokers), "broker"), t.Name, dependants(t.Name)),
			}
			if t.ReplicationFactor > len(s.Brokers) && !slices.ContainsFunc(problems, func(old Problem) bool { return old.Text == p.Text }) {
				problems = append(problems, p)
			}
		}
	}
	return problems
}

func dependants(internalTopic string) string {
	if internalTopic == kafka.OffsetsTopic {
		return "consumer groups"
	}
	return "transactional producers"
}
