package scenario

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
)

const oneOffsetsPartition = "offsets.topic.num.partitions=1"

// offsets commits and fetches groups' offsets in one partition, at chosen brokers.
type offsets struct {
	*cluster.Topic // __consumer_offsets, led at first by broker 1

	t *testing.T
	c *cluster.Cluster
}

func newOffsets(t *testing.T, c *cluster.Cluster, settings ...string) offsets {
	c.CreateTopic("t", abc)
	// Made by hand, to know its leader, and untracked, because no client may write to it.
	request := cluster.CreateRequest(kafka.OffsetsTopic, abc, append(settings, "cleanup.policy=compact", minISR2)...)
	created := cluster.Ask[*kmsg.CreateTopicsResponse](c, 1, request).Topics[0]
	if created.ErrorCode != 0 {
		t.Fatal(kerr.ErrorForCode(created.ErrorCode))
	}
	o := offsets{c.Watch(kafka.OffsetsTopic), t, c}
	o.await(1, "g", -1)
	return o
}

// offer sends one commit, once, and does not wait.
func (o offsets) offer(broker int32, group string, offset int64) <-chan error {
	address, result := o.c.Node(broker).Address(), make(chan error, 1)
	go func() {
		reply, err := o.c.Send(o.t.Context(), address, &kmsg.OffsetCommitRequest{
			Version: 9, Group: group, Generation: -1,
			Topics: []kmsg.OffsetCommitRequestTopic{{Topic: "t", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset}}}},
		})
		if err == nil {
			err = kerr.ErrorForCode(reply.(*kmsg.OffsetCommitResponse).Topics[0].Partitions[0].ErrorCode)
		}
		result <- err
	}()
	return result
}

func (o offsets) commit(broker int32, group string, offset int64) {
	o.t.Helper()
	if err := <-o.offer(broker, group, offset); err != nil {
		o.t.Fatalf("committing %d at broker %d: %v", offset, broker, err)
	}
}

func (o offsets) fetch(broker int32, group string) (int64, error) {
	reply := cluster.Ask[*kmsg.OffsetFetchResponse](o.c, broker, &kmsg.OffsetFetchRequest{
		Version: 7, Group: group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{0}}},
	})
	if reply.ErrorCode != 0 {
		return -1, kerr.ErrorForCode(reply.ErrorCode)
	}
	return reply.Topics[0].Partitions[0].Offset, kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode)
}

// await requires the first offset that a broker shows to be want.
func (o offsets) await(broker int32, group string, want int64) {
	o.t.Helper()
	o.c.Await(fmt.Sprint("broker ", broker, " to serve ", group), func() bool {
		got, err := o.fetch(broker, group)
		if err == nil && got != want || err != nil && !kerr.IsRetriable(err) {
			o.t.Fatalf("broker %d shows %d (%v) for %s, want %d", broker, got, err, group, want)
		}
		return err == nil
	})
}

func TestACommitThatWaitsAtADeposedCoordinatorFails(t *testing.T) {
	cluster.Run(t, cluster.Separate("offsets.commit.timeout.ms=100000"), func(t *testing.T, c *cluster.Cluster) {
		o := newOffsets(t, c)
		o.commit(1, "g", 1)
		stall(c, 2)
		stall(c, 3)
		c.Node(1).IsolateFromNodes()
		doomed := o.offer(1, "g", 99)
		o.AwaitLeader(2)

		// Broker 1 cuts the commit, refills its log past that offset, and leads again.
		c.Heal()
		o.await(2, "g", 1)
		o.commit(2, "other", 2)
		o.commit(2, "other", 3)
		c.AwaitReady()
		o.AwaitISR(abc...)
		c.Node(2).Terminate()
		o.AwaitLeader(1)
		if err := <-doomed; !errors.Is(err, kerr.NotCoordinator) {
			t.Errorf("the commit got %v", err)
		}
		o.await(1, "g", 1)
		o.await(1, "other", 3)
	})
}

func TestAnOffsetIsNeitherAcknowledgedNorShownBeforeItIsReplicated(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		o := newOffsets(t, c)
		o.commit(1, "g", 1)
		stall(c, 2)
		stall(c, 3)
		if err := <-o.offer(1, "g", 2); !errors.Is(err, kerr.CoordinatorNotAvailable) {
			t.Errorf("the commit got %v", err)
		}
		if got, err := o.fetch(1, "g"); err == nil && got != 1 {
			t.Errorf("the fetch showed %d", got)
		}
		c.Node(1).Kill()
		c.Heal()
		o.await(2, "g", 1)
	})
}

func TestANewCoordinatorWithAStaleHighWatermarkShowsNoOlderOffset(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		o := newOffsets(t, c)
		o.commit(1, "g", 1)

		// The commit waits for broker 3, and broker 2 never hears that it got there.
		slow := stall(c, 3)
		acknowledged := o.offer(1, "g", 2)
		c.Await("broker 2 to hold the commit", func() bool { return len(o.Stored(2)) == 2 })
		c.Hold(cluster.Replies(kmsg.Fetch, 1, 2))
		slow.Release()
		if err := <-acknowledged; err != nil {
			t.Fatal(err)
		}
		c.Hold(cluster.Requests(kmsg.Fetch, 3, 2))
		c.Node(1).Kill()
		o.AwaitLeader(2)
		for range 3 {
			if got, err := o.fetch(2, "g"); err == nil && got != 2 {
				t.Errorf("below the stale high watermark, the fetch showed %d", got)
			}
		}
		c.Heal()
		o.await(2, "g", 2)
	})
}

func TestACoordinatorServesNothingWhileItLoadsAndSurvivesACompactionMeanwhile(t *testing.T) {
	cluster.Run(t, cluster.Separate("highwater.log.dir.hang.timeout.ms=600000"), func(t *testing.T, c *cluster.Cluster) {
		const groups, rounds = 3, 10
		o := newOffsets(t, c, "segment.ms=1000", "min.cleanable.dirty.ratio=0", "min.compaction.lag.ms=60000")
		for i := range groups * rounds {
			o.commit(1, fmt.Sprint("g", i%groups), int64(i/groups))
			time.Sleep(600 * time.Millisecond)
		}

		// Only the first read stalls, which is the load's: the cleaner's come later.
		var reads atomic.Int32
		resume := make(chan struct{})
		release := sync.OnceFunc(func() { close(resume) })
		defer release()
		c.Node(2).Disk.SetHook(func(op memfs.Op) error {
			if op.Kind == memfs.OpRead && op.Path == o.Dir()+"/"+firstSegment && reads.Add(1) == 1 {
				<-resume
			}
			return nil
		})
		c.Node(1).Terminate()
		c.Await("the load to begin", func() bool { return reads.Load() > 0 })
		c.Await("a compaction", func() bool {
			_, fetchErr := o.fetch(2, "g0")
			commitErr := <-o.offer(2, "g0", 99)
			if !errors.Is(fetchErr, kerr.CoordinatorLoadInProgress) || !errors.Is(commitErr, kerr.CoordinatorLoadInProgress) {
				t.Fatalf("during the load a fetch got %v, and a commit %v", fetchErr, commitErr)
			}
			return len(o.Stored(2)) < groups*rounds/2
		})
		release()
		for g := range groups {
			o.await(2, fmt.Sprint("g", g), rounds-1)
		}
	})
}
