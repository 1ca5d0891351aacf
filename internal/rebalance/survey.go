package rebalance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/wait"
)

// metadataLag is the time that brokers get to hear of a reassignment's end.
// Until then they list its old and new replicas together.
const metadataLag = 250 * time.Millisecond

// survey is a cluster's chosen topics at one moment.
type survey struct {
	Cluster
	states   states
	inFlight map[kafka.TopicPartition]Move
}

func (a admin) survey(ctx context.Context, topics []string) (s survey, err error) {
	brokers, err := a.brokers(ctx)
	if err != nil {
		return s, err
	}
	if s.inFlight, err = a.inFlight(ctx); err != nil {
		return s, err
	}
	if !wait.Sleep(ctx, metadataLag) {
		return s, ctx.Err()
	}
	if s.states, err = a.partitions(ctx); err != nil {
		return s, err
	}
	bytes, err := a.largestReplicas(ctx, brokers)
	if err != nil {
		return s, err
	}

	found := map[string]bool{}
	for _, name := range slices.SortedFunc(maps.Keys(s.states), kafka.TopicPartition.Compare) {
		if len(topics) > 0 && !slices.Contains(topics, name.Topic) {
			continue
		}
		found[name.Topic] = true
		state := s.states[name]
		p := Partition{Name: name, Replicas: state.Replicas, Bytes: bytes[name], Leaderless: state.Leader == kafka.NoNode}
		if move, ok := s.inFlight[name]; ok {
			p.Replicas = move.To
		}
		for _, id := range p.Replicas {
			if _, registered := brokers[id]; !registered {
				brokers[id] = Broker{ID: id, Down: true}
			}
		}
		s.Partitions = append(s.Partitions, p)
	}
	for _, topic := range topics {
		if !found[topic] {
			return s, fmt.Errorf("there is no topic %q; check the name, or leave out --topic for all", topic)
		}
	}
	s.Brokers = slices.SortedFunc(maps.Values(brokers), func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	return s, nil
}

func (a admin) largestReplicas(ctx context.Context, brokers map[int32]Broker) (map[kafka.TopicPartition]int64, error) {
	largest := map[kafka.TopicPartition]int64{}
	for id, b := range brokers {
		if b.Down {
			continue
		}
		sizes, err := a.sizes(ctx, id, nil)
		if err != nil {
			return nil, err
		}
		for name, size := range sizes {
			largest[name] = max(largest[name], size)
		}
	}
	return largest, nil
}

// work is all that a run waits for.
type work struct {
	adopted []Move // in flight already; the plan may have changed where they go
	fresh   []Move
}

func (w work) all() []Move { return slices.Concat(w.adopted, w.fresh) }

func (s survey) work(plan Plan) (w work) {
	planned := plan.Moves
	for _, p := range s.Partitions {
		move := Move{Name: p.Name, To: p.Replicas, Bytes: p.Bytes}
		isPlanned := len(planned) > 0 && planned[0].Name == p.Name
		if isPlanned {
			move, planned = planned[0], planned[1:]
		}
		if running, ok := s.inFlight[p.Name]; ok {
			move.From = running.From
			w.adopted = append(w.adopted, move)
		} else if isPlanned {
			w.fresh = append(w.fresh, move)
		}
	}
	return w
}

// misled returns the partitions whose preferred leader could lead, and does not.
func (s states) misled(among []Partition) (moves []Move) {
	for _, p := range among {
		state, ok := s[p.Name]
		if ok && state.Leader != state.Replicas[0] && slices.Contains(state.ISR, state.Replicas[0]) &&
			!slices.Contains(state.OfflineReplicas, state.Replicas[0]) {
			moves = append(moves, Move{Name: p.Name})
		}
	}
	return moves
}
