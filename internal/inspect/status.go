package inspect

import (
	"cmp"
	"context"
	"slices"

	"highwater/internal/inspect/facts"
	"highwater/internal/kafka"
	"highwater/internal/words"
)

// Conditions lists all but Healthy, from the worst.
var Conditions = []Condition{Offline, Full, BelowMinISR, Damaged, AtMinISR, UnderReplicated, Moving}

var severities = []Severity{Critical, Warning, Notice}

// Status examines the whole cluster. It fails only if no bootstrap server answers.
func (c *Inspector) Status(ctx context.Context) (*Status, error) {
	s, err := c.survey(ctx, facts.Question{Storage: true})
	if err != nil {
		return nil, err
	}
	status := &Status{ClusterID: s.ClusterID, Time: s.Time}
	quorum, ofQuorum := s.quorum()
	all, ofNodes := s.nodes()
	topics, ofPartitions := s.topics()
	status.Quorum, status.Nodes, status.Topics = quorum, append([]Node{}, all...), topics
	s.countShares(status.Nodes)

	// Within a severity, causes come before their effects.
	status.Problems = append([]Problem{}, slices.Concat(ofQuorum, s.clusterProblems(), ofNodes, ofPartitions)...)
	if s.Partial {
		status.Problems = append(status.Problems, Problem{
			Severity: Notice, Subject: "topics", Advice: "To see all, ask as a user with DESCRIBE on every topic.",
			Text: "Topics that you may not describe are left out, and so are their problems.",
		})
	}
	slices.SortStableFunc(status.Problems, func(a, b Problem) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
	status.Healthy = len(status.Problems) == 0 || status.Problems[0].Severity == Notice
	return status, nil
}

func (s *survey) countShares(all []Node) {
	leaders, replicas := map[int32]int{}, map[int32]int{}
	for _, t := range s.Topics {
		for _, p := range t.Partitions {
			leaders[p.Leader]++
			for _, id := range p.Replicas {
				replicas[id]++
			}
		}
	}
	for i := range all {
		all[i].Leaders, all[i].Replicas = leaders[all[i].ID], replicas[all[i].ID]
	}
}

// topics makes one problem of all the partitions that have the same diagnosis.
func (s *survey) topics() (all []Topic, problems []Problem) {
	var order []diagnosis
	groups, counts := map[diagnosis][]TopicPartitions{}, map[diagnosis]int{}
	all = []Topic{}
	for _, t := range s.Topics {
		topic := Topic{Name: t.Name, Internal: kafka.IsInternalTopic(t.Name), Partitions: len(t.Partitions), MinISR: t.MinISR}
		for _, b := range s.brokers {
			if b.own != nil {
				topic.Bytes += b.own.TopicBytes[t.Name]
			}
		}
		for index := range int32(len(t.Partitions)) {
			p := s.partition(&t, index)
			if index == 0 {
				topic.ReplicationFactor, topic.MinISR = len(p.Replicas)-len(p.Adding), p.minISR
			}
			d := p.diagnose()
			if d.condition == Healthy {
				continue
			}
			if topic.Unhealthy == nil {
				topic.Unhealthy = map[Condition][]int32{}
			}
			topic.Unhealthy[d.condition] = append(topic.Unhealthy[d.condition], index)
			if counts[d]++; counts[d] == 1 {
				order = append(order, d)
			}
			groups[d] = withPartition(groups[d], t.Name, index)
		}
		all = append(all, topic)
	}
	slices.SortStableFunc(order, func(a, b diagnosis) int {
		return cmp.Or(cmp.Compare(slices.Index(Conditions, a.condition), slices.Index(Conditions, b.condition)), cmp.Compare(counts[b], counts[a]))
	})
	for _, d := range order {
		subject, verb := words.Count(counts[d], "partition"), " are "
		if counts[d] == 1 {
			verb = " is "
		}
		problems = append(problems, Problem{
			Severity: d.severity, Subject: subject, Partitions: groups[d], Advice: cmp.Or(d.advice, "Wait."),
			Text: d.tell(subject + verb),
		})
	}
	return all, problems
}

func withPartition(list []TopicPartitions, topic string, index int32) []TopicPartitions {
	if len(list) == 0 || list[len(list)-1].Topic != topic {
		list = append(list, TopicPartitions{Topic: topic})
	}
	last := &list[len(list)-1]
	last.Partitions = append(last.Partitions, index)
	return list
}

var predicates = map[Condition]string{
	Offline: "offline", Full: "out of room", BelowMinISR: "below min ISR", Damaged: "damaged",
	AtMinISR: "under-replicated, and at min ISR", UnderReplicated: "under-replicated", Moving: "being moved",
}

// tell completes an opening such as "3 partitions are ".
func (d diagnosis) tell(opening string) string {
	text := opening + predicates[d.condition] + ". "
	if d.causes != "" {
		text += d.causes + " "
	}
	return text + d.effect
}
