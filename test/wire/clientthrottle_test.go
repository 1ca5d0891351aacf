package wire

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
)

func batchOfAbout(bytes int) []byte { return recordtest.Batch(strings.Repeat("x", bytes)) }

// wantRate repeats move, which ignores throttle times, for 30 s.
func wantRate(t *testing.T, rate int, move func() (bytes int)) {
	t.Helper()
	start, total := time.Now(), 0
	for total < 60*rate {
		bytes := move()
		if time.Since(start) > 30*time.Second {
			break
		}
		total += bytes
	}
	if share := float64(total) / 30 / float64(rate); share < 0.85 || share > 1.15 {
		t.Errorf("moved %.2f times the quota", share)
	}
}

func TestByteRatesHoldFromAColdStartForSmallAndLargeRequests(t *testing.T) {
	for size, rate := range map[int]int{1000: 20_000, 1_040_000: 1 << 20} {
		story := func(t *testing.T, c *client) {
			made, batch := c.create("limited", 1), batchOfAbout(size)
			c.setQuota("client-id=wire", "producer_byte_rate", float64(rate))
			c.setQuota("user=ANONYMOUS", "consumer_byte_rate", float64(rate))
			wantRate(t, rate, func() int {
				wantCode(t, c.produce(12, -1, made, 0, batch).ErrorCode, nil)
				return len(batch)
			})
			wantRate(t, rate, func() int { return len(c.fetchOne(fetchRequest(12, made, at(0, 0))).RecordBatches) })
		}
		t.Run(fmt.Sprint(size), func(t *testing.T) { alone(t, story) })
	}
}

func TestEveryVersionIsToldAtOnceAndThenNotReadFrom(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made, batch := c.create("told", 1), batchOfAbout(40_000)
		c.setQuota("client-id", "producer_byte_rate", 10_000)
		c.setQuota("client-id", "consumer_byte_rate", 10_000)
		var requests []kmsg.Request
		for _, v := range c.versions(kmsg.Produce, 3) {
			requests = append(requests, produceRequest(v, 1, made, 0, batch))
		}
		for _, v := range c.versions(kmsg.Fetch, 4) {
			requests = append(requests, fetchRequest(v, made, at(0, 0)))
		}
		for _, request := range requests {
			label := fmt.Sprint(kmsg.NameForKey(request.Key()), request.GetVersion())
			var told int32
			want(t, took(func() { told, _ = ask[kmsg.Response](c, request).(kmsg.ThrottleResponse).Throttle() }), 0, label)
			want(t, told/100, 30, label, "tenths of a second")
			want(t, took(func() { c.metadata(13) }), 3*time.Second, label)
			time.Sleep(time.Second)
		}
	})
}

func TestWritesWithoutAcksAreThrottledAndAHangUpLosesNone(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		c, other := connect(t, nodes, 1), connect(t, nodes, 1)
		made := c.create("unacknowledged", 1)
		c.setQuota("user", "producer_byte_rate", 10)
		for range 3 {
			c.send(produceRequest(12, 0, made, 0, batchOfAbout(300)))
		}
		time.Sleep(10 * time.Second)
		want(t, len(other.read(made)), 1, "while muted")
		c.hangUp()
		time.Sleep(time.Second)
		want(t, len(other.read(made)), 3, "after the hang-up")
	})
}

func TestAMutedConnectionDoesNotHoldUpAShutdown(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		c := connect(t, nodes, 1)
		made := c.create("muted", 1)
		c.setQuota("user", "producer_byte_rate", 1)
		c.produce(12, 1, made, 0, batchOfAbout(1000))
		c.send(greeting(0))
		time.Sleep(time.Second)
		want(t, took(nodes.Node(1).Terminate), 0)
		want(t, c.receive(greeting(0).ResponseKind()), false, "a reply")
		nodes.Node(1).Start()
		nodes.AwaitReady()
		want(t, c.quotas(1, false, nil), []float64{1}, "after a restart")
	})
}

func TestRequestPercentageChargesForWorkAndNotForWaiting(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("busy", 1)
		c.setQuota("client-id=wire", "request_percentage", 0.015) // Ten requests a second, on fake time.
		want(t, ask[*kmsg.FetchResponse](c, waiting(fetchRequest(12, made, at(0, 0)), 5*time.Second)).ThrottleMillis, 0)
		var told int32
		want(t, took(func() {
			for range 60 {
				told = c.metadata(13).ThrottleMillis
			}
		}), 5*time.Second)
		want(t, told/10, 10, "hundredths of a second")
	})
}

func TestClientQuotasLeaveReplicationAlone(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		made, c := tracked(nodes.CreateTopic("copied", []int32{1, 2, 3})), connect(t, nodes, 1)
		c.setQuota("user", "consumer_byte_rate", 1000)
		c.setQuota("user client-id", "request_percentage", 0.0001)
		for range 5 {
			wantCode(t, c.produce(12, -1, made, 0, batchOfAbout(100_000)).ErrorCode, nil)
		}
		want(t, len(nodes.Image().Topic("copied").Partitions[0].ISR), 3)
		for _, entry := range []kmsg.AlterClientQuotasRequestEntry{
			quotaOn("user", "consumer_byte_rate", 0), quotaOn("user client-id", "request_percentage", 0),
		} {
			entry.Ops[0].Remove = true
			c.alterQuotas(1, entry) // The story ends by reading everything.
		}
	})
}

func TestMutationsBeyondTheQuotaAreRefusedInNewVersionsAndDelayedInOld(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		admin := connect(t, nodes, 1)
		kept := admin.create("kept", 1)
		admin.create("doomed", 2)
		admin.setQuota("client-id=wire", "controller_mutation_rate", 1)
		fresh := func() *client { return connect(t, nodes, 2) }

		tried := createRequest(7, newTopic("tried", 100, 1))
		tried.ValidateOnly = true
		wantCode(t, ask[*kmsg.CreateTopicsResponse](admin, tried).Topics[0].ErrorCode, nil)
		reply := ask[*kmsg.CreateTopicsResponse](admin, createRequest(6, newTopic("large", 21, 1), newTopic("late", 1, 1)))
		wantCode(t, reply.Topics[0].ErrorCode, nil, "with no debt")
		wantCode(t, reply.Topics[1].ErrorCode, kerr.ThrottlingQuotaExceeded)
		want(t, (reply.ThrottleMillis+500)/1000, 10, "seconds")
		wantCode(t, fresh().createPartitions(3, grown("kept", 2))[0].ErrorCode, kerr.ThrottlingQuotaExceeded)
		wantCode(t, fresh().deleteTopics(5, kept)[0].ErrorCode, kerr.ThrottlingQuotaExceeded)

		wantCode(t, fresh().createTopics(5, newTopic("old", 1, 1))[0].ErrorCode, nil)
		wantCode(t, fresh().createPartitions(2, grown("kept", 4))[0].ErrorCode, nil)
		old := fresh()
		wantCode(t, old.deleteTopics(4, topic{name: "doomed"})[0].ErrorCode, nil)
		want(t, took(func() { old.metadata(13) }), (10+1+3+2)*time.Second)
		wantCode(t, admin.createTopics(7, newTopic("late", 1, 1))[0].ErrorCode, nil, "once the debt is paid")
	})
}
