package wire

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

// configurable is a resource that has settings.
type configurable struct {
	kind kmsg.ConfigResourceType
	name string
}

func ofTopic(name string) configurable  { return configurable{kmsg.ConfigResourceTypeTopic, name} }
func ofBroker(name string) configurable { return configurable{kmsg.ConfigResourceTypeBroker, name} }
func ofGroup(name string) configurable  { return configurable{kmsg.ConfigResourceTypeGroupConfig, name} }

var ofCluster = ofBroker("")

// edited reads "key=value" as set, "key+=item" as append, "key-=item" as
// subtract and "-key" as delete. A bare key is set to null.
func (r configurable) edited(edits ...string) kmsg.IncrementalAlterConfigsRequestResource {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: r.kind, ResourceName: r.name}
	for _, text := range edits {
		key, value, hasValue := strings.Cut(text, "=")
		edit := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: strings.Trim(key, "+-")}
		if hasValue {
			edit.Value = &value
		}
		switch {
		case strings.HasPrefix(key, "-"):
			edit.Op = kmsg.IncrementalAlterConfigOpDelete
		case strings.HasSuffix(key, "+"):
			edit.Op = kmsg.IncrementalAlterConfigOpAppend
		case strings.HasSuffix(key, "-"):
			edit.Op = kmsg.IncrementalAlterConfigOpSubtract
		}
		resource.Configs = append(resource.Configs, edit)
	}
	return resource
}

func (c *client) alterConfigs(resources ...kmsg.IncrementalAlterConfigsRequestResource) []kmsg.IncrementalAlterConfigsResponseResource {
	c.t.Helper()
	return ask[*kmsg.IncrementalAlterConfigsResponse](c, &kmsg.IncrementalAlterConfigsRequest{Version: 1, Resources: resources}).Resources
}

func (c *client) configure(r configurable, edits ...string) {
	c.t.Helper()
	if got := c.alterConfigs(r.edited(edits...))[0]; got.ErrorCode != 0 {
		c.t.Fatalf("%v %q: %s", r, edits, *got.ErrorMessage)
	}
}

func (c *client) describeConfigs(version int16, r configurable, keys ...string) kmsg.DescribeConfigsResponseResource {
	c.t.Helper()
	return ask[*kmsg.DescribeConfigsResponse](c, &kmsg.DescribeConfigsRequest{
		Version: version, IncludeSynonyms: true, IncludeDocumentation: true,
		Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: r.kind, ResourceName: r.name, ConfigNames: keys}},
	}).Resources[0]
}

func (c *client) config(r configurable, key string) kmsg.DescribeConfigsResponseResourceConfig {
	c.t.Helper()
	got := c.describeConfigs(4, r, key)
	if len(got.Configs) != 1 {
		c.t.Fatalf("%s of %v is described as %+v", key, r, got)
	}
	return got.Configs[0]
}

func sourced(value *string, source kmsg.ConfigSource) string {
	if value == nil {
		value = new("null")
	}
	return *value + " " + strings.TrimSuffix(source.String(), "_CONFIG")
}

// wantConfig checks a setting's value and source.
func (c *client) wantConfig(r configurable, key, wanted string) {
	c.t.Helper()
	got := c.config(r, key)
	want(c.t, sourced(got.Value, got.Source), wanted, r, key)
}

// kafkaTopicDefaults is what Kafka 4.4 describes for a new topic, as name=default:type.
const kafkaTopicDefaults = `cleanup.policy=delete:7 compression.gzip.level=-1:3 compression.lz4.level=9:3
	compression.type=producer:2 compression.zstd.level=3:3 delete.retention.ms=86400000:5
	errors.deadletterqueue.group.enable=false:1 file.delete.delay.ms=60000:5 flush.messages=9223372036854775807:5
	flush.ms=9223372036854775807:5 follower.replication.throttled.replicas=:7 index.interval.bytes=4096:3
	leader.replication.throttled.replicas=:7 local.retention.bytes=-2:5 local.retention.ms=-2:5
	max.compaction.lag.ms=9223372036854775807:5 max.decompressed.message.bytes=2147483639:3 max.message.bytes=1048588:3
	message.timestamp.after.max.ms=3600000:5 message.timestamp.before.max.ms=9223372036854775807:5
	message.timestamp.type=CreateTime:2 min.cleanable.dirty.ratio=0.5:6 min.compaction.lag.ms=0:5 min.insync.replicas=1:3
	preallocate=false:1 remote.copy.lag.bytes=-1:5 remote.copy.lag.ms=0:5 remote.log.copy.disable=false:1
	remote.log.delete.on.disable=false:1 remote.storage.enable=false:1 retention.bytes=-1:5 retention.ms=604800000:5
	segment.bytes=1073741824:3 segment.index.bytes=10485760:3 segment.jitter.ms=0:5 segment.ms=604800000:5
	unclean.leader.election.enable=false:1`

// MirrorMaker copies whatever is not a default to a cluster that may be Kafka.
func TestATopicIsDescribedWithExactlyKafkasKeysDefaultsAndTypes(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.create("t", 1)
		var got []string
		for _, config := range c.describeConfigs(4, ofTopic("t")).Configs {
			got = append(got, fmt.Sprintf("%s=%s:%d", config.Name, *config.Value, config.ConfigType))
			want(t, config.Source, kmsg.ConfigSourceDefaultConfig, config.Name)
			want(t, config.ReadOnly || config.IsSensitive || *config.Documentation == "", false, config.Name)
		}
		want(t, got, strings.Fields(kafkaTopicDefaults))
	})
}

func TestATopicCanBeCreatedAsStreamsDoesWithEveryStandardSetting(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		var settings []string
		for _, typed := range strings.Fields(kafkaTopicDefaults) {
			setting, _, _ := strings.Cut(typed, ":")
			settings = append(settings, setting)
		}
		made := c.createTopics(7, newTopic("changelog", 2, -1, settings...))[0]
		wantCode(t, made.ErrorCode, nil)
		want(t, len(made.Configs), len(settings))
		for _, config := range c.describeConfigs(4, ofTopic("changelog")).Configs {
			want(t, config.Source, kmsg.ConfigSourceDynamicTopicConfig, config.Name)
		}
	})
}

func TestEveryDescribeConfigsVersionTellsSetFromDefault(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.create("t", 1, "cleanup.policy=compact")
		for _, v := range c.versions(kmsg.DescribeConfigs, 0) {
			got := c.describeConfigs(v, ofTopic("t"), "cleanup.policy", "preallocate", "no.such").Configs
			want(t, []string{*got[0].Value, *got[1].Value}, []string{"compact", "false"}, v)
			want(t, []bool{got[0].IsDefault, got[1].IsDefault}, []bool{false, v == 0}, v)
			want(t, got[0].Source, since(v, 1, kmsg.ConfigSourceDynamicTopicConfig, -1), v)
			want(t, len(got[0].ConfigSynonyms), since(v, 1, 2, 0), v)
			want(t, got[0].Documentation != nil, v >= 3, v)
		}
		plain := ask[*kmsg.DescribeConfigsResponse](c, &kmsg.DescribeConfigsRequest{Version: 4, Resources: []kmsg.DescribeConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t"},
		}}).Resources[0].Configs[0]
		want(t, plain.Documentation == nil && len(plain.ConfigSynonyms) == 0, true, "nothing that was not asked for")
	})
}

func TestTheMostSpecificLayerWinsAndSynonymsListThemAll(t *testing.T) {
	cluster.Run(t, cluster.Combined(2, "log.retention.hours=2"), func(t *testing.T, nodes *cluster.Cluster) {
		one, two := connect(t, nodes, 1), connect(t, nodes, 2)
		one.create("t", 1)
		one.wantConfig(ofTopic("t"), "retention.ms", "7200000 STATIC_BROKER")
		one.wantConfig(ofBroker("1"), "log.retention.ms", "null DEFAULT")
		one.wantConfig(ofBroker("1"), "log.retention.minutes", "null DEFAULT")
		want(t, one.describeConfigs(4, ofCluster).Configs, nil)

		one.configure(ofCluster, "log.retention.ms=30000")
		two.wantConfig(ofCluster, "log.retention.ms", "30000 DYNAMIC_DEFAULT_BROKER")
		one.configure(ofBroker("1"), "log.retention.ms=20000")
		one.wantConfig(ofTopic("t"), "retention.ms", "20000 DYNAMIC_BROKER")
		two.wantConfig(ofTopic("t"), "retention.ms", "30000 DYNAMIC_DEFAULT_BROKER")
		one.wantConfig(ofBroker("1"), "log.retention.ms", "20000 DYNAMIC_BROKER")
		one.wantConfig(ofBroker("1"), "log.retention.hours", "2 STATIC_BROKER")

		two.configure(ofTopic("t"), "retention.ms=10000")
		var synonyms []string
		for _, s := range one.config(ofTopic("t"), "retention.ms").ConfigSynonyms {
			synonyms = append(synonyms, s.Name+"="+sourced(s.Value, s.Source))
		}
		want(t, synonyms, []string{
			"retention.ms=10000 DYNAMIC_TOPIC", "log.retention.ms=20000 DYNAMIC_BROKER", "log.retention.ms=30000 DYNAMIC_DEFAULT_BROKER",
			"log.retention.hours=2 STATIC_BROKER", "log.retention.hours=168 DEFAULT",
		})

		two.alterConfigs(ofTopic("t").edited("-retention.ms"), ofBroker("1").edited("-log.retention.ms"), ofCluster.edited("-log.retention.ms"))
		one.wantConfig(ofTopic("t"), "retention.ms", "7200000 STATIC_BROKER")
	})
}

func TestABrokerDescribesItsDefaultsAndNoSecret(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, "num.partitions=4", "ssl.key.password=hunter2"), func(t *testing.T, nodes *cluster.Cluster) {
		c, self := connect(t, nodes, 1), ofBroker("1")
		c.wantConfig(self, "default.replication.factor", "1 DEFAULT")
		c.wantConfig(self, "num.partitions", "4 STATIC_BROKER")
		c.wantConfig(self, "broker.rack", "null DEFAULT")
		c.wantConfig(self, "broker.id", "1 DEFAULT")
		want(t, []bool{c.config(self, "num.partitions").ReadOnly, c.config(self, "log.segment.bytes").ReadOnly}, []bool{true, false})
		for _, config := range c.describeConfigs(4, self).Configs {
			want(t, config.Source > kmsg.ConfigSourceUnknown && config.ConfigType > 0, true, config.Name, "has a source and a type")
			want(t, strings.Contains(sourced(config.Value, config.Source), "hunter2"), false, config.Name)
		}
		refusal := c.alterConfigs(self.edited("ssl.key.password=hunter2"))[0]
		wantCode(t, refusal.ErrorCode, kerr.InvalidRequest)
		want(t, strings.Contains(*refusal.ErrorMessage, "hunter2") || nodes.Logged("hunter2"), false, "the secret is shown")
	})
}

func TestAResourceThatCannotBeDescribedSaysWhy(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for r, err := range map[configurable]*kerr.Error{
			ofTopic("absent"): kerr.UnknownTopicOrPartition, ofTopic("a b"): kerr.InvalidTopicException,
			ofBroker("2"): kerr.InvalidRequest, ofBroker("one"): kerr.InvalidRequest, ofGroup(""): kerr.InvalidRequest,
			{kmsg.ConfigResourceTypeBrokerLogger, "2"}: kerr.InvalidRequest,
		} {
			got := c.describeConfigs(4, r)
			wantCode(t, got.ErrorCode, err, r)
			want(t, got.ErrorMessage != nil && len(got.Configs) == 0, true, r)
		}
		repeats := slices.Repeat([]kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker}}, 10_001)
		got := ask[*kmsg.DescribeConfigsResponse](c, &kmsg.DescribeConfigsRequest{Version: 4, Resources: repeats}).Resources
		wantCode(t, got[9_999].ErrorCode, nil)
		wantCode(t, got[10_000].ErrorCode, kerr.InvalidRequest)
	})
}

func TestConfigResourcesAreListedByType(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.create("t", 1)
		c.configure(ofGroup("g"), "consumer.session.timeout.ms=50000")
		list := func(version int16, types ...int8) *kmsg.ListConfigResourcesResponse {
			return ask[*kmsg.ListConfigResourcesResponse](c, &kmsg.ListConfigResourcesRequest{Version: version, ResourceTypes: types})
		}
		all := []kmsg.ListConfigResourcesResponseConfigResource{{Name: "t", Type: 2}, {Name: "1", Type: 4}, {Name: "1", Type: 8}, {Name: "g", Type: 32}}
		want(t, list(1).ConfigResources, all)
		want(t, list(1, 32, 16).ConfigResources, all[3:])
		want(t, list(0).ConfigResources, nil)
		wantCode(t, list(1, 3).ErrorCode, kerr.UnsupportedVersion)
		c.configure(ofGroup("g"), "-consumer.session.timeout.ms")
		want(t, list(1).ConfigResources, all[:3])
	})
}
