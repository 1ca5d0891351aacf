package api_test

import (
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
)

func resuming(session, epoch int32) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.SessionID, request.SessionEpoch = 16, session, epoch
	return request
}

func TestAFetchSessionIsItsOwnersAndEndsWithItsAccess(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		topic := s.CreateTopic(theTopic, []int32{1})
		topic.Write("payload")
		s.give(alice, allow(acl.Read, acl.Topic, theTopic))
		s.give(bob, allow(acl.Read, acl.Topic, theTopic))
		opening := topic.FetchRequest(0)
		opening.SessionEpoch = 0
		session := s.ask(alice, opening).(*kmsg.FetchResponse).SessionID

		s.wantCodes(s.ask(bob, resuming(session, 1)), kerr.FetchSessionIDNotFound)
		s.wantCodes(s.ask(bob, resuming(session, -1))) // It would close a session of bob's.
		want(t, s.observe(broker, resuming(session, 1)).shows("payload"), true, "alice reads on")

		s.give(alice)
		o := s.observe(broker, resuming(session, 2))
		s.wantCodes(o.reply, topicDenied)
		want(t, o.shows("payload"), false, "alice reads without access")

		s.give(alice, allow(acl.Read, acl.Topic, theTopic))
		want(t, s.observe(broker, resuming(session, 3)).shows("payload"), true, "alice reads again")
	})
}

func TestAFetchThatWaitsLosesRevokedAccess(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		topic := s.CreateTopic(theTopic, []int32{1})
		s.give(alice, allow(acl.Read, acl.Topic, theTopic))
		request := topic.FetchRequest(0)
		request.MaxWaitMillis = 60_000
		done := make(chan outcome)
		go func() { done <- s.observe(broker, request) }()
		synctest.Wait()

		s.give(alice)
		topic.Write("payload")
		o := <-done
		s.wantCodes(o.reply, topicDenied)
		want(t, o.shows("payload"), false, "alice reads what was written after she lost access")
	})
}
