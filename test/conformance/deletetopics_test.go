//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func deleteTopicsRequest(names ...string) *kmsg.DeleteTopicsRequest {
	request := &kmsg.DeleteTopicsRequest{TopicNames: names, TimeoutMillis: requestTimeoutMillis}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	return request
}

func deleteByIDRequest(topics ...topic) *kmsg.DeleteTopicsRequest {
	request := deleteTopicsRequest()
	for _, t := range topics {
		request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{TopicID: t.id})
	}
	return request
}

func TestDeleteTopics(t *testing.T) {
	cases := api(t, kmsg.DeleteTopics)

	cases.story("by name", func(s *side) {
		orders, kept := s.createTopic("orders", 2, "retention.ms=100000000"), s.createTopic("kept", 1)
		ask(s, produceRequest(orders, 0, batch("a")))
		change(s, deleteTopicsRequest(orders.name, s.name("absent"), "", s.name("a b"), kept.name, kept.name, "__cluster_metadata"))
		s.showTopics(orders.name, kept.name)
		ask(s, deleteTopicsRequest(orders.name))
		ask(s, deleteTopicsRequest())

		s.createTopic("orders", 1)
		ask(s, listOffsetsRequest(orders.name, 0, latestOffset))
		ask(s, topicResource(orders.name).describe("retention.ms"))
	})

	cases.from(6).story("by id", func(s *side) {
		orders, kept := s.createTopic("orders", 1), s.createTopic("kept", 1)
		ask(s, deleteByIDRequest(s.absentTopic()))
		ask(s, deleteByIDRequest(topic{}))
		ask(s, deleteByIDRequest(kept, kept))

		both := deleteTopicsRequest(kept.name)
		both.Topics[0].TopicID = kept.id
		ask(s, both)
		either := deleteTopicsRequest(kept.name)
		either.Topics = append(either.Topics, deleteByIDRequest(kept).Topics...)
		ask(s, either)

		change(s, deleteByIDRequest(orders))
		s.showTopics(orders.name, kept.name)
	})

	cases.on(secured).story("each permission", func(s *side) {
		alice := s.as("alice")
		for _, op := range []kmsg.ACLOperation{kmsg.ACLOperationDescribeConfigs, kmsg.ACLOperationDescribe, kmsg.ACLOperationDelete} {
			byName, byID := s.createTopic(op.String()+"-name", 1), s.createTopic(op.String()+"-id", 1)
			s.grant(allowPrefix("alice", op, kmsg.ACLResourceTypeTopic, s.name(op.String()+"-")))
			ask(alice, deleteTopicsRequest(byName.name, byName.name))
			ask(alice, deleteTopicsRequest(byName.name, s.name(op.String()+"-absent")))
			if s.version >= 6 {
				ask(alice, deleteByIDRequest(byID, byID))
				ask(alice, deleteByIDRequest(byID, s.absentTopic()))
			}
		}
	})
}
