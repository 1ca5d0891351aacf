//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestDescribeConfigs(t *testing.T) {
	cases := api(t, kmsg.DescribeConfigs)

	cases.story("a topic", func(s *side) {
		s.describesStoredMinISR()
		orders := topicResource(s.createTopic("orders", 1, "retention.ms=1000000", "segment.bytes=1073741824").name)
		ask(s, orders.describe())
		ask(s, orders.describe([]string{}...))
		ask(s, orders.describe("retention.ms", "colour", "retention.ms"))
		ask(s, orders.describe("colour"))
		bare := orders.describe("retention.ms", "flush.ms")
		bare.IncludeSynonyms = false
		bare.Resources = append(bare.Resources, bare.Resources...)
		ask(s, bare)
	})

	cases.from(3).story("documentation", func(s *side) {
		request := topicResource(s.createTopic("orders", 1).name).describe("retention.ms")
		request.IncludeDocumentation = true
		s.note("is documented", *quietly(s, request).Resources[0].Configs[0].Documentation != "")
	})

	cases.newest().story("internal topics", func(s *side) {
		s.describesStoredMinISR()
		ask(s, topicResource("__consumer_offsets").describe())
		ask(s, topicResource("__transaction_state").describe())
	})

	cases.story("what does not exist", func(s *side) {
		for _, r := range []configResource{
			topicResource(s.name("absent")), topicResource(s.name("a b")), topicResource(""), groupResource(""),
			{firstBroker.kind, "77"}, {firstBroker.kind, "one"}, {firstLoggers.kind, "77"}, {firstLoggers.kind, "one"}, {firstLoggers.kind, ""},
		} {
			ask(s, r.describe())
		}
		ask(s, &kmsg.DescribeConfigsRequest{})
	})

	cases.story("an unknown kind of resource", func(s *side) {
		request := topicResource(s.createTopic("orders", 1).name).describe("retention.ms")
		request.Resources = append(request.Resources, configResource{64, "x"}.describe().Resources...)
		ask(s, request)
	})

	cases.story("a group", func(s *side) {
		ask(s, groupResource(s.name("readers")).describe(groupSettingNames...))
	})

	cases.story("a broker", func(s *side) {
		ask(s, firstBroker.describe("log.dirs", "log.retention.hours", "log.retention.ms", "offsets.topic.num.partitions", "colour"))
		s.differs(storedMinISR, "DescribeConfigs.Resources[0].Configs", "{{Name:min.insync.replicas Value:1 *}}", "null")
		ask(s, clusterDefaults.describe())
	})

	// Each setting of ours that is not named highwater.* must be one of Kafka's, and read the same.
	for _, p := range []*pair{plain, secured} {
		cases.on(p).newest().story("every setting of a "+p.name+" broker", func(s *side) {
			s.describesStoredMinISR()
			for _, d := range brokerDifferences {
				s.differs(d.row, "DescribeConfigs.Resources[1].Configs"+d.field, d.kafka, d.highwater)
			}
			request := firstBroker.describe(brokerSettingNames()...)
			request.IncludeSynonyms = false
			ask(s, request)
		})
	}

	cases.newest().story("what only Kafka has", func(s *side) {
		s.differs(brokerDescription, "DescribeConfigs.Resources[1].Configs", "{{Name:num.io.threads *}}", "null")
		s.differs("Group settings", "DescribeConfigs.Resources[readers].Configs", "{{Name:share.isolation.level *}}", "null")
		s.differs("Client metrics (KIP-714)", "client metrics", "NONE", "INVALID_REQUEST")
		ask(s, firstBroker.describe("num.io.threads"))
		ask(s, groupResource(s.name("readers")).describe("share.isolation.level"))
		try(s, "client metrics", configResource{kmsg.ConfigResourceTypeClientMetrics, s.name("metrics")}.describe())
	})
}

var groupSettingNames = []string{"consumer.assignment.interval.ms", "consumer.heartbeat.interval.ms", "consumer.session.timeout.ms"}

func TestListConfigResources(t *testing.T) {
	cases := api(t, kmsg.ListConfigResources)

	cases.story("each kind", func(s *side) {
		s.createTopic("orders", 1)
		readers := groupResource(s.name("readers"))
		s.cleanup(func() { atNewest(s, readers.replace()) })
		change(s, readers.edit(setTo("consumer.session.timeout.ms", "50000")))
		for _, kinds := range [][]int8{{2}, {4}, {8}, {16}, {32}, {2, 32}, {32, 32}, {0}, {2, 64}} {
			ask(s, &kmsg.ListConfigResourcesRequest{ResourceTypes: kinds})
		}
		s.note("resources by default", countOwn(s, quietly(s, &kmsg.ListConfigResourcesRequest{})))
	})
}

// countOwn counts by kind, since a broker and its loggers have the same name.
func countOwn(s *side, reply *kmsg.ListConfigResourcesResponse) map[int8]int {
	counts := map[int8]int{}
	for _, r := range reply.ConfigResources {
		if prefix := casePrefix.FindString(r.Name); prefix == "" || prefix == s.prefix {
			counts[r.Type]++
		}
	}
	return counts
}
