package api_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
)

func TestADeniedDeletionTellsWhatMayBeDescribed(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		kept := s.CreateTopic("kept", []int32{1})
		s.give(alice, allow(acl.Describe, acl.Topic, "*"))
		s.wantCodes(s.ask(alice, &kmsg.DeleteTopicsRequest{TopicNames: []string{"kept", "absent", "twice", "twice"}}),
			topicDenied, kerr.UnknownTopicOrPartition, kerr.InvalidRequest)

		byID := s.observe(broker, &kmsg.DeleteTopicsRequest{Version: 6, Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: kept.ID}}})
		s.wantCodes(byID.reply, topicDenied)
		want(t, byID.shows("kept"), true, "the topic's name is given for its id")
		want(t, s.Image().Topic("kept") != nil, true, "the topic exists")
	})
}
