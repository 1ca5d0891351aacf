package wire

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

// newTopic takes settings as "key=value", or "key" for a null value.
func newTopic(name string, partitions int32, factor int16, settings ...string) kmsg.CreateTopicsRequestTopic {
	t := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: factor}
	for _, setting := range settings {
		config := kmsg.CreateTopicsRequestTopicConfig{Name: setting}
		if key, value, ok := strings.Cut(setting, "="); ok {
			config.Name, config.Value = key, &value
		}
		t.Configs = append(t.Configs, config)
	}
	return t
}

func assigned(t kmsg.CreateTopicsRequestTopic, partition int32, replicas ...int32) kmsg.CreateTopicsRequestTopic {
	t.ReplicaAssignment = append(t.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: partition, Replicas: replicas})
	return t
}

func createRequest(version int16, topics ...kmsg.CreateTopicsRequestTopic) *kmsg.CreateTopicsRequest {
	return &kmsg.CreateTopicsRequest{Version: version, TimeoutMillis: 30_000, Topics: topics}
}

func (c *client) createTopics(version int16, topics ...kmsg.CreateTopicsRequestTopic) []kmsg.CreateTopicsResponseTopic {
	c.t.Helper()
	return ask[*kmsg.CreateTopicsResponse](c, createRequest(version, topics...)).Topics
}

func (c *client) create(name string, partitions int32, settings ...string) topic {
	c.t.Helper()
	made := c.createTopics(7, newTopic(name, partitions, 1, settings...))[0]
	must(c.t, kerr.ErrorForCode(made.ErrorCode))
	return topic{name, made.TopicID}
}

func TestTopicsAreCreatedInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.CreateTopics, 0) {
			asked := newTopic(fmt.Sprint("created-", v), 2, -1, "segment.ms=1234567")
			got := c.createTopics(v, asked)[0]
			wantCode(t, got.ErrorCode, nil, v)
			want(t, got.ErrorMessage, nil, v)
			want(t, got.NumPartitions, since[int32](v, 5, 2, -1), v)
			want(t, got.ReplicationFactor, since[int16](v, 5, 1, -1), v)
			want(t, kafka.UUID(got.TopicID).IsZero(), v < 7, v, "no id")
			settings := make(map[string]string)
			for _, config := range got.Configs {
				if config.Value != nil {
					settings[config.Name] = fmt.Sprint(*config.Value, " ", kmsg.ConfigSource(config.Source))
				}
			}
			want(t, settings["segment.ms"], since(v, 5, "1234567 DYNAMIC_TOPIC_CONFIG", ""), v)
			want(t, settings["compression.type"], since(v, 5, "producer DEFAULT_CONFIG", ""), v)

			again := c.createTopics(v, asked)[0]
			wantCode(t, again.ErrorCode, kerr.TopicAlreadyExists, v)
			want(t, again.ErrorMessage, since(v, 1, new("Topic '"+asked.Topic+"' already exists."), nil), v)
			want(t, again.NumPartitions, -1, v)
		}
	})
}

func TestValidatingATopicCreatesNothing(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.CreateTopics, 1) {
			request := createRequest(v, newTopic("validated", 3, 1))
			request.ValidateOnly = true
			got := ask[*kmsg.CreateTopicsResponse](c, request).Topics[0]
			wantCode(t, got.ErrorCode, nil, v)
			want(t, got.NumPartitions, since[int32](v, 5, 3, -1), v)
		}
		wantCode(t, c.metadata(13, "validated").Topics[0].ErrorCode, kerr.UnknownTopicOrPartition)
	})
}

func TestABadTopicIsRefusedAndSparesItsNeighbour(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.create("dot.ted", 1)
		refusals := map[*kerr.Error][]kmsg.CreateTopicsRequestTopic{
			kerr.InvalidTopicException: {newTopic("dot_ted", 1, 1), newTopic("bad name and setting", 1, 1, "no.such=1")},
			kerr.TopicAlreadyExists:    {newTopic("dot.ted", 0, 0, "no.such=1")},
			kerr.InvalidPartitions:     {newTopic("none", 0, 1), newTopic("negative", -2, 1), newTopic("none-of-many", 0, 9)},
			kerr.InvalidReplicationFactor: {
				newTopic("no-replica", 1, 0), newTopic("negative", 1, -2), newTopic("too-many", 1, 2), newTopic("neither", 0, 0),
			},
			kerr.InvalidConfig: {
				newTopic("unknown", 1, 1, "no.such=1"), newTopic("null", 1, 1, "segment.ms"), newTopic("word", 1, 1, "segment.ms=soon"),
				newTopic("small", 1, 1, "segment.bytes=100"), newTopic("codec", 1, 1, "compression.type=rar"),
				newTopic("isr", 1, 1, "min.insync.replicas=0"), newTopic("before-counts", 0, 0, "no.such=1"),
			},
			kerr.InvalidRequest: {
				newTopic("__cluster_metadata", 1, 1), assigned(newTopic("counted", 1, -1), 0, 1), assigned(newTopic("factored", -1, 1), 0, 1),
			},
			kerr.InvalidReplicaAssignment: {
				assigned(newTopic("empty", -1, -1), 0), assigned(newTopic("twice", -1, -1), 0, 1, 1),
				assigned(newTopic("stranger", -1, -1), 0, 5), assigned(newTopic("gap", -1, -1), 1, 1),
				assigned(assigned(newTopic("repeat", -1, -1), 0, 1), 0, 1),
			},
		}
		for _, name := range invalidNames {
			refusals[kerr.InvalidTopicException] = append(refusals[kerr.InvalidTopicException], newTopic(name, 1, 1))
		}
		for _, v := range c.versions(kmsg.CreateTopics, 0) {
			for err, topics := range refusals {
				for _, asked := range topics {
					got := c.createTopics(v, asked)[0]
					wantCode(t, got.ErrorCode, err, v, asked.Topic)
					want(t, got.ErrorMessage != nil, v >= 1, v, asked.Topic, "has a message")
				}
			}
		}

		var outcomes []string
		for _, got := range c.createTopics(7, newTopic("double", 1, 1), newTopic("neighbour", -1, -1), newTopic("double", 1, 1)) {
			outcomes = append(outcomes, fmt.Sprint(got.Topic, " ", got.ErrorCode))
		}
		want(t, slices.Sorted(slices.Values(outcomes)), []string{fmt.Sprint("double ", kerr.InvalidRequest.Code), "neighbour 0"})
	})
}

// Kafka refuses the whole request, which lets one topic block its neighbours.
func TestOnlyTheTopicWithTooManyPartitionsIsRefused(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		got := connect(t, nodes, 1).createTopics(7, newTopic("modest", 1, 1), newTopic("huge", 10_001, 1))
		wantCode(t, got[0].ErrorCode, nil)
		wantCode(t, got[1].ErrorCode, kerr.PolicyViolation)
	})
}

func TestACreatorThatLeavesTheSizeOpenGetsTheBrokersDefaults(t *testing.T) {
	cluster.Run(t, cluster.Combined(3, "num.partitions=4", "default.replication.factor=2"), func(t *testing.T, nodes *cluster.Cluster) {
		got := connect(t, nodes, 1).createTopics(7, newTopic("changelog", -1, -1))[0]
		wantCode(t, got.ErrorCode, nil)
		want(t, []int32{got.NumPartitions, int32(got.ReplicationFactor)}, []int32{4, 2})
	})
}
