package quorum

import (
	"maps"
	"sync"
)

// Raft is safe only while no member forgets what it has said, and one that
// returns from an old copy of its store has. So each store counts its saves,
// every message names that count, and its receiver remembers it. A process that
// started from a lower count than anybody remembers is outdated.

// Sighting is the latest that one member has seen of another's store.
type Sighting struct {
	Instance uint64 // the process that ran on it
	Saves    uint64
	// Previous is the process seen before. It may still be running, if Instance
	// was a twin on a copy, and is not to be judged by that.
	Previous uint64 `json:",omitempty"`
}

// outdates reports whether s shows that member has forgotten something.
func (s Sighting) outdates(member sender) bool {
	return s.Saves > member.Started && !member.Pardoned && member.Instance != s.Instance && member.Instance != s.Previous
}

// witness keeps this node's sightings, by Raft id. They are stored with each save.
type witness struct {
	mu   sync.Mutex
	seen map[uint64]Sighting
}

func (w *witness) of(raftID uint64) Sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen[raftID]
}

func (w *witness) all() map[uint64]Sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.seen)
}

func (w *witness) reset(stored map[uint64]Sighting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen = map[uint64]Sighting{}
	maps.Copy(w.seen, stored)
}

func (w *witness) note(from sender) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.seen[from.RaftID]
	if s.Instance != from.Instance {
		s = Sighting{Instance: from.Instance, Previous: s.Instance}
	}
	s.Saves = max(s.Saves, from.Saves)
	w.seen[from.RaftID] = s
}

// forgetDropped forgets the members of before that after lacks.
func (w *witness) forgetDropped(before, after roster) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range before.Members {
		if _, stays := after.member(m.RaftID); !stays {
			delete(w.seen, m.RaftID)
		}
	}
}

// sight notes a message's sender, unless that is a stranger or may be a twin.
func (d *driver) sight(from sender) {
	if _, known := d.roster.member(from.RaftID); known {
		if m, _ := d.locate(from.RaftID); m.Endpoint == from.Endpoint {
			d.witness.note(from)
		}
	}
}
