package replicamanager

import (
	"context"
	"time"

	"highwater/internal/metadata"
)

// maxStuckFetch bounds how long after a disk was found hung a follower may still
// wait for a fetch that got stuck on it, and so fetch nothing from other disks.
const maxStuckFetch = time.Minute

// watchDisks has the controller hear of directories that are full or hung.
func (m *Manager) watchDisks(ctx context.Context) {
	for {
		changed := m.Dirs.NextConditionChange()
		for dir, condition := range m.Dirs.Conditions() {
			m.markDirectory(dir, metadata.DiskFull, condition.Full)
			m.markDirectory(dir, metadata.DiskHung, condition.Hung)
		}
		m.fitness.announce() // Being exhausted is news too.
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// reviewISRs keeps the followers whose lag may be our own disk's fault: they
// are the ones to take over. One fetch covers the logs of all directories.
func (m *Manager) reviewISRs() {
	suspicious := m.settings.MaxLag / 4
	var holdsUpFetches, anyHung bool
	for _, c := range m.Dirs.Conditions() {
		holdsUpFetches = holdsUpFetches || c.Stalled > suspicious && c.HungFor < maxStuckFetch
		anyHung = anyHung || c.Hung
	}
	for _, r := range m.hosted.all() {
		if holdsUpFetches || anyHung && m.Dirs.ConditionOf(r.Log()).Hung {
			r.ExcuseFollowers()
		}
		r.Reconsider()
	}
}
