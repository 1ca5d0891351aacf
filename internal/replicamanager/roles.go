package replicamanager

import (
	"cmp"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/partition"
)

// create enters a new replica and gives it its role, or enters it as offline if
// its log cannot be made.
func (m *Manager) create(logger *zap.Logger, o order) error {
	var log *logstore.Log
	var err error
	var late bool
	config := m.topicFor(o.name.Topic, o.topicID).config
	ran := m.onDisk(o.name, !m.Dirs.HasPlace(), func() { log, err = m.createPatiently(m.lifetime, o, config) }, func() {
		if late && !m.isAssigned(m.applied, o) {
			if err == nil {
				m.deleteLog(o.name, "it is no longer this broker's")
			}
			return
		}
		m.enterNew(logger, o, log, err)
	})
	switch late = !ran; {
	case late:
		m.postpone(m.backlogs[o.name], o)
		return nil
	case err != nil:
		return kerr.KafkaStorageError
	}
	r, _ := m.hosted.find(o.name)
	return m.changeRole(logger, r, o)
}

// enterNew enters a replica with its new log, or as offline if that could not be made.
func (m *Manager) enterNew(logger *zap.Logger, o order, log *logstore.Log, err error) {
	t := m.topicFor(o.name.Topic, o.topicID)
	var p *partition.Partition
	if err == nil {
		log.SetConfig(t.config)
		p = partition.New(o.name, log, m.host)
	} else {
		logger.Error("cannot create a log; the partition is offline", zap.Stringer("partition", o.name), zap.Error(err))
	}
	m.hosted.add(t, o.name.Partition, p)
	m.placementChanged()
}

func (m *Manager) changeRole(logger *zap.Logger, r replica, o order) error {
	led, stalled := r.Status().Leading, m.isStalled(r.Log())
	transition, err := partition.Unchanged, partition.ErrBusy
	if !stalled && m.backlogs[o.name] == nil {
		transition, err = r.TryApply(o.state)
	}
	finish := func() {
		if m.stillHosts(r) {
			m.takeUpRole(logger, r, o, transition)
		}
		if led && transition == partition.BecameFollower {
			m.announceLoss(o.name)
		}
	}
	if !errors.Is(err, partition.ErrBusy) {
		finish()
	} else if !m.onDisk(o.name, stalled, func() { transition, err = r.Apply(o.state) }, finish) {
		led = !m.standDown(r, o.state.LeaderEpoch) && led
		return nil
	}
	if transition == partition.Unchanged {
		return cmp.Or[error](err, errOldOrder)
	}
	return err
}

// takeUpRole starts and stops what goes with a replica's new role.
func (m *Manager) takeUpRole(logger *zap.Logger, r replica, o order, transition partition.Transition) {
	if m.repairs[o.name] != nil || len(r.Log().Damage()) > 0 {
		m.reviewRepairsSoon()
	}
	switch transition {
	case partition.Updated:
		logger.Info("replicas changed", m.describe(o)...)
	case partition.BecameLeader:
		logger.Info("leading", m.describe(o)...)
		m.unfollow(r)
		if r.Status().Leading { // A later order may have had it stand down already.
			for _, listener := range m.listeners {
				listener.Won(o.name, o.state.LeaderEpoch)
			}
		}
	case partition.BecameFollower:
		logger.Info("following", m.describe(o)...)
		m.unfollow(r)
		m.follow(r)
	}
}

// standDown ends a leadership that is older than epoch without waiting for its
// disk, and reports whether there was one.
func (m *Manager) standDown(r replica, epoch kafka.LeaderEpoch) bool {
	led := r.StandDown(epoch)
	if led {
		m.announceLoss(r.Name())
	}
	return led
}

func (m *Manager) announceLoss(name kafka.TopicPartition) {
	for _, listener := range m.listeners {
		listener.Lost(name)
	}
}

// follow has a replica fetch from its leader, if it has one. For one under
// repair, the next review decides which copy does.
func (m *Manager) follow(r replica) {
	status := r.Status()
	if m.repairs[r.Name()] == nil && status.Leader >= 0 && status.Leader != m.settings.NodeID && !m.stopping.Load() {
		m.fetchers.Follow(r.Partition, status.Leader, status.LeaderEpoch)
	}
}

// unfollow stops both copies of a replica from fetching.
func (m *Manager) unfollow(r replica) {
	m.fetchers.Unfollow(r.Partition)
	if rep := m.repairs[r.Name()]; rep != nil {
		m.fetchers.Unfollow(rep.Future)
	}
}
