package dirs

import (
	"iter"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// roster lists a directory's logs and futures at one moment. It never changes,
// so the chores that visit them all need no copy of their own.
type roster struct {
	names []kafka.TopicPartition // no directory has a log and a future of one name
	logs  []*logstore.Log
}

func (r *roster) add(tp kafka.TopicPartition, log *logstore.Log) {
	r.names, r.logs = append(r.names, tp), append(r.logs, log)
}

func (r *roster) all() iter.Seq2[kafka.TopicPartition, *logstore.Log] {
	return func(yield func(kafka.TopicPartition, *logstore.Log) bool) {
		for i, log := range r.logs {
			if !yield(r.names[i], log) {
				return
			}
		}
	}
}

// contents returns d's logs and its futures.
func (m *Manager) contents(d *directory) *roster {
	m.mu.Lock()
	defer m.mu.Unlock()
	if d.roster == nil {
		d.roster = new(roster)
		for tp, log := range d.logs {
			d.roster.add(tp, log)
		}
		for tp, f := range d.futures {
			d.roster.add(tp, f.log)
		}
	}
	return d.roster
}

// Stamp marks a moment in the life of a node's logs.
type Stamp struct {
	rosters []*roster
	fault   <-chan struct{}
}

// Stamp returns the present one.
func (m *Manager) Stamp() Stamp {
	s := Stamp{fault: m.NextFault()}
	for _, d := range m.logDirs {
		s.rosters = append(s.rosters, m.contents(d))
	}
	return s
}

// Equal reports that between two stamps no log came, went or was found damaged.
func (s Stamp) Equal(other Stamp) bool {
	return s.fault == other.fault && slices.Equal(s.rosters, other.rosters)
}
