//go:build conformance

package conformance

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func metadataRequest(names ...string) *kmsg.MetadataRequest {
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return request
}

const emptyTopicName = "A null topic name in Metadata, or an empty one in DescribeTopicPartitions"

func TestMetadata(t *testing.T) {
	cases := api(t, kmsg.Metadata)

	cases.story("named topics", func(s *side) {
		orders, items := s.createTopic("orders", 2), s.createTopic("items", 1)
		ask(s, metadataRequest(orders.name))
		ask(s, metadataRequest(orders.name, items.name, orders.name))
		ask(s, metadataRequest("__consumer_offsets", "__transaction_state"))
	})

	cases.story("all topics and none", func(s *side) {
		s.createTopic("orders", 2)
		ask(s, metadataRequest())
		if s.version > 0 {
			ask(s, &kmsg.MetadataRequest{})
		}
	})

	cases.from(4).story("a topic that does not exist", func(s *side) {
		ask(s, metadataRequest(s.absentTopic().name, "__cluster_metadata", "__share_group_state"))
		s.differs("`__share_group_state`", "Metadata.Topics[__share_group_state].IsInternal", "true", "false")
	})

	cases.story("bad names", func(s *side) {
		for _, create := range []bool{false, true} {
			request := metadataRequest("", ".", "..", s.name("a b"), s.name("é"), s.name(strings.Repeat("x", 250)))
			request.AllowAutoTopicCreation = create
			ask(s, request)
		}
	})

	cases.story("creates a topic", func(s *side) {
		request := metadataRequest(s.name("new"))
		request.AllowAutoTopicCreation = true
		s.deleteLater(s.name("new"))
		s.differs("Metadata creates a topic", "first", "UNKNOWN_TOPIC_OR_PARTITION", "NONE")
		s.note("first", errorName(quietly(s, request).Topics[0].ErrorCode))
		s.awaitTopic(s.name("new"), 1)
		ask(s, request)
	})

	cases.newest().story("cannot create a name that collides", func(s *side) {
		s.differs("Its name collides with another on `.` and `_`", "Metadata.Topics[a_b].ErrorCode", "UNKNOWN_TOPIC_OR_PARTITION", "INVALID_TOPIC_EXCEPTION")
		s.createTopic("a.b", 1)
		request := metadataRequest(s.name("a_b"))
		request.AllowAutoTopicCreation = true
		ask(s, request)
	})

	cases.from(8).story("authorized operations", func(s *side) {
		request := metadataRequest(s.createTopic("orders", 1).name, s.absentTopic().name, "a b")
		request.IncludeClusterAuthorizedOperations, request.IncludeTopicAuthorizedOperations = true, true
		ask(s, request)
	})

	cases.from(10).story("by id", func(s *side) {
		orders, items, absent := s.createTopic("orders", 1), s.createTopic("items", 1), s.absentTopic()
		for _, asked := range [][]kmsg.MetadataRequestTopic{
			{{TopicID: orders.id}},
			{{TopicID: absent.id}},
			{{TopicID: orders.id}, {TopicID: orders.id}, {TopicID: absent.id}},
			{{TopicID: orders.id, Topic: &orders.name}},
			{{TopicID: orders.id, Topic: &items.name}},
			{{TopicID: orders.id}, {Topic: &items.name}},
			{{TopicID: orders.id, Topic: new("")}, {Topic: &items.name}},
		} {
			ask(s, &kmsg.MetadataRequest{Topics: asked, IncludeTopicAuthorizedOperations: true})
		}
	})

	cases.from(10).story("neither by name nor by id", func(s *side) {
		if s.version >= 12 {
			s.differs(emptyTopicName, "Metadata.Topics[0].ErrorCode", "UNKNOWN_SERVER_ERROR", "INVALID_TOPIC_EXCEPTION")
			s.differs(emptyTopicName, "Metadata.ErrorCode", "UNKNOWN_SERVER_ERROR", "NONE")
			s.differs(emptyTopicName, "Metadata.Brokers", "null", "{*}")
			s.differs(emptyTopicName, "Metadata.ClusterID", "null", "<cluster 1>")
			s.differs(emptyTopicName, "Metadata.ControllerID", "-1", "<a node>")
		}
		ask(s, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{}}})
	})

	cases.on(trio).story("several brokers", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}, {3, 1}, {2, 3}})
		for _, n := range s.nodes {
			ask(s.dial(n.ID), metadataRequest(orders.name))
		}
	})
}

func TestDescribeCluster(t *testing.T) {
	cases := api(t, kmsg.DescribeCluster)
	const brokers, controllers = 1, 2

	cases.on(trio).story("brokers", func(s *side) {
		ask(s, &kmsg.DescribeClusterRequest{EndpointType: brokers})
		ask(s.dial(2), &kmsg.DescribeClusterRequest{EndpointType: brokers, IncludeClusterAuthorizedOperations: true, IncludeFencedBrokers: true})
	})

	cases.story("each kind of endpoint on each listener", func(s *side) {
		for _, c := range []*conn{s.conn, s.dialController()} {
			for _, kind := range []int8{brokers, controllers, 0, 3} {
				ask(c, &kmsg.DescribeClusterRequest{EndpointType: kind, IncludeClusterAuthorizedOperations: true})
			}
		}
	})
}

func TestDescribeTopicPartitions(t *testing.T) {
	cases := api(t, kmsg.DescribeTopicPartitions)
	type cursor = kmsg.DescribeTopicPartitionsRequestCursor
	page := func(limit int32, from *cursor, names ...string) *kmsg.DescribeTopicPartitionsRequest {
		request := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit, Cursor: from}
		for _, name := range names {
			request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: name})
		}
		return request
	}

	cases.story("pages", func(s *side) {
		a, b := s.createTopic("a", 3).name, s.createTopic("b", 2).name
		for _, limit := range []int32{100, 5, 4, 3, 1, 0, -1} {
			ask(s, page(limit, nil, b, a, a))
		}
		for _, from := range []cursor{{Topic: a, Partition: 1}, {Topic: a, Partition: 3}, {Topic: a, Partition: 9}, {Topic: b}} {
			ask(s, page(2, &from, a, b))
		}
	})

	cases.story("all topics", func(s *side) {
		a := s.createTopic("a", 3).name
		s.createTopic("b", 2)
		ask(s, page(2000, nil))
		ask(s, page(3, &cursor{Topic: a, Partition: 1}))
	})

	cases.story("bad names and cursors", func(s *side) {
		a, absent := s.createTopic("a", 2).name, s.absentTopic().name
		ask(s, page(10, nil, a, absent, "a b"))
		ask(s, page(2, nil, a, absent))
		ask(s, page(10, &cursor{Topic: absent}, a))
		ask(s, page(10, &cursor{Topic: a, Partition: -1}, a))
		ask(s, page(10, &cursor{Topic: a, Partition: -1}))
	})

	cases.story("an empty name", func(s *side) {
		s.differs(emptyTopicName, "DescribeTopicPartitions.Topics[0].ErrorCode", "UNKNOWN_SERVER_ERROR", "INVALID_TOPIC_EXCEPTION")
		s.differs(emptyTopicName, "DescribeTopicPartitions.Topics[0].AuthorizedOperations", "-2147483648", "3576")
		ask(s, page(10, nil, ""))
	})

	cases.on(trio).story("replicas", func(s *side) {
		ask(s.dial(2), page(10, nil, s.createTopicOn("orders", [][]int32{{1, 2}, {3, 1}}).name))
	})
}
