package replicamanager

import (
	"maps"
	"slices"

	"highwater/internal/inspect/facts"
	"highwater/internal/metadata"
)

// DescribeReplicas tells of a topic's replicas here or, given no topic, of all
// that are amiss. It waits for no disk.
func (m *Manager) DescribeReplicas(topic string) (described []facts.Replica) {
	m.fitness.mu.Lock()
	rebuilding := maps.Clone(m.fitness.rebuilding)
	m.fitness.mu.Unlock()
	image, futures := m.Images.Load(), m.Dirs.Futures()
	for _, r := range m.hosted.all() {
		name := r.Name()
		state := image.TopicByID(r.topic.id).Partition(name.Partition)
		if state == nil || topic != "" && name.Topic != topic {
			continue
		}
		d := m.describeReplica(r)
		d.Repairing = rebuilding[name]
		d.Moving = futures[name] != nil && !d.Repairing
		if topic != "" || isAmiss(d, state) {
			described = append(described, d)
		}
	}
	return described
}

func (m *Manager) describeReplica(r replica) facts.Replica {
	// Followers first, so that none is seen ahead of its leader.
	progress, leading := r.Progress()
	name, bounds, config := r.Name(), r.Log().Bounds(), r.Log().Config()
	d := facts.Replica{
		Topic: name.Topic, Partition: name.Partition, Leading: leading, EpochStart: int64(progress.EpochStart),
		Start: int64(bounds.Start), End: int64(bounds.End.Offset), HighWatermark: int64(bounds.HighWatermark.Offset),
	}
	for _, f := range progress.Followers {
		d.Followers = append(d.Followers, facts.Follower{ID: f.ID, Start: int64(f.Start), End: int64(f.End), Silence: f.Silence})
	}
	switch self := m.settings.NodeID; {
	case leading && config.LeaderThrottled.Has(name.Partition, self):
		d.Throttle = int64(m.throttles.leader.Rate())
	case !leading && config.FollowerThrottled.Has(name.Partition, self):
		d.Throttle = int64(m.throttles.follower.Rate())
	}
	return d
}

func isAmiss(d facts.Replica, state *metadata.Partition) bool {
	return d.Repairing || d.Moving || len(state.ISR) < len(state.Replicas) ||
		slices.ContainsFunc(d.Followers, func(f facts.Follower) bool { return f.Stalled(d.End) })
}

// DescribeDisks tells of each directory, and of how much each topic takes in all.
func (m *Manager) DescribeDisks() (disks []facts.Disk, topicBytes map[string]int64) {
	conditions, topicBytes := m.Dirs.Conditions(), map[string]int64{}
	for _, d := range m.Dirs.Describe() {
		c := conditions[d.Path]
		delete(conditions, d.Path)
		disk := facts.Disk{Path: d.Path, Full: c.Full, Hung: c.Hung, TotalBytes: d.TotalBytes, UsableBytes: d.UsableBytes}
		if d.Err != nil {
			disk.Failure = d.Err.Error()
		}
		for _, log := range d.Logs {
			disk.LogBytes += log.Bytes
			topicBytes[log.Partition.Topic] += log.Bytes
		}
		disks = append(disks, disk)
	}
	for path, c := range conditions { // A directory for the metadata alone.
		if c.Full || c.Hung {
			disks = append(disks, facts.Disk{Path: path, Full: c.Full, Hung: c.Hung, TotalBytes: -1, UsableBytes: -1})
		}
	}
	return disks, topicBytes
}
