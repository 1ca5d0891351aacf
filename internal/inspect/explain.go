package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"highwater/internal/inspect/facts"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// ErrUnknown matches the error for a topic or a partition that does not exist.
var ErrUnknown = errors.New("does not exist")

// Explain examines some partitions of a topic, or all if none is named.
func (c *Inspector) Explain(ctx context.Context, topic string, partitions ...int32) ([]Explanation, error) {
	if topic == "" { // It would ask for all.
		return nil, fmt.Errorf("topic %q %w", topic, ErrUnknown)
	}
	s, err := c.survey(ctx, facts.Question{Topic: topic})
	switch {
	case err != nil:
		return nil, err
	case len(s.Topics) == 0 && s.Starting:
		return nil, fmt.Errorf("node %d knows no topic %q so far, and is starting: %s", s.Node, topic, awaitedBy(s.Answer))
	case len(s.Topics) == 0:
		return nil, fmt.Errorf("topic %q %w", topic, ErrUnknown)
	}
	t := &s.Topics[0]
	count := int32(len(t.Partitions))
	if len(partitions) == 0 {
		for index := range count {
			partitions = append(partitions, index)
		}
	}
	var all []Explanation
	for _, index := range partitions {
		if index < 0 || index >= count {
			return nil, fmt.Errorf("partition %d of topic %q %w: the last is %d", index, topic, ErrUnknown, count-1)
		}
		all = append(all, s.partition(t, index).explain())
	}
	return all, nil
}

func (p partition) explain() Explanation {
	d := p.diagnose()
	e := Explanation{
		Topic: p.topic, Partition: p.index, Condition: d.condition, Summary: "Every replica is in sync.", Advice: d.advice,
		Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, MinISR: p.minISR, HighWatermark: Unknown, History: changes(p.History),
	}
	if d.condition != Healthy {
		e.Summary = d.tell("It is ")
	}
	if len(p.Target) > 0 {
		e.Summary += " " + sentences("it is on its way to "+nodes(p.Target...))
	}
	if leader := p.leaderLog(); leader != nil {
		e.HighWatermark = leader.HighWatermark
	}
	for _, id := range p.Replicas {
		e.Replicas = append(e.Replicas, p.replica(id))
	}
	return e
}

func (p partition) replica(id int32) Replica {
	t := p.troubleOf(id)
	r := Replica{Node: id, Role: p.roleOf(id), Start: Unknown, End: Unknown, Lag: Unknown, Why: cmp.Or(t.detail, t.cause)}
	own := p.log(id)
	f, followed := p.follower(id)
	switch {
	// Under repair it is the new copy that fetches. In sync, the leader's view is of one moment with its own end.
	case followed && f.End != Unknown && (own == nil || own.Repairing || r.Role == InSync):
		r.Start, r.End = f.Start, f.End
	case own != nil:
		r.Start, r.End = own.Start, own.End
	}
	if b := p.brokers[id]; r.Why == "" && b.own == nil {
		r.Why = fmt.Sprintf("node %d runs, but could not be asked: its address %s %v", id, b.Address, b.failure)
	}
	switch leader := p.leaderLog(); {
	case leader == nil:
	case r.End != Unknown:
		r.Lag = max(leader.End-r.End, 0)
	case followed: // It has fetched nothing in this epoch.
		r.LagAtLeast = leader.End - leader.EpochStart
	}
	return r
}

func (p partition) roleOf(id int32) Role {
	switch {
	case id == p.Leader:
		return Leader
	case slices.Contains(p.ISR, id):
		return InSync
	case slices.Contains(p.Offline, id):
		return Lost
	case slices.Contains(p.ELR, id):
		return Eligible
	case slices.Contains(p.Candidates, id) && p.Leader == Unknown:
		return Candidate
	case slices.Contains(p.Adding, id):
		return Adding
	}
	return OutOfSync
}

// changes says what each did. Of the oldest, only the outcome is known.
func changes(history []metadata.Change) []Change {
	all := []Change{}
	for i, c := range history {
		var what []string
		switch {
		case c.Leader == kafka.NoNode && (i == 0 || history[i-1].Leader != c.Leader):
			what = append(what, "it was left without a leader")
		case i == 0:
			what = append(what, fmt.Sprintf("%s led, with %s in sync", nodes(c.Leader), nodes(c.ISR...)))
		case history[i-1].Leader != c.Leader:
			what = append(what, nodes(c.Leader)+" became the leader")
		}
		if i > 0 {
			if left := without(history[i-1].ISR, c.ISR); len(left) > 0 {
				what = append(what, nodes(left...)+" left the ISR")
			}
			if joined := without(c.ISR, history[i-1].ISR); len(joined) > 0 {
				what = append(what, nodes(joined...)+" joined the ISR")
			}
		}
		all = append(all, Change{
			Time: c.Time, Leader: c.Leader, ISR: append([]int32{}, c.ISR...), Cause: c.Cause,
			What: cmp.Or(strings.Join(what, ", and "), "the assignment changed"),
		})
	}
	return all
}
