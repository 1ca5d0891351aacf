package quorum

import (
	"slices"
	"sync"

	pb "go.etcd.io/raft/v3/raftpb"
)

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
