package replicamanager

import (
	"strings"
	"testing"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/partition"
	"highwater/internal/record/recordtest"
	"highwater/internal/vfs"
)

func TestHighWatermarksAreCheckpointedAndRestored(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		wantCheckpoint := func(line string) {
			t.Helper()
			text, err := vfs.ReadFile(b.disk.PowerCut(), "/data/replication-offset-checkpoint")
			if !strings.Contains(string(text), line) {
				t.Fatalf("the checkpoint is %q, %v; want %q in it", text, err, line)
			}
		}
		b.createTopic([]int32{1, 2})
		b.write("a", "b", "c")
		b.reach(2, 1)
		time.Sleep(5*time.Second + time.Millisecond)
		wantCheckpoint("events 0 1\n")

		b.reach(2, 2)
		b.stop()
		wantCheckpoint("events 0 2\n")
		b.start()
		b.elect(self)
		b.wantValues(b.fetch(consumer(0), readAt(0)).now(t), "a", "b")
	})
}

func TestShutdownStopsFetchersAndRemovesMetrics(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.stop()
		if families, _ := b.registry.Gather(); len(families) > 0 || !b.fetchers.closed {
			t.Errorf("%d metrics remain; fetchers closed: %v", len(families), b.fetchers.closed)
		}
		if b.send(b.orders())[0] == nil {
			t.Error("an order was taken after shutdown")
		}
	})
}

func TestMetricsFollowThePartitions(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		want := func(name string, value int, label ...string) {
			t.Helper()
			if got := b.metric("kafka_server_"+name, label...); got != float64(value) {
				t.Errorf("%s is %v, want %d", name, got, value)
			}
		}
		wantHealth := func(underReplicated, atMin, underMin int) {
			t.Helper()
			want("replicamanager_underreplicatedpartitions", underReplicated)
			want("replicamanager_atminisrpartitioncount", atMin)
			want("replicamanager_underminisrpartitioncount", underMin)
		}
		b.createTopic(three, "min.insync.replicas=2")
		b.cluster.AddTopic("followed", nil, []int32{2, 1})
		b.send(b.orders())
		want("replicamanager_leadercount", 1)
		want("replicamanager_partitioncount", 2)
		wantHealth(0, 0, 0)

		b.produce(1, "a", "b")
		size := len(recordtest.Batch("a", "b"))
		b.reach(2, 0)
		b.reach(2, 2)
		b.reach(3, 2)
		b.wantValues(b.fetch(consumer(0), readAt(0)).now(t), "a", "b")
		want("brokertopicmetrics_messagesin_total", 2, "events")
		want("brokertopicmetrics_bytesin_total", size, "events")
		want("brokertopicmetrics_bytesout_total", size, "events")
		want("brokertopicmetrics_replicationbytesout_total", size, "events")

		followed, _ := b.hosted.find(kafka.TopicPartition{Topic: "followed"})
		cursor, _ := followed.Cursor(0)
		_, err := followed.Replicate(cursor, partition.Fetched{HighWatermark: 40})
		b.must(err)
		want("replicafetchermanager_maxlag", 40)

		b.setISR(1, 2)
		wantHealth(1, 1, 0)
		b.setISR(1)
		wantHealth(1, 0, 1)

		b.cluster.DeleteTopic(events.Topic)
		b.publish()
		want("brokertopicmetrics_bytesin_total", -1, "events")
		want("replicamanager_leadercount", 0)
	})
}

func TestABrokerIsInSyncOnceItHasItsRolesAndIsInEachISR(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		want := func(want bool) {
			t.Helper()
			if b.InSync(b.cluster.Image()) != want {
				t.Fatalf("InSync is %v", !want)
			}
		}
		b.cluster.AddTopic(events.Topic, nil, []int32{2, 1})
		want(false)
		b.send(b.orders())
		want(true)
		b.setISR(2)
		want(false)
		b.change(func(p *metadata.Partition) { p.Leader, p.ISR = -1, nil })
		want(true)
	})
}
