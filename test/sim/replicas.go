package sim

import (
	"fmt"
	"path"
	"strings"

	"highwater/internal/vfs"
	"highwater/test/history"
)

// replicas returns what every assigned replica of every partition has in its files.
func (r *run) replicas() (all []history.Replica) {
	disks := map[int32]vfs.FS{}
	for _, id := range r.plan.brokers {
		disks[id] = r.c.Node(id).Disk.Clone() // A copy stands still while the cleaner works.
	}
	for topic := range r.c.Image().Topics() {
		for i, p := range topic.Partitions {
			for _, id := range p.Replicas {
				all = append(all, history.Replica{
					Broker: id, Partition: history.Partition{Topic: topic.Name, Index: int32(i)},
					Log: r.segments(disks[id], fmt.Sprint(topic.Name, "-", i)),
				})
			}
		}
	}
	return all
}

func (r *run) segments(disk vfs.FS, partition string) (joined []byte) {
	for _, name := range r.segmentPaths(disk, partition) {
		segment, err := vfs.ReadFile(disk, name)
		r.must(err)
		joined = append(joined, segment...)
	}
	return joined
}

func (r *run) segmentPaths(disk vfs.FS, partition string) (paths []string) {
	for _, dir := range r.plan.dirs {
		entries, _ := disk.List(path.Join(dir, partition)) // It is in one of them.
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name, ".log") {
				paths = append(paths, path.Join(dir, partition, entry.Name))
			}
		}
	}
	return paths
}
