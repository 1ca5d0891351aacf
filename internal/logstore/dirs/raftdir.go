package dirs

import (
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/logstore/diskwatch"
)

// RaftDir returns the directory for the Raft state, which Claim has made.
func (m *Manager) RaftDir() string { return m.metadataDir().join(RaftDirName) }

// MetadataDirID returns the id of the directory that holds the Raft state.
func (m *Manager) MetadataDirID() kafka.UUID { return m.metadataDir().identity.id }

func (m *Manager) metadataDir() *directory {
	return m.all[slices.IndexFunc(m.all, func(d *directory) bool { return d.holdsRaft })]
}

// MetadataWatch returns the watch on the directory that holds the Raft state.
func (m *Manager) MetadataWatch() *diskwatch.Dir { return m.watch.DirOf(m.RaftDir()) }
