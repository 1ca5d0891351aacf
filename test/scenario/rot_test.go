package scenario

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
	"highwater/test/cluster"
)

const (
	repairsDone = "highwater_replica_repairs_total"
	underRepair = "highwater_replicas_under_repair"
)

// rotting is a topic of twelve records in six segments, whose files a story damages.
type rotting struct {
	*cluster.Topic
	values []string

	t *testing.T
	c *cluster.Cluster
}

func newRotting(t *testing.T, c *cluster.Cluster, replicas []int32, settings ...string) *rotting {
	r := &rotting{Topic: c.CreateTopic("rotting", replicas, append(settings, shortSegments)...), t: t, c: c}
	r.add(12)
	return r
}

// add writes records of 1 KiB, two to a segment.
func (r *rotting) add(records int) {
	r.t.Helper()
	for range records {
		if len(r.values)%2 == 0 {
			time.Sleep(1100 * time.Millisecond)
		}
		r.write(kibibyte)
	}
}

// pad gives a throttled repair something to copy.
func (r *rotting) pad(kibibytes int) {
	r.t.Helper()
	for range kibibytes / 16 {
		r.write(16 * kibibyte)
	}
}

func (r *rotting) write(size int) {
	r.t.Helper()
	value := fmt.Sprint(len(r.values), strings.Repeat(".", size))
	r.values = append(r.values, value)
	r.Write(value)
}

func (r *rotting) segment(base int) string { return path.Join(r.Dir(), fmt.Sprintf("%020d.log", base)) }

// rewrite replaces a segment of a stopped broker, durably.
func (r *rotting) rewrite(broker int32, base int, change func([]byte) []byte) {
	r.t.Helper()
	disk := r.c.Node(broker).Disk
	data, err := vfs.ReadFile(disk, r.segment(base))
	if err == nil {
		err = vfs.SwapFile(disk, r.segment(base), change(data))
	}
	if err == nil {
		err = disk.SyncDir(r.Dir())
	}
	if err != nil {
		r.t.Fatal(err)
	}
}

// flip is damage that only reading the segment can find.
func flip(data []byte) []byte { data[len(data)/4] ^= 1; return data }

// empty is damage that a start finds.
func empty([]byte) []byte { return nil }

// restartWith stops a broker, damages one segment and starts it again.
func (r *rotting) restartWith(broker int32, base int, change func([]byte) []byte) {
	r.t.Helper()
	r.c.Node(broker).Terminate()
	r.rewrite(broker, base, change)
	r.c.Node(broker).Start()
}

func (r *rotting) awaitDamaged(brokers ...int32) {
	r.t.Helper()
	for _, id := range brokers {
		r.c.Await(fmt.Sprint("the controller to hear of damage on broker ", id), func() bool { return r.Partition().IsDamaged(id) })
	}
}

func (r *rotting) awaitUnderRepair(broker int32) {
	r.t.Helper()
	r.c.Await(fmt.Sprint("a repair on broker ", broker), func() bool { return r.c.Node(broker).Metric(underRepair) == 1 })
}

// awaitRepaired requires a broker to rejoin with every record, and no second copy left.
func (r *rotting) awaitRepaired(broker int32) {
	r.t.Helper()
	r.c.Await(fmt.Sprint("broker ", broker, " to be repaired"), func() bool {
		return r.c.Node(broker).Metric(repairsDone) == 1 && r.Partition().Unfit[broker] == 0
	})
	r.awaitWhole(broker)
}

func (r *rotting) awaitWhole(broker int32) {
	r.t.Helper()
	r.c.Await(fmt.Sprint("broker ", broker, " to rejoin with one copy"), func() bool {
		p := r.Partition()
		return slices.Contains(p.ISR, broker) && !p.IsDamaged(broker) && r.copies(broker) == 1
	})
	r.AwaitStored(broker, r.values...)
}

func (r *rotting) copies(broker int32) (count int) {
	entries, _ := r.c.Node(broker).Disk.Clone().List(cluster.DataDir) // No directory is no copy.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name, r.Name) {
			count++
		}
	}
	return count
}

// keeps returns a check that brokers' segments still begin with the bytes that they hold now.
func (r *rotting) keeps(brokers ...int32) (check func()) {
	before := map[int32]map[string][]byte{}
	for _, id := range brokers {
		before[id] = r.segments(id)
	}
	return func() {
		r.t.Helper()
		for id, files := range before {
			now := r.segments(id)
			for name, data := range files {
				if !bytes.HasPrefix(now[name], data) {
					r.t.Fatalf("broker %d has cut, changed or removed %s", id, name)
				}
			}
		}
	}
}

func (r *rotting) segments(broker int32) map[string][]byte {
	disk, files := r.c.Node(broker).Disk.Clone(), map[string][]byte{}
	entries, _ := disk.List(r.Dir()) // No directory is no segments.
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name, ".log") {
			files[entry.Name], _ = vfs.ReadFile(disk, path.Join(r.Dir(), entry.Name))
		}
	}
	return files
}

// wantServedFrom requires the leader to serve the record at an offset.
func (r *rotting) wantServedFrom(offset int) {
	r.t.Helper()
	r.c.Await(fmt.Sprint("offset ", offset, " to be served"), func() bool {
		reply := cluster.Ask[*kmsg.FetchResponse](r.c, r.Partition().Leader, r.FetchRequest(kafka.Offset(offset)))
		return bytes.Contains(reply.Topics[0].Partitions[0].RecordBatches, []byte(r.values[offset]))
	})
}
