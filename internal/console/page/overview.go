package page

import (
	"errors"
	"net/http"

	"highwater/internal/inspect"
	"highwater/internal/kafka"
	"highwater/internal/traffic"
)

// maxExamples is how many of a problem's partitions get a link.
const maxExamples = 6

type overview struct {
	Problems     list[problemRow] `json:"problems"`
	Quorum       inspect.Quorum   `json:"quorum"`
	Nodes        []inspect.Node   `json:"nodes"`
	Blind        bool             `json:"blind,omitempty"`
	Throughput   throughput       `json:"throughput"`
	TopicCount   int              `json:"topic_count"`
	Partitions   int              `json:"partitions"`
	Topics       list[topicRow]   `json:"topics"`
	Groups       list[*group]     `json:"groups"`
	GroupsSilent []int32          `json:"groups_silent,omitempty"`
}

// problemRow is a problem with only the first few of its partitions.
type problemRow struct {
	inspect.Problem
	More int `json:"more"`
}

// topicRow is a topic with only the numbers of its unhealthy partitions.
type topicRow struct {
	inspect.Topic
	Ailing []ailing     `json:"ailing"` // the worst first
	Rate   traffic.Flow `json:"rate"`
}

type ailing struct {
	Condition  inspect.Condition `json:"condition"`
	Partitions int               `json:"partitions"`
}

func (p *Page) overview(r *http.Request, s *snapshot) (any, error) {
	problems, problemsErr := pageOf(r, "problems", s.Problems)
	topics, topicsErr := filtered(r, "topics", s.Topics, func(t inspect.Topic) string { return t.Name })
	groups, groupsErr := filtered(r, "groups", s.groups.all, func(g *group) string { return g.Name })
	view := overview{
		Problems: convert(problems, abridge), Quorum: s.Quorum, Nodes: s.Nodes, Blind: s.blind, Throughput: s.throughput,
		TopicCount: len(s.Topics), Topics: convert(topics, s.summarize), Groups: groups, GroupsSilent: s.groups.silent,
	}
	for _, t := range s.Topics {
		view.Partitions += t.Partitions
	}
	return view, errors.Join(problemsErr, topicsErr, groupsErr)
}

func abridge(problem inspect.Problem) problemRow {
	row, room := problemRow{Problem: problem}, maxExamples
	row.Partitions = nil
	// Users' own topics make the better examples.
	for _, internal := range []bool{false, true} {
		for _, t := range problem.Partitions {
			if kafka.IsInternalTopic(t.Topic) != internal {
				continue
			}
			shown := min(room, len(t.Partitions))
			if shown > 0 {
				row.Partitions = append(row.Partitions, inspect.TopicPartitions{Topic: t.Topic, Partitions: t.Partitions[:shown]})
			}
			room, row.More = room-shown, row.More+len(t.Partitions)-shown
		}
	}
	return row
}

func (s *snapshot) summarize(t inspect.Topic) topicRow {
	row := topicRow{Topic: t, Ailing: []ailing{}, Rate: s.throughput.topics[t.Name]}
	row.Unhealthy = nil
	for _, condition := range inspect.Conditions {
		if n := len(t.Unhealthy[condition]); n > 0 {
			row.Ailing = append(row.Ailing, ailing{condition, n})
		}
	}
	return row
}
