package dirs

import (
	"slices"

	"highwater/internal/kafka"
)

// MetadataDirID returns the id of the directory that holds the Raft state.
func (m *Manager) MetadataDirID() kafka.UUID {
	return m.all[slices.IndexFunc(m.all, func(d *directory) bool { return d.holdsRaft })].identity.id
}
