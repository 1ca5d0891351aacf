package replicamanager

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/topicconfig"
	"highwater/internal/wait"
)

// Orders and images apply one at a time, so none may wait long for a disk. Work
// that does goes on in the background, and its partition alone waits for it.

const (
	// diskPatience is how long a change waits for a disk that seemed to work.
	diskPatience = 1500 * time.Millisecond
	// roomPoll is how often a new log looks for a place.
	roomPoll = time.Second
)

// backlog is a partition's work in the background, and what waits for it. It is
// guarded by Manager.changes.
type backlog struct {
	done  chan struct{} // closes when the last of the work has ended
	order *order        // the latest, to be obeyed after that

	swapping bool // the work is that of swapLogs
}

// onDisk runs work, which must not need m.changes, and then finish, which holds it.
// It reports whether they have run by the time it returns. If not, later work for
// the partition queues behind them. It needs m.changes.
func (m *Manager) onDisk(name kafka.TopicPartition, stalled bool, work, finish func()) (ran bool) {
	before := m.backlogs[name]
	worked, inTime, b := make(chan struct{}), make(chan bool, 1), &backlog{done: make(chan struct{})}
	m.background.Go(func() {
		defer close(b.done)
		if before != nil {
			<-before.done
		}
		work()
		close(worked)
		if !<-inTime {
			m.finishLate(name, b, finish)
		}
	})

	if before == nil && !stalled {
		patience := time.NewTimer(diskPatience)
		defer patience.Stop()
		select {
		case <-worked:
			inTime <- true
			finish()
			return true
		case <-patience.C:
		}
	}
	m.backlogs[name] = b
	inTime <- false
	return false
}

func (m *Manager) finishLate(name kafka.TopicPartition, b *backlog, finish func()) {
	m.changes.Lock()
	defer m.changes.Unlock()
	if m.closed {
		return
	}
	last := m.backlogs[name] == b
	if last {
		delete(m.backlogs, name)
		m.fitness.setHomeless(name, kafka.UUID{})
	}
	finish()
	if last && b.order != nil {
		if err := m.obey(m.Logger, *b.order); err != nil {
			m.Logger.Debug("an order that waited for a disk has lapsed", zap.Stringer("partition", name), zap.Error(err))
		}
	}
	m.fetchers.Commit()
}

// postpone keeps an order until its partition's backlog has gone. A leadership
// that the order ends does not wait for that.
func (m *Manager) postpone(b *backlog, o order) {
	if kept := b.order; kept == nil || kept.topicID != o.topicID || kept.state.PartitionEpoch <= o.state.PartitionEpoch {
		b.order = &o
	}
	if r, _ := m.hosted.find(o.name); r.Partition != nil {
		m.standDown(r, o.state.LeaderEpoch)
	} else {
		m.fitness.setHomeless(o.name, o.topicID)
	}
}

func (m *Manager) isStalled(log *logstore.Log) bool {
	return log != nil && m.Dirs.ConditionOf(log).Stalled > 0
}

// createPatiently waits for a directory that has room and answers, for as long as
// the replica is ours.
func (m *Manager) createPatiently(ctx context.Context, o order, config *topicconfig.Config) (*logstore.Log, error) {
	for {
		log, err := m.Dirs.Create(o.name, o.topicID, config)
		if !dirs.IsPassing(err) || !m.isAssigned(m.Images.Load(), o) {
			return log, err
		}
		if !wait.Sleep(ctx, roomPoll) {
			return nil, err
		}
	}
}

func (m *Manager) isAssigned(image *metadata.Image, o order) bool {
	state := image.TopicByID(o.topicID).Partition(o.name.Partition)
	return state != nil && slices.Contains(state.Replicas, m.settings.NodeID)
}
