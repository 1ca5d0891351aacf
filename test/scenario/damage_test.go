package scenario

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record/recordtest"
	"highwater/internal/vfs"
	"highwater/test/cluster"
)

// spoilValue changes a byte of a value in a replica's first segment, and returns that file.
func spoilValue(t *testing.T, n *cluster.Node, topic *cluster.Topic, value string) string {
	t.Helper()
	name := path.Join(topic.Dir(), fmt.Sprintf("%020d.log", 0))
	data, err := vfs.ReadFile(n.Disk, name)
	if err != nil {
		t.Fatal(err)
	}
	file, err := n.Disk.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	_, err = file.WriteAt([]byte{0}, int64(strings.Index(string(data), value)))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		t.Fatal(err)
	}
	return name
}

func fetchOnce(c *cluster.Cluster, topic *cluster.Topic, from kafka.Offset) ([]byte, error) {
	got := cluster.Ask[*kmsg.FetchResponse](c, topic.Partition().Leader, topic.FetchRequest(from)).Topics[0].Partitions[0]
	return got.RecordBatches, kerr.ErrorForCode(got.ErrorCode)
}

func TestWithNoSoundCopyTheRestStaysReadableAndTheLossIsNamed(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		topic, n := c.CreateTopic("t", []int32{1}), c.Node(1)
		topic.Write("before", "spoiled", "after")
		n.Terminate()
		file := spoilValue(t, n, topic, "spoiled")
		n.Start()
		time.Sleep(time.Minute)
		topic.Write("later")

		for range 2 {
			for from, want := range map[kafka.Offset][]string{0: {"before"}, 2: {"after"}, 3: {"later"}} {
				if data, err := fetchOnce(c, topic, from); err != nil || !slices.Equal(recordtest.Values(data), want) {
					t.Errorf("from offset %d came %q and %v, want %q", from, data, err, want)
				}
			}
			if data, err := fetchOnce(c, topic, 1); len(data) > 0 || !errors.Is(err, kerr.KafkaStorageError) {
				t.Errorf("the damaged offset gave %q and %v", data, err)
			}
			if lost := n.Metric("highwater_log_damaged_offsets", "t", file, "1", "1"); lost != 1 {
				t.Errorf("the metric counts %v lost offsets", lost)
			}
			n.Kill()
			n.Start()
			c.AwaitActive(1)
			topic.AwaitLeader(1)
			time.Sleep(time.Second) // Too short for the scrubber to begin.
		}
		if lines := strings.Count(c.Journal(), "a segment is damaged"); lines != 3 || !c.Logged(file) {
			t.Errorf("three starts logged the damage %d times", lines)
		}

		deleteBefore(c, topic, 2)
		topic.Want("after", "later")
	})
}

func TestAFollowerThatRefusesABatchMakesItsLeaderFindTheDamage(t *testing.T) {
	cluster.Run(t, cluster.OneController("highwater.log.scrub.bytes.per.second=0"), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2})
		c.Node(2).Terminate()
		topic.Write("spoiled", "after")
		spoilValue(t, c.Node(1), topic, "spoiled")
		c.Node(2).Start()
		c.Await("the leader to find the damage", func() bool { return c.Logged("a segment is damaged") })

		deleteBefore(c, topic, 1)
		topic.AwaitISR(1, 2)
		topic.Want("after")
		topic.Delete() // Only one replica has the bytes below the start.
	})
}
