package quorum

import (
	"errors"
	"slices"
	"sync"

	pb "go.etcd.io/raft/v3/raftpb"
)

// ErrDamaged says that a store has lost some of what was saved to it.
var ErrDamaged = errors.New("damaged")

// Storage keeps one member's Raft state. One goroutine uses it at a time.
type Storage interface {
	// Load returns everything stored, or ErrDamaged if any of it is.
	Load() (Contents, error)
	// Save applies an update atomically, and returns once it is durable.
	Save(Update) error
	// SetAside empties the store, and says where its contents are kept.
	SetAside() (where string, err error)
	Close() error
	// String names the store in messages.
	String() string
}

// Head says whose a store is, what it has promised, and what else it holds.
type Head struct {
	ClusterID string // "" in a store that has never been saved to
	NodeID    int32
	RaftID    uint64

	Term, Vote, Commit uint64

	// The store holds the entries after SnapshotIndex, up to LastIndex.
	SnapshotIndex, LastIndex uint64

	Saves uint64              // how many there have been
	Seen  map[uint64]Sighting `json:",omitempty"` // of other stores, by Raft id
}

// Contents is all that a store holds.
type Contents struct {
	Head     Head
	Snapshot *pb.Snapshot // nil if there is none
	Entries  []*pb.Entry
}

// Update replaces the head, the snapshot unless that is nil, and the entries at
// the same indexes. Entries outside the new head's range are dropped.
type Update Contents

// Memory is a Storage for simulated clusters. It stays usable after Close.
type Memory struct {
	mu       sync.Mutex
	contents Contents
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return new(Memory) }

// Clone returns what a crash at this moment would leave.
func (m *Memory) Clone() *Memory {
	contents, _ := m.Load()
	return &Memory{contents: contents}
}

// Load implements Storage.
func (m *Memory) Load() (Contents, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	contents := m.contents
	contents.Entries = slices.Clone(contents.Entries)
	return contents, nil
}

// Save implements Storage.
func (m *Memory) Save(update Update) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.contents.Head = update.Head
	if update.Snapshot != nil {
		m.contents.Snapshot = update.Snapshot
	}
	lastKept := update.Head.LastIndex - uint64(len(update.Entries))
	m.contents.Entries = append(slices.DeleteFunc(m.contents.Entries, func(e *pb.Entry) bool {
		return e.GetIndex() <= update.Head.SnapshotIndex || e.GetIndex() > lastKept
	}), update.Entries...)
	return nil
}

// SetAside implements Storage, and keeps nothing.
func (m *Memory) SetAside() (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.contents = Contents{}
	return "nowhere", nil
}

// Close implements Storage.
func (*Memory) Close() error { return nil }

func (*Memory) String() string { return "the Raft store in memory" }
