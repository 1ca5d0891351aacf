package wire

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

// deleteTopics sends a name or an id only where the topic has one.
func (c *client) deleteTopics(version int16, topics ...topic) []kmsg.DeleteTopicsResponseTopic {
	c.t.Helper()
	request := &kmsg.DeleteTopicsRequest{Version: version, TimeoutMillis: 30_000}
	for _, t := range topics {
		asked := kmsg.DeleteTopicsRequestTopic{TopicID: t.id}
		if t.name != "" {
			asked.Topic = &t.name
		}
		request.TopicNames, request.Topics = append(request.TopicNames, t.name), append(request.Topics, asked)
	}
	return ask[*kmsg.DeleteTopicsResponse](c, request).Topics
}

func TestTopicsAreDeletedInEveryVersionAndReturnWithANewID(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		ids := make(map[kafka.UUID]bool)
		for _, v := range c.versions(kmsg.DeleteTopics, 0) {
			made := c.create("doomed", 1)
			want(t, ids[made.id], false, v, "the id was used before")
			ids[made.id] = true
			byName := topic{name: made.name}
			want(t, c.deleteTopics(v, byName), []kmsg.DeleteTopicsResponseTopic{{Topic: &made.name, TopicID: since(v, 6, made.id, kafka.UUID{})}}, v)
			wantCode(t, c.deleteTopics(v, byName)[0].ErrorCode, kerr.UnknownTopicOrPartition, v)
		}
		made := c.create("doomed", 1)
		want(t, c.deleteTopics(6, topic{id: made.id}), []kmsg.DeleteTopicsResponseTopic{{Topic: &made.name, TopicID: made.id}})
	})
}

func TestAnUnclearDeletionDeletesNothing(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		kept := c.create("kept", 1)
		byName, byID := topic{name: kept.name}, topic{id: kept.id}
		for _, test := range []struct {
			what   string
			topics []topic
			err    *kerr.Error
		}{
			{"an unknown id", []topic{{id: absent.id}}, kerr.UnknownTopicID},
			{"an invalid name", []topic{{name: "../kept"}}, kerr.UnknownTopicOrPartition},
			{"neither name nor id", []topic{{}}, kerr.InvalidRequest},
			{"both name and id", []topic{kept}, kerr.InvalidRequest},
			{"a name twice", []topic{byName, byName}, kerr.InvalidRequest},
			{"an id twice", []topic{byID, byID}, kerr.InvalidRequest},
			{"a name, then its id", []topic{byName, byID}, kerr.InvalidRequest},
		} {
			got := c.deleteTopics(6, test.topics...)
			want(t, len(got), 1, test.what)
			wantCode(t, got[0].ErrorCode, test.err, test.what)
			wantCode(t, c.metadata(13, kept.name).Topics[0].ErrorCode, nil, "the topic, after", test.what)
		}
	})
}

func TestDeletionCanBeDisabled(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, "delete.topic.enable=false"), func(t *testing.T, nodes *cluster.Cluster) {
		c := connect(t, nodes, 1)
		for _, v := range c.versions(kmsg.DeleteTopics, 0) {
			name := c.create(fmt.Sprint("kept-", v), 1).name
			wantCode(t, c.deleteTopics(v, topic{name: name})[0].ErrorCode, since(v, 3, kerr.TopicDeletionDisabled, kerr.InvalidRequest), v)
			wantCode(t, c.metadata(13, name).Topics[0].ErrorCode, nil, v)
		}
	})
}
