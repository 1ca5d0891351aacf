package scenario

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

const (
	groupLagSeries = "kafka_consumergroup_lag"
	oneCoordinator = "offsets.topic.num.partitions=1"
)

// commitAt commits the same offset for the first partitions of a topic.
func commitAt(t *testing.T, admin *kadm.Client, group, topic string, partitions int32, offset int64) {
	t.Helper()
	var offsets kadm.Offsets
	for p := range partitions {
		offsets.AddOffset(topic, p, offset, -1)
	}
	if err := admin.CommitAllOffsets(t.Context(), group, offsets); err != nil {
		t.Fatal(err)
	}
}

func awaitLag(c *cluster.Cluster, want []float64, labels ...string) {
	c.Await("the lag to be reported once", func() bool { return slices.Equal(seriesOf(c, groupLagSeries, labels...), want) })
}

func TestLagIsReportedOnceAndGoesWithItsTopicOrGroup(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		client := c.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
		admin := kadm.NewClient(client)
		if _, err := admin.CreateTopic(t.Context(), 3, 1, nil, "wide"); err != nil {
			t.Fatal(err)
		}
		for i := range int32(12) {
			if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "wide", Partition: i % 3}).FirstErr(); err != nil {
				t.Fatal(err)
			}
		}
		commitAt(t, admin, "behind", "wide", 3, 1)
		commitAt(t, admin, "ahead", "wide", 3, 50)
		awaitLag(c, []float64{9}, "consumergroup=behind", "topic=wide")
		awaitLag(c, []float64{0}, "consumergroup=ahead")

		if _, err := admin.DeleteGroup(t.Context(), "ahead"); err != nil {
			t.Fatal(err)
		}
		awaitLag(c, []float64{9})
		if members := seriesOf(c, "kafka_consumergroup_members"); len(members) != 1 {
			t.Errorf("one group is left, with members %v", members)
		}
		c.Track("wide").Delete()
		awaitLag(c, nil)
	})
}

func TestAScrapeDoesNotHangOnASilentLeaderAndItsLagIsAbsent(t *testing.T) {
	cluster.Run(t, cluster.OneController(oneCoordinator), func(t *testing.T, c *cluster.Cluster) {
		admin := kadm.NewClient(c.Client())
		c.CreateTopic("everywhere", abc).Write("a", "b")
		commitAt(t, admin, "g", "everywhere", 1, 0)
		coordinator := c.Watch(kafka.OffsetsTopic).Partition().Leader
		other := coordinator%3 + 1
		c.CreateTopic("near", []int32{coordinator}).Write("a")
		c.CreateTopic("far", []int32{other}).Write("a", "b", "c")
		commitAt(t, admin, "g", "near", 1, 0)
		commitAt(t, admin, "g", "far", 1, 0)

		time.Sleep(time.Minute)
		if now := c.Node(other).Scrape().Values(requestsServed, "request=ListOffsets"); now != nil {
			t.Errorf("with nobody scraping, the leader was asked %v times", now)
		}
		wantSeries(t, c.Node(coordinator), 3, groupLagSeries, "topic=far")
		wantSeries(t, c.Node(other), 1, requestsServed, "request=ListOffsets")

		c.Node(other).Isolate()
		began := time.Now()
		scrape := c.Node(coordinator).Scrape()
		if far, near := scrape.Values(groupLagSeries, "topic=far"), scrape.Values(groupLagSeries, "topic=near"); far != nil ||
			!slices.Equal(near, []float64{1}) || time.Since(began) > time.Second {
			t.Errorf("after %v, the lags are %v and %v", time.Since(began), far, near)
		}
		c.Node(other).Rejoin()
		awaitLag(c, []float64{3}, "topic=far")

		c.Node(coordinator).Isolate()
		c.AwaitFenced(coordinator)
		awaitLag(c, []float64{2}, "topic=everywhere")
		if members := seriesOf(c, "kafka_consumergroup_members"); len(members) != 1 {
			t.Errorf("%d brokers report the group", len(members))
		}
		c.Node(coordinator).Rejoin()
	})
}

func TestAnyGroupNameIsALabel(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, oneCoordinator), func(t *testing.T, c *cluster.Cluster) {
		admin := kadm.NewClient(c.Client())
		c.CreateTopic("t", []int32{1}).Write("a")
		labels := map[string]string{"a\xff": `a\xff`, "a\xfe": `a\xfe`, `a\xff`: `a\x5cxff`, "\"}\n# <b>": "\"}\n# <b>"}
		for name := range labels {
			commitAt(t, admin, name, "t", 1, 0)
		}
		for _, label := range labels {
			wantSeries(t, c.Node(1), 1, groupLagSeries, "consumergroup="+label)
		}
	})
}

func TestGroupsAreCountedByState(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, oneCoordinator, perPartition), func(t *testing.T, c *cluster.Cluster) {
		const groups = "kafka_coordinator_group_groupmetadatamanager_numgroups"
		n := c.Node(1)
		c.CreateTopic("t", []int32{1}).Write("a", "b", "c")
		commitAt(t, kadm.NewClient(c.Client()), "g", "t", 1, 1)
		wantSeries(t, n, 1, groups+"empty")
		wantSeries(t, n, 2, groupLagSeries, "consumergroup=g", "topic=t", "partition=0")
		wantSeries(t, n, 1, "kafka_consumergroup_current_offset", "consumergroup=g", "topic=t", "partition=0")

		c.Client(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"))
		c.Await("a rebalance", func() bool { return n.Metric(groups+"preparingrebalance") == 1 })
		c.Await("a stable group", func() bool { return n.Metric(groups+"stable") == 1 })
		wantSeries(t, n, 1, groups)
		wantSeries(t, n, 0, groups+"empty")
		wantSeries(t, n, 1, "kafka_consumergroup_members", "consumergroup=g")
	})
}

func TestWithoutTheSettingSeriesDoNotGrowWithPartitions(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, oneCoordinator), func(t *testing.T, c *cluster.Cluster) {
		admin := kadm.NewClient(c.Client())
		if _, err := admin.CreateTopic(t.Context(), 500, 1, nil, "wide"); err != nil {
			t.Fatal(err)
		}
		commitAt(t, admin, "g", "wide", 500, 0)
		series := 0
		for _, family := range c.Node(1).Scrape() {
			series += len(family.GetMetric())
		}
		if wantSeries(t, c.Node(1), 0, groupLagSeries); series > 200 {
			t.Errorf("500 partitions make %d series", series)
		}
	})
}
