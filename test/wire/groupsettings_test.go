package wire

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/test/cluster"
)

func TestTheBrokersGroupSettingsTakeEffect(t *testing.T) {
	shape := cluster.Combined(1,
		"group.max.size=1", "group.initial.rebalance.delay.ms=7000", "group.consumer.max.size=1", "group.consumer.assignors=range",
		"group.consumer.heartbeat.interval.ms=6000", "group.consumer.migration.policy=DISABLED", "offset.metadata.max.bytes=3")
	cluster.Run(t, shape, func(t *testing.T, nodes *cluster.Cluster) {
		c := connect(t, nodes, 1)
		source := c.create("t", 1)
		var classic *member
		want(t, took(func() { classic = c.stableMember("classic") }), 7*time.Second)
		second := c.newMember(classic.group)
		wantCode(t, second.join(second.joinRequest(3)).ErrorCode, kerr.GroupMaxSizeReached)
		wantCode(t, classic.commit(9, source, 1), kerr.OffsetMetadataTooLarge)

		m := c.newConsumer("consumer", "m", source)
		want(t, m.beatAt(m.generation).HeartbeatIntervalMillis, 6000)
		want(t, c.describeConsumerGroups(1, m.group)[0].AssignorName, "range")
		for group, err := range map[string]*kerr.Error{m.group: kerr.GroupMaxSizeReached, classic.group: kerr.GroupIDNotFound} {
			wantCode(t, ask[*kmsg.ConsumerGroupHeartbeatResponse](c, firstBeat(1, group, "other", source.name)).ErrorCode, err, group)
		}
	})
}

func TestAGroupsOwnSettingsReachItsMembers(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		m := c.newConsumer("g", "m", absent)
		c.configure(ofGroup(m.group), "consumer.heartbeat.interval.ms=9000", "consumer.session.timeout.ms=55000")
		want(t, m.beatAt(m.generation).HeartbeatIntervalMillis, 9000)
		want(t, took(func() {
			c.until("the silent member's removal", func() bool { return c.describeConsumerGroups(1, m.group)[0].State == "Empty" })
		}), 55*time.Second)
	})
}

func TestOffsetsAreStoredInTheChosenCodecAndExpireWithTheirGroup(t *testing.T) {
	shape := cluster.Combined(1,
		"offsets.topic.num.partitions=1", "offsets.topic.compression.codec=4", "offsets.retention.minutes=1", "offsets.retention.check.interval.ms=200")
	cluster.Run(t, shape, func(t *testing.T, nodes *cluster.Cluster) {
		c := connect(t, nodes, 1)
		source, m := c.create("t", 1), c.newMember("g")
		wantCode(t, m.commit(9, source, 5), nil)
		stored := c.fetchOne(fetchRequest(12, topic{name: kafka.OffsetsTopic}, at(0, 0)))
		want(t, record.Batch(stored.RecordBatches).Codec(), record.Zstd)

		want(t, took(func() { c.until("expiry", func() bool { return c.committed(m.group, source, 0) == -1 }) }), time.Minute)
		want(t, c.describeGroup(5, m.group).State, "Dead")
	})
}
