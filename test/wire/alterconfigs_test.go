package wire

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

func TestListsAreEditedFromTheValueInForce(t *testing.T) {
	alone(t, func(_ *testing.T, c *client) {
		c.create("t", 1)
		for _, step := range [][2]string{
			{"cleanup.policy+=compact", "delete,compact"}, {"cleanup.policy+=compact", "delete,compact"},
			{"cleanup.policy-=delete", "compact"}, {"cleanup.policy-=compact", ""},
		} {
			c.configure(ofTopic("t"), step[0])
			c.wantConfig(ofTopic("t"), "cleanup.policy", step[1]+" DYNAMIC_TOPIC")
		}
		c.configure(ofCluster, "log.cleanup.policy+=compact")
		c.configure(ofCluster, "log.cleanup.policy-=delete")
		c.create("inherits", 1)
		c.configure(ofTopic("inherits"), "cleanup.policy+=compact")
		c.wantConfig(ofTopic("inherits"), "cleanup.policy", "compact DYNAMIC_TOPIC")
	})
}

func TestAlterConfigsReplacesEverythingThatWasSet(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.create("t", 1)
		for _, v := range c.versions(kmsg.AlterConfigs, 0) {
			c.configure(ofTopic("t"), "segment.ms=5000", "-retention.ms")
			request := &kmsg.AlterConfigsRequest{Version: v, ValidateOnly: true, Resources: []kmsg.AlterConfigsRequestResource{{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t",
				Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "retention.ms", Value: new("7000")}},
			}}}
			wantCode(t, ask[*kmsg.AlterConfigsResponse](c, request).Resources[0].ErrorCode, nil, v)
			c.wantConfig(ofTopic("t"), "segment.ms", "5000 DYNAMIC_TOPIC")

			request.ValidateOnly = false
			wantCode(t, ask[*kmsg.AlterConfigsResponse](c, request).Resources[0].ErrorCode, nil, v)
			c.wantConfig(ofTopic("t"), "segment.ms", "604800000 DEFAULT")
			c.wantConfig(ofTopic("t"), "retention.ms", "7000 DYNAMIC_TOPIC")
		}
	})
}

func TestValidatingAnEditChangesNothing(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.create("t", 1)
		for _, v := range c.versions(kmsg.IncrementalAlterConfigs, 0) {
			request := &kmsg.IncrementalAlterConfigsRequest{Version: v, ValidateOnly: true}
			request.Resources = append(request.Resources, ofTopic("t").edited("retention.ms=1"), ofCluster.edited("log.retention.ms=soon"))
			got := ask[*kmsg.IncrementalAlterConfigsResponse](c, request).Resources
			wantCode(t, got[0].ErrorCode, nil, v)
			wantCode(t, got[1].ErrorCode, kerr.InvalidRequest, v)
			c.wantConfig(ofTopic("t"), "retention.ms", "604800000 DEFAULT")
		}
	})
}

func TestABadEditFailsItsResourceAloneAndChangesNothing(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.create("t", 1)
		c.create("neighbour", 1)
		topic, broker, group := ofTopic("t"), ofBroker("1"), ofGroup("g")
		for _, test := range []struct {
			r           configurable
			edits, says string
			err         *kerr.Error
		}{
			{topic, "segment.ms=5 no.such=1", "no.such", kerr.InvalidConfig},
			{topic, "retention.ms=-2", "retention.ms", kerr.InvalidConfig},
			{topic, "retention.ms+=1", "not a list", kerr.InvalidConfig},
			{topic, "cleanup.policy+=shred", "shred", kerr.InvalidConfig},
			{topic, "min.compaction.lag.ms=5 max.compaction.lag.ms=4", "must not exceed", kerr.InvalidConfig},
			{topic, "remote.storage.enable=true", "tiered storage", kerr.InvalidConfig},
			{topic, "follower.replication.throttled.replicas=all", "partition:broker", kerr.InvalidConfig},
			{topic, "retention.ms", "no value", kerr.InvalidRequest},
			{topic, "retention.ms=1 -retention.ms", "more than once", kerr.InvalidRequest},
			{ofTopic("absent"), "retention.ms=1", "absent", kerr.UnknownTopicOrPartition},
			{ofTopic(""), "retention.ms=1", "brokers", kerr.InvalidRequest},
			{broker, "log.retention.hours=1", "dynamically", kerr.InvalidRequest},
			{broker, "num.io.threads=1", "dynamically", kerr.InvalidRequest},
			{broker, "log.segment.bytes=1", "1048576", kerr.InvalidRequest},
			{broker, "min.insync.replicas=2", "between brokers", kerr.InvalidConfig},
			{ofCluster, "num.partitions=3", "dynamically", kerr.InvalidRequest},
			{ofBroker("2"), "log.retention.ms=1", "not registered", kerr.InvalidRequest},
			{ofBroker("one"), "log.retention.ms=1", "id", kerr.InvalidRequest},
			{group, "share.session.timeout.ms=50000", "unsupported", kerr.InvalidConfig},
			{group, "consumer.session.timeout.ms=1", "45000 to 60000", kerr.InvalidConfig},
			{group, "consumer.heartbeat.interval.ms=15001", "5000 to 15000", kerr.InvalidConfig},
			{ofGroup(""), "consumer.session.timeout.ms=50000", "name", kerr.InvalidRequest},
			{ofGroup("\xff"), "consumer.session.timeout.ms=50000", "UTF-8", kerr.InvalidRequest},
			{configurable{64, "x"}, "a=b", "type 64", kerr.InvalidRequest},
		} {
			c.configure(ofTopic("neighbour"), "-segment.ms")
			before := c.describeConfigs(4, test.r)
			got := c.alterConfigs(test.r.edited(strings.Fields(test.edits)...), ofTopic("neighbour").edited("segment.ms=9000"))
			wantCode(t, got[0].ErrorCode, test.err, test.edits)
			if got[0].ErrorMessage == nil || !strings.Contains(*got[0].ErrorMessage, test.says) {
				t.Errorf("%s: %s does not mention %q", test.edits, sourced(got[0].ErrorMessage, 0), test.says)
			}
			want(t, c.describeConfigs(4, test.r), before, test.edits)
			c.wantConfig(ofTopic("neighbour"), "segment.ms", "9000 DYNAMIC_TOPIC")
		}
		for _, got := range c.alterConfigs(topic.edited("segment.ms=1"), topic.edited("retention.ms=1")) {
			wantCode(t, got.ErrorCode, kerr.InvalidRequest, "a resource that is named twice")
		}
	})
}

func TestAGroupsSettingsOverrideTheBrokers(t *testing.T) {
	alone(t, func(_ *testing.T, c *client) {
		c.configure(ofGroup("g"), "consumer.session.timeout.ms=50000", "consumer.assignment.interval.ms=0")
		c.wantConfig(ofGroup("g"), "consumer.assignment.interval.ms", "0 GROUP")
		c.wantConfig(ofGroup("g"), "consumer.session.timeout.ms", "50000 GROUP")
		c.wantConfig(ofGroup("g"), "consumer.heartbeat.interval.ms", "5000 DEFAULT")
		c.wantConfig(ofGroup("other"), "consumer.session.timeout.ms", "45000 DEFAULT")
	})
}

func TestTimestampsAndCompressionChangeWithNoRestart(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		topic := c.create("t", 1)
		wantStored := func(codec record.Codec, appendTime bool) {
			t.Helper()
			written := c.write(topic, "value")
			batch := record.Batch(c.fetchOne(fetchRequest(17, topic, at(0, written.BaseOffset))).RecordBatches)
			want(t, batch.Codec(), codec)
			want(t, []bool{batch.IsLogAppendTime(), written.LogAppendTime != -1}, []bool{appendTime, appendTime})
		}
		wantStored(record.None, false)
		c.configure(ofCluster, "compression.type=zstd", "log.message.timestamp.type=LogAppendTime")
		wantStored(record.Zstd, true)
		c.configure(ofBroker("1"), "compression.type=gzip")
		wantStored(record.Gzip, true)
		c.configure(ofTopic("t"), "compression.type=producer", "message.timestamp.type=CreateTime")
		wantStored(record.None, false)

		old := time.Now().Add(-time.Hour).UnixMilli()
		wantCode(t, c.produce(12, -1, topic, 0, recordtest.Timed(old)).ErrorCode, nil)
		c.configure(ofTopic("t"), "message.timestamp.before.max.ms=60000")
		wantCode(t, c.produce(12, -1, topic, 0, recordtest.Timed(old)).ErrorCode, kerr.InvalidTimestamp)
	})
}
