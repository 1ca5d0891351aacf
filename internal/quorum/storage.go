package quorum

import (
	"errors"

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
