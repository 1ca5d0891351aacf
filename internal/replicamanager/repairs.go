package replicamanager

import (
	"context"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/partition"
)

// repairReviewInterval is how often a damaged replica that waits is looked at.
const repairReviewInterval = time.Second

// repair is a damaged replica that is being fetched anew.
type repair struct {
	*partition.Rebuild
	copy *dirs.Replacement
	home string
}

// reviewRepairsSoon does not block.
func (m *Manager) reviewRepairsSoon() { m.repairNews.Raise() }

// runRepairs begins, steers and finishes the repairs. It sleeps while nothing is damaged.
func (m *Manager) runRepairs(ctx context.Context) {
	var again <-chan time.Time
	for {
		select {
		case <-m.repairNews:
		case <-again:
		case <-ctx.Done():
			return
		}
		if m.changes.LockContext(ctx) != nil {
			return
		}
		whole, anyDamaged := m.reviewRepairs()
		m.fetchers.Commit()
		m.changes.Unlock()
		for _, rep := range whole {
			m.finishRepair(ctx, rep)
		}
		if again = nil; anyDamaged {
			again = time.After(repairReviewInterval)
		}
	}
}

func (m *Manager) reviewRepairs() (whole []*repair, anyDamaged bool) {
	cramped := map[kafka.TopicPartition]bool{}
	defer func() { m.cramped = cramped }()
	for _, r := range m.hosted.all() {
		rep, damaged := m.repairs[r.Name()], len(r.Log().Damage()) > 0
		if rep == nil && !damaged {
			continue
		}
		anyDamaged = true
		status, state := r.Status(), m.applied.TopicByID(r.topic.id).Partition(r.Name().Partition)
		if state == nil || state.LeaderEpoch != status.LeaderEpoch || state.Leader == kafka.NoNode || m.stopping.Load() {
			continue // An order will follow, if there is anything to do.
		}
		disk := m.Dirs.ConditionOf(r.Log())
		if disk.Hung || disk.Stalled > 0 || m.backlogs[r.Name()] != nil {
			continue // It would only wait.
		}
		// The controller keeps such a replica out of the ISR for the whole epoch,
		// so nothing relies on the offsets that it fetches from.
		allowed := state.IsDamaged(m.settings.NodeID) && !state.IsDamaged(state.Leader)
		switch {
		case rep == nil && !allowed:
		case rep == nil && !m.hasRoomToRepair(r):
			cramped[r.Name()] = true
		case rep == nil:
			m.beginRepair(r)
		case !damaged:
			m.giveUpRepair(r, "it is no longer damaged")
		case !allowed:
			m.giveUpRepair(r, "its leader has no sound copy")
		case disk.Full:
			m.giveUpRepair(r, "its disk is full")
		case filepath.Dir(r.Log().Path()) != rep.home:
			m.giveUpRepair(r, "it has moved to another directory")
		case rep.copy.Log.Err() != nil:
			m.giveUpRepair(r, rep.copy.Log.Err().Error())
		case rep.Whole():
			whole = append(whole, rep)
		default:
			m.steerRepair(r, rep)
		}
	}
	return whole, anyDamaged
}

func (m *Manager) beginRepair(r replica) {
	var replacement *dirs.Replacement
	var err error
	m.onDisk(r.Name(), false, func() { replacement, err = m.Dirs.CreateReplacement(r.Name()) }, func() {
		switch {
		case err != nil:
			m.Logger.Error("cannot begin to repair a damaged replica", zap.Stringer("partition", r.Name()), zap.Error(err))
		case m.stillHosts(r):
			m.repairIn(r, replacement)
		default:
			m.background.Go(func() { _ = replacement.Discard() }) // A failure is its directory's.
		}
	})
}

func (m *Manager) repairIn(r replica, replacement *dirs.Replacement) {
	name := r.Name()
	m.Logger.Warn("repairing a damaged replica from its leader", zap.Stringer("partition", name), zap.String("path", replacement.Log.Path()))
	rep := &repair{Rebuild: r.RebuildIn(replacement.Log, m.reviewRepairsSoon), copy: replacement}
	rep.home, _ = m.Dirs.Home(name)
	m.repairs[name] = rep
	m.fitness.setRebuilding(name, true)
	m.fetchers.Unfollow(r.Partition)
	m.steerRepair(r, rep)
}

// steerRepair gives the new copy the old one's settings and leader.
func (m *Manager) steerRepair(r replica, rep *repair) {
	if rep.copy.Log.Config() != r.topic.config {
		rep.copy.Log.SetConfig(r.topic.config)
	}
	state := r.Status().State
	if state.LeaderEpoch == rep.Future.Status().LeaderEpoch {
		return // Apply would wait for the write in progress.
	}
	var transition partition.Transition
	m.onDisk(r.Name(), false, func() { transition, _ = rep.Future.Apply(state) }, func() { // Only a leader's can fail.
		if transition == partition.BecameFollower && m.repairs[r.Name()] == rep {
			m.fetchers.Follow(rep.Future, state.Leader, state.LeaderEpoch)
		}
	})
}

func (m *Manager) giveUpRepair(r replica, reason string) {
	m.Logger.Warn("giving up the repair of a replica; its own copy stays", zap.Stringer("partition", r.Name()), zap.String("reason", reason))
	m.dropRepair(r.Name())
	m.follow(r)
}

// dropRepair removes a partition's new copy, if it has one.
func (m *Manager) dropRepair(name kafka.TopicPartition) {
	if rep := m.repairs[name]; rep != nil {
		m.fetchers.Unfollow(rep.Future)
		delete(m.repairs, name)
		m.fitness.setRebuilding(name, false)
		m.onDisk(name, m.isStalled(rep.copy.Log), func() {
			rep.Future.Close()
			_ = rep.copy.Discard() // A failure is its directory's, and reported as that.
		}, func() {})
	}
}
