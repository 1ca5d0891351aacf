package group

import (
	"context"
	"sync"

	"highwater/internal/kafka"
)

// Phase is a group's state, in terms that both protocols share.
type Phase int8

// The phases.
const (
	Empty      Phase = iota
	Stable           // every member has its assignment
	Preparing        // the next assignment is not made yet
	Completing       // members are taking it up
)

var phases = map[groupState]Phase{
	stateStable:    Stable,
	statePreparing: Preparing, stateAssigning: Preparing,
	stateCompleting: Completing, stateReconciling: Completing,
}

// Summary is what monitoring wants to know of a group.
type Summary struct {
	ID      string
	Phase   Phase
	Members int
	Topics  []TopicOffsets
}

// TopicOffsets are a group's committed offsets in one topic.
type TopicOffsets struct {
	Topic   string
	Offsets []Offset
}

// Offset is one committed offset.
type Offset struct {
	Partition int32
	Offset    kafka.Offset
	TopicID   kafka.UUID // zero if the record holds none
}

// Census returns the groups that are loaded here, without those whose shard is
// still busy when ctx ends.
func (c *Coordinator) Census(ctx context.Context) (all []Summary) {
	var mu sync.Mutex
	c.peek(ctx, func(sh *shard) {
		var groups []Summary
		for id, g := range sh.classic {
			groups = append(groups, sh.summarize(id, g.state, len(g.members)))
		}
		for id, g := range sh.consumer {
			groups = append(groups, sh.summarize(id, g.state(), len(g.members)))
		}
		mu.Lock()
		defer mu.Unlock()
		all = append(all, groups...)
	})
	return all
}

func (sh *shard) summarize(id string, state groupState, members int) Summary {
	summary := Summary{ID: id, Phase: phases[state], Members: members}
	for topic, partitions := range sh.offsets.groups[id] {
		offsets := make([]Offset, 0, len(partitions))
		for index, c := range partitions {
			offsets = append(offsets, Offset{index, kafka.Offset(c.offset), c.details.Value().topicID})
		}
		summary.Topics = append(summary.Topics, TopicOffsets{topic, offsets})
	}
	return summary
}
