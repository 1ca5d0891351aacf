package scenario

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

const (
	requestsServed = "kafka_network_requestmetrics_requests_total"
	replyErrors    = "kafka_network_requestmetrics_errors_total"
	perPartition   = "highwater.metrics.per.partition.enable=true"
)

// seriesOf returns a series' values on all running nodes.
func seriesOf(c *cluster.Cluster, name string, labels ...string) (values []float64) {
	for _, n := range c.Nodes() {
		if n.Running() {
			values = append(values, n.Scrape().Values(name, labels...)...)
		}
	}
	return values
}

func wantSeries(t *testing.T, n *cluster.Node, want float64, name string, labels ...string) {
	t.Helper()
	if got := n.Scrape().Values(name, labels...); !slices.Equal(got, []float64{want}) {
		t.Errorf("%s%q on node %d is %v, want %v", name, labels, n.ID, got, want)
	}
}

func TestRequestsAreCountedAndTimedByAPI(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic, leader := c.CreateTopic("t", []int32{1, 2}), c.Node(1)
		// With acks=all this would take time too, if the follower asked before the leader led, and backed off.
		topic.Offer(1, 1, "a").Want(nil)
		hold := stall(c, 2)
		write := topic.Offer(1, -1, "b")
		time.Sleep(3 * time.Second)
		hold.Release()
		write.Want(nil)
		topic.Offer(2, 1, "c").Want(kerr.NotLeaderForPartition)
		if _, err := fetchOnce(c, topic, 99); err == nil {
			t.Fatal("a fetch beyond the end succeeded")
		}
		cluster.Ask[*kmsg.CreateTopicsResponse](c, 3, cluster.CreateRequest("t", abc))
		cluster.Ask[*kmsg.CreateTopicsResponse](c, 3, cluster.CreateRequest("t", abc))

		wantSeries(t, leader, 2, requestsServed, "request=Produce", "version=12")
		wantSeries(t, leader, 2, replyErrors, "request=Produce", "error=NONE")
		wantSeries(t, leader, 3, "highwater_request_duration_seconds", "request=Produce")
		wantSeries(t, leader, 3000, "kafka_network_requestmetrics_totaltimems", "request=Produce")
		wantSeries(t, leader, 1, requestsServed, "request=FetchConsumer")
		wantSeries(t, leader, 1, replyErrors, "request=Fetch", "error=OFFSET_OUT_OF_RANGE")
		wantSeries(t, c.Node(2), 1, replyErrors, "request=Produce", "error=NOT_LEADER_OR_FOLLOWER")
		wantSeries(t, c.Node(2), 0, "kafka_server_brokertopicmetrics_failedproducerequests_total", "topic=t")
		wantSeries(t, c.Node(3), 2, replyErrors, "request=CreateTopics", "error=TOPIC_ALREADY_EXISTS")
		c.Await("the follower's bytes to match", func() bool {
			sent := leader.Metric("kafka_server_brokertopicmetrics_replicationbytesout_total")
			return sent > 0 && sent == c.Node(2).Metric("kafka_server_brokertopicmetrics_replicationbytesin_total")
		})
		if followers, all := leader.Metric(requestsServed, "FetchFollower"), leader.Metric(requestsServed, "Fetch"); followers == 0 || all != followers+1 {
			t.Errorf("of %v fetches, %v were a follower's", all, followers)
		}
	})
}

func TestConnectionsAndThrottlingAreCounted(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, c *cluster.Cluster) {
		const open = "kafka_server_socket_server_metrics_connection_count"
		n := c.Node(1)
		before := n.Metric(open, "PLAINTEXT")
		conn, err := c.Dial(t.Context(), n.Address())
		if err != nil {
			t.Fatal(err)
		}
		c.Await("one more connection", func() bool { return n.Metric(open, "PLAINTEXT") == before+1 })
		_ = conn.Close()
		c.Await("one fewer", func() bool { return n.Metric(open, "PLAINTEXT") == before })

		topic := c.CreateTopic("t", []int32{1})
		cluster.Ask[*kmsg.AlterClientQuotasResponse](c, 1, &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
			Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id"}},
			Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "producer_byte_rate", Value: 100}},
		}}})
		topic.Write(string(make([]byte, 10_000)))
		wantSeries(t, n, 1, "highwater_throttled_requests_total", "quota=producer_byte_rate")
		wantSeries(t, n, 0, "highwater_throttled_requests_total", "quota=consumer_byte_rate")
		if waits := n.Metric("highwater_throttle_seconds_total"); waits < 80 || waits > 110 {
			t.Errorf("a hundred seconds' worth of bytes cost %v s", waits)
		}
	})
}

func TestFailedWritesAndReadsAreCountedByTopic(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic, n := c.CreateTopic("t", []int32{1}, "max.message.bytes=1000"), c.Node(1)
		topic.Write("before", "spoiled", "after")
		n.Terminate()
		spoilValue(t, n, topic, "spoiled")
		n.Start()
		time.Sleep(time.Minute)
		topic.Offer(1, 1, string(make([]byte, 2000))).Want(kerr.MessageTooLarge)
		if _, err := fetchOnce(c, topic, 1); err == nil {
			t.Fatal("damage was served")
		}
		wantSeries(t, n, 1, "kafka_server_brokertopicmetrics_failedproducerequests_total", "topic=t")
		wantSeries(t, n, 1, "kafka_server_brokertopicmetrics_failedfetchrequests_total", "topic=t")
		topic.AllowLoss()
		topic.Delete()
		c.Await("the topic's series to go", func() bool {
			return seriesOf(c, "kafka_server_brokertopicmetrics_failedproducerequests_total") == nil
		})
	})
}

func TestUnknownTopicsAddNoSeries(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, "auto.create.topics.enable=false", perPartition), func(t *testing.T, c *cluster.Cluster) {
		count := func(name string) (series int) {
			cluster.Ask[*kmsg.ProduceResponse](c, 1, &kmsg.ProduceRequest{Version: 9, Acks: 1, Topics: []kmsg.ProduceRequestTopic{
				{Topic: name, Partitions: make([]kmsg.ProduceRequestTopicPartition, 1)},
			}})
			cluster.Ask[*kmsg.FetchResponse](c, 1, &kmsg.FetchRequest{Version: 6, ReplicaID: -1, Topics: []kmsg.FetchRequestTopic{
				{Topic: name, Partitions: make([]kmsg.FetchRequestTopicPartition, 1)},
			}})
			for _, family := range c.Node(1).Scrape() {
				series += len(family.GetMetric())
			}
			return series
		}
		first := count("missing")
		for i := range 5 {
			if now := count(fmt.Sprint("\xff", i)); now != first {
				t.Fatalf("the series grew from %d to %d", first, now)
			}
		}
		wantSeries(t, c.Node(1), 6, replyErrors, "request=Produce", "error=UNKNOWN_TOPIC_OR_PARTITION")
	})
}

func TestTheControllerCountsBrokersAndElections(t *testing.T) {
	cluster.Run(t, cluster.Separate("auto.leader.rebalance.enable=false"), func(t *testing.T, c *cluster.Cluster) {
		const prefix, unclean = "kafka_controller_kafkacontroller_", "kafka_controller_controllerstats_uncleanleaderelections_total"
		topic, active := c.CreateTopic("t", []int32{1, 2}, "unclean.leader.election.enable=true"), c.Controller()
		wantSeries(t, active, 3, prefix+"activebrokercount")
		wantSeries(t, active, 0, prefix+"preferredreplicaimbalancecount")
		c.Node(2).Kill()
		topic.AwaitISR(1)
		c.Node(1).Kill()
		topic.AwaitLeader(-1)
		wantSeries(t, active, 2, prefix+"fencedbrokercount")
		wantSeries(t, active, 0, unclean)
		c.Node(2).Start()
		topic.AwaitLeader(2)
		c.AwaitReady()
		wantSeries(t, active, 1, unclean)
		wantSeries(t, active, 1, prefix+"preferredreplicaimbalancecount")
		wantSeries(t, active, 1, prefix+"globalpartitioncount")
	})
}

func TestRaftSeriesFollowAFailover(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		const prefix, changes = "kafka_server_raftmetrics_", "highwater_raft_leader_changes_total"
		old, broker := c.Controller(), c.Node(1)
		wantSeries(t, old, 1, prefix+"current_state", "current_state=leader")
		wantSeries(t, broker, 1, prefix+"current_state", "current_state=observer")
		changesBefore, termBefore := broker.Metric(changes), broker.Metric(prefix+"current_epoch")
		old.Isolate()
		c.Await("a successor", func() bool { return broker.Quorum().Leader >= 0 && broker.Quorum().Leader != old.ID })
		time.Sleep(10 * time.Second)
		c.CreateTopic("t", abc)
		time.Sleep(time.Second)

		successor := c.Controller()
		wantSeries(t, old, 1, prefix+"current_state", "current_state=unattached")
		wantSeries(t, old, 0, "highwater_ready")
		wantSeries(t, broker, float64(successor.ID), prefix+"current_leader")
		wantSeries(t, broker, changesBefore+1, changes)
		wantSeries(t, broker, successor.Metric(prefix+"high_watermark"), "highwater_raft_applied_index")
		wantSeries(t, successor, 0, "highwater_raft_member_lag_entries", "member=1")
		if successor.Metric("highwater_raft_member_lag_entries", fmt.Sprint(old.ID)) == 0 || broker.Metric(prefix+"current_epoch") <= termBefore {
			t.Error("the old leader shows no lag, or the term has not risen")
		}
		old.Rejoin()
	})
}

func TestDiskSeriesFollowWrites(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, perPartition), func(t *testing.T, c *cluster.Cluster) {
		n := c.Node(1)
		n.Disk.SetCapacity(1 << 30)
		topic := c.CreateTopic("t", []int32{1})
		time.Sleep(10 * time.Second)
		before := n.Metric("highwater_log_dir_free_bytes")
		topic.Write(string(make([]byte, 100_000)), "b")
		written := n.Metric("kafka_server_brokertopicmetrics_bytesin_total")
		wantSeries(t, n, 1<<30, "highwater_log_dir_capacity_bytes", "directory="+cluster.DataDir)
		wantSeries(t, n, written, "highwater_log_dir_size_bytes", "directory="+cluster.DataDir)
		wantSeries(t, n, written, "kafka_log_log_size", "topic=t", "partition=0")
		wantSeries(t, n, 2, "kafka_log_log_logendoffset", "topic=t", "partition=0")
		wantSeries(t, n, 1, "kafka_cluster_partition_insyncreplicascount", "topic=t", "partition=0")
		if taken := before - n.Metric("highwater_log_dir_free_bytes"); written < 100_000 || taken < written {
			t.Errorf("%v bytes took %v of the volume", written, taken)
		}
	})
}
