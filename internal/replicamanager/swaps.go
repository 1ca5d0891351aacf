package replicamanager

import "highwater/internal/kafka"

// swapLogs runs swap, which ends a move or a repair by giving r another log, and
// then finish, unless r has gone meanwhile. The channel closes when swap has
// returned. It needs m.changes, and a partition without a backlog: an order that
// is under way could change what made the new log good enough.
func (m *Manager) swapLogs(r replica, swap, finish func()) <-chan struct{} {
	name, swapped, late := r.Name(), make(chan struct{}), false
	late = !m.onDisk(name, m.isStalled(r.Log()), func() { swap(); close(swapped) }, func() {
		if !m.stillHosts(r) {
			return
		}
		finish()
		if late { // Settings and faults have passed it by.
			r.Log().SetConfig(r.topic.config)
			m.dropFailed()
		}
	})
	if late {
		m.backlogs[name].swapping = true
	}
	return swapped
}

// isSwapping reports whether a partition's logs may be closed without having failed.
func (m *Manager) isSwapping(name kafka.TopicPartition) bool {
	b := m.backlogs[name]
	return b != nil && b.swapping
}

// anyMoveIsEnding reports whether a log may be about to change directories.
func (m *Manager) anyMoveIsEnding() bool {
	for name := range m.moves {
		if m.isSwapping(name) {
			return true
		}
	}
	return false
}
