package replicamanager

import (
	"math"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/partition"
	"highwater/internal/topicconfig"
)

// ApplyImage acts on all that an image decides besides roles: deletions, topic
// settings, and brokers' addresses and liveness. The image must hold this
// broker's own new registration.
func (m *Manager) ApplyImage(image *metadata.Image) {
	defer m.newImages.Check()
	m.changes.Lock()
	defer m.changes.Unlock()
	if !m.closed {
		m.applyImage(image)
	}
}

func (m *Manager) applyImage(image *metadata.Image) {
	previous := m.applied
	if previous != nil && image.Index <= previous.Index {
		return
	}
	m.applied = image
	m.throttles.update(image, m.settings)
	if previous == nil {
		m.enterStoredLogs(image)
		return
	}

	reconfigure := image.ConfigVersion() != previous.ConfigVersion()
	for _, t := range m.hosted.topics {
		if current := image.TopicByID(t.id); current != t.seen {
			m.dropUnassigned(t, current)
		}
		if reconfigure && t.seen != nil {
			m.reconfigure(t, image.TopicConfig(t.seen, m.settings.NodeID, m.settings.TopicDefaults))
		}
	}
	if reconfigure || !slices.Equal(image.Brokers(), previous.Brokers()) {
		m.reconsiderAll()
		m.placementChanged() // A new registration of ours forgets what was offline.
	}
	m.fetchers.Commit()
}

// enterStoredLogs sorts out the logs found at start. One that the metadata
// never knew may be somebody's only copy, so it is set aside, never removed.
func (m *Manager) enterStoredLogs(image *metadata.Image) {
	placed := func(topic kafka.UUID, index int32) (home kafka.UUID, exists bool) {
		state := image.TopicByID(topic).Partition(index)
		if state == nil {
			return kafka.UUID{}, false
		}
		return state.Directories[m.settings.NodeID], true
	}
	if err := m.Dirs.SettleNamesakes(placed); err != nil {
		m.Logger.Error("cannot set a log aside", zap.Error(err))
	}
	for name, log := range m.Dirs.Logs() {
		known := image.TopicByID(log.TopicID())
		state := known.Partition(name.Partition)
		switch {
		case known == nil && image.WasDeleted(log.TopicID()):
			m.deleteLog(name, "its topic was deleted")
		case state == nil || known.Name != name.Topic:
			m.Logger.Warn("setting aside a log that this cluster does not know", zap.String("path", log.Path()))
			if err := m.Dirs.SetAside(name); err != nil {
				m.Logger.Error("cannot set a log aside", zap.Stringer("partition", name), zap.Error(err))
			}
		case !slices.Contains(state.Replicas, m.settings.NodeID):
			m.deleteLog(name, "it was moved to other brokers")
		case log.Err() != nil || m.isWrittenOff(state):
			m.hosted.add(m.topicFor(name.Topic, known.ID), name.Partition, nil)
		default:
			t := m.topicFor(name.Topic, known.ID)
			log.SetConfig(t.config)
			m.hosted.add(t, name.Partition, partition.New(name, log, m.host))
		}
	}
	if m.Dirs.Incomplete() {
		m.enterMissingLogs(image)
	}
	m.resumeMoves()
	m.placementChanged()
	m.hosted.markOpen()
}

// topicFor returns the hosted topic of that name, or one to enter it under.
func (m *Manager) topicFor(name string, id kafka.UUID) *topic {
	if t := m.hosted.topics[name]; t != nil {
		return t
	}
	t := &topic{name: name, id: id, partitions: map[int32]*partition.Partition{}, seen: m.applied.TopicByID(id)}
	if t.seen != nil {
		t.config = m.applied.TopicConfig(t.seen, m.settings.NodeID, m.settings.TopicDefaults)
	} else {
		t.config = topicconfig.Resolve(m.settings.TopicDefaults)
	}
	return t
}

// dropUnassigned deletes the replicas of t that current, which is nil for a
// deleted topic, no longer gives this broker.
func (m *Manager) dropUnassigned(t *topic, current *metadata.Topic) {
	if t.seen == nil && current != nil {
		m.reconfigure(t, m.applied.TopicConfig(current, m.settings.NodeID, m.settings.TopicDefaults))
	}
	t.seen = current
	for index, p := range t.partitions {
		state := current.Partition(index)
		switch {
		case current == nil:
			m.drop(t, index, "its topic was deleted")
		case state == nil || slices.Contains(state.Replicas, m.settings.NodeID):
		case p == nil || p.Status().PartitionEpoch <= state.PartitionEpoch:
			m.drop(t, index, "it was moved to other brokers")
		}
	}
}

func (m *Manager) drop(t *topic, index int32, reason string) {
	p := t.partitions[index]
	m.hosted.remove(t, index)
	if p != nil {
		m.fetchers.Unfollow(p)
		m.dropMove(p.Name())
		m.resign(replica{p, t})
	}
	if name := (kafka.TopicPartition{Topic: t.name, Partition: index}); m.Dirs.Log(name) != nil {
		m.deleteLog(name, reason)
	}
}

// resign ends a replica's role for good.
func (m *Manager) resign(r replica) {
	m.dropRepair(r.Name())
	m.standDown(r, math.MaxInt32)
	m.onDisk(r.Name(), m.isStalled(r.Log()), r.Close, func() {})
}

func (m *Manager) deleteLog(name kafka.TopicPartition, reason string) {
	m.Logger.Info("deleting a log", zap.Stringer("partition", name), zap.String("reason", reason))
	m.onDisk(name, m.isStalled(m.Dirs.Log(name)), func() {
		if err := m.Dirs.Delete(name); err != nil {
			m.Logger.Error("cannot delete a log", zap.Stringer("partition", name), zap.Error(err))
		}
	}, func() {})
}

func (m *Manager) reconfigure(t *topic, config *topicconfig.Config) {
	t.config = config
	for _, p := range t.partitions {
		if p != nil {
			p.Log().SetConfig(config)
			if move := m.moves[p.Name()]; move != nil {
				move.Future.Log().SetConfig(config)
			}
		}
	}
}

// InSync reports whether this broker has taken the roles that image gives it,
// and is in the ISR of each of its online partitions that has a leader. A
// replica that is being added does not count: nothing relies on it yet.
func (m *Manager) InSync(image *metadata.Image) bool {
	self := m.settings.NodeID
	for t := range image.Topics() {
		for index, state := range t.Partitions {
			if state.Leader == kafka.NoNode || !slices.Contains(state.Replicas, self) {
				continue
			}
			if slices.Contains(state.Adding(), self) && !slices.Contains(state.ISR, self) {
				continue
			}
			r, ok := m.hosted.find(kafka.TopicPartition{Topic: t.Name, Partition: int32(index)})
			if ok && r.Partition == nil {
				continue
			}
			if !ok || r.Status().LeaderEpoch < state.LeaderEpoch || !slices.Contains(state.ISR, self) {
				return false
			}
		}
	}
	return true
}
