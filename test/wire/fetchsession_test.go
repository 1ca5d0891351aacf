package wire

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
)

// session is a consumer's fetch session on one topic.
type session struct {
	c         *client
	version   int16
	topic     topic
	id, epoch int32
}

func (s *session) next(changed ...kmsg.FetchRequestTopicPartition) *kmsg.FetchRequest {
	request := fetchRequest(s.version, s.topic, changed...)
	request.SessionID, request.SessionEpoch = s.id, s.epoch
	s.epoch++
	return request
}

func (s *session) fetch(changed ...kmsg.FetchRequestTopicPartition) *kmsg.FetchResponse {
	s.c.t.Helper()
	reply := ask[*kmsg.FetchResponse](s.c, s.next(changed...))
	must(s.c.t, kerr.ErrorForCode(reply.ErrorCode))
	s.id = reply.SessionID
	return reply
}

func TestAnIncrementalFetchHasOnlyPartitionsWithNews(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.Fetch, 7) {
			s := session{c: c, version: v, topic: c.create(fmt.Sprint("session-", v), 2)}
			want(t, partitionsOf(s.fetch(at(0, 0), at(1, 0))), []int32{0, 1}, v, "the full fetch")
			want(t, partitionsOf(s.fetch()), nil, v, "no news")
			c.write(s.topic, "a")
			want(t, partitionsOf(s.fetch()), []int32{0}, v, "records")
			c.write(s.topic, "b")
			want(t, partitionsOf(s.fetch(at(0, 2))), []int32{0}, v, "only the high watermark")
			want(t, partitionsOf(s.fetch(at(1, 9))), []int32{1}, v, "an error")
			want(t, partitionsOf(s.fetch()), []int32{1}, v, "the error again")
			want(t, partitionsOf(s.fetch(at(1, 0))), []int32{1}, v, "the error's end")
			if v >= 12 {
				want(t, partitionsOf(s.fetch(inEpochs(at(0, 9), 0, 0))), []int32{0}, v, "a divergence")
			}
			c.write(s.topic, "c")
			request := s.next()
			request.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: s.topic.name, TopicID: s.topic.id, Partitions: []int32{0}}}
			want(t, partitionsOf(ask[*kmsg.FetchResponse](c, request)), nil, v, "forgotten")
		}
	})
}

func TestAnIncrementalFetchThatNamesNothingStillWaits(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		s := session{c: c, version: 18, topic: c.create("idle-session", 1)}
		s.fetch(at(0, 0))
		want(t, took(func() { ask[*kmsg.FetchResponse](c, waiting(s.next(), time.Second)) }), time.Second)
		request := waiting(s.next(), time.Hour)
		c.send(request)
		(&client{t: t, dial: c.dial}).write(s.topic, "a")
		want(t, recordtest.Values(replyTo[*kmsg.FetchResponse](c, request).Topics[0].Partitions[0].RecordBatches), []string{"a"})
	})
}

func TestASessionInDoubtForcesAFullFetch(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("doubted", 1)
		for _, v := range c.versions(kmsg.Fetch, 7) {
			s := session{c: c, version: v, topic: made}
			s.fetch(at(0, 0))
			check := func(what string, version int16, id, epoch int32, err *kerr.Error) {
				reply := ask[*kmsg.FetchResponse](c, (&session{version: version, id: id, epoch: epoch}).next())
				wantCode(t, reply.ErrorCode, err, v, what)
				want(t, reply.SessionID, 0, v, what)
				want(t, reply.Topics, nil, v, what)
			}
			check("a wrong epoch", v, s.id, 5, kerr.InvalidFetchSessionEpoch)
			check("an unknown id", v, s.id^1, 1, kerr.FetchSessionIDNotFound)
			check("the other way to name topics", since[int16](v, 13, 12, 13), s.id, 1, kerr.FetchSessionTopicIDError)
			check("closing", v, s.id, -1, nil)
			check("once closed", v, s.id, 1, kerr.FetchSessionIDNotFound)
		}
	})
}

func TestASessionNeverReadsATopicRecreatedUnderAnotherID(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		old := nodes.CreateTopic("reborn", []int32{1})
		s := session{c: connect(t, nodes, 1), version: 18, topic: tracked(old)}
		s.fetch(at(0, 0))
		old.Delete()
		nodes.CreateTopic("reborn", []int32{1}).Write("new")
		wantCode(t, s.fetch().Topics[0].Partitions[0].ErrorCode, kerr.UnknownTopicID)
		wantCode(t, s.c.produce(13, 1, s.topic, 0, recordtest.Batch("late")).ErrorCode, kerr.UnknownTopicID)
	})
}
