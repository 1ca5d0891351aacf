package replicamanager

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// watchFaults takes replicas offline as their logs go out of service, and
// passes on the news of damage.
func (m *Manager) watchFaults(ctx context.Context, fault <-chan struct{}) {
	for {
		select {
		case <-fault:
		case <-ctx.Done():
			return
		}
		fault = m.Dirs.NextFault()
		m.fitness.announce()
		m.reviewRepairsSoon()
		if m.changes.LockContext(ctx) != nil {
			return
		}
		m.dropFailed()
		m.fetchers.Commit()
		m.changes.Unlock()
	}
}

// dropFailed ends the replicas and the moves whose logs are out of service.
func (m *Manager) dropFailed() {
	for _, r := range m.hosted.all() {
		if err := r.Log().Err(); err != nil && !m.isSwapping(r.Name()) {
			m.takeOffline(r, err.Error())
		}
	}
	for name, move := range m.moves {
		if err := move.Future.Log().Err(); err != nil && !m.isSwapping(name) {
			m.Logger.Warn("giving up the move of a log", zap.Stringer("partition", name), zap.Error(err))
			m.dropMove(name)
		}
	}
}

// takeOffline ends all that a replica does, until the next start. The caller
// commits the fetchers.
func (m *Manager) takeOffline(r replica, reason string) {
	name := r.Name()
	m.Logger.Warn("a replica is offline", zap.Stringer("partition", name), zap.String("reason", reason))
	m.hosted.add(r.topic, name.Partition, nil)
	m.fetchers.Unfollow(r.Partition)
	m.dropMove(name)
	m.resign(r)
	m.placementChanged()
	if future := m.Dirs.Future(name); future != nil {
		// A failure is its directory's, and reported as that.
		m.onDisk(name, m.isStalled(future), func() { _ = m.Dirs.DeleteFuture(name) }, func() {})
	}
}

// isWrittenOff reports whether the controller counts this broker's replica as offline.
func (m *Manager) isWrittenOff(state *metadata.Partition) bool {
	return state != nil && slices.Contains(state.Offline, m.settings.NodeID)
}

// enterMissingLogs enters as offline each replica that has no log, because a
// directory that could not be read may hold it. An empty one must not take its place.
func (m *Manager) enterMissingLogs(image *metadata.Image) {
	for t := range image.Topics() {
		for index, state := range t.Partitions {
			name := kafka.TopicPartition{Topic: t.Name, Partition: int32(index)}
			if _, hosted := m.hosted.find(name); !hosted && slices.Contains(state.Replicas, m.settings.NodeID) {
				m.hosted.add(m.topicFor(t.Name, t.ID), name.Partition, nil)
			}
		}
	}
}
