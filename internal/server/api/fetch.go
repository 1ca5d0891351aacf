package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/fetchsession"
	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/replicamanager"
	"highwater/internal/server"
)

const readCommitted = 1 // the isolation level

func (r *Router) fetch(_ context.Context, call *server.Call) (server.Reply, error) {
	var req kmsg.FetchRequest
	if err := decode(call, &req); err != nil {
		return nil, err
	}
	params := r.fetchParams(&req)
	var follower bool
	mayRead := func(topic string) bool { return r.may(call, acl.Read, acl.Topic, topic) }
	switch {
	case params.ReplicaID == kafka.NoNode:
		r.fitToQuota(call, &params)
	case r.mayOnCluster(call, acl.ClusterAction):
		follower, mayRead = true, everyTopic
		call.MarkNode()
	default: // It is no replica, and gets nothing, not even a session.
		req.SessionEpoch, mayRead = fetchsession.FinalEpoch, noTopic
	}

	f := fetchReplies.Get().(*fetchReply)
	f.router, f.caller, f.follower, f.hints.listener = r, call.Identity, follower, call.Listener.Name
	f.response.version = req.Version
	session := sessionRequest(&req, follower, f.round.Partitions)
	session.Owner = call.Identity.Principal
	var err error
	if f.round, err = r.sessions.Begin(session); err != nil {
		f.response.errorCode = kafka.ErrorCode(err)
		return f, nil
	}
	if f.round.Watch != nil {
		r.endRests(req.ForgottenTopics, f.round.Watch)
	}
	known := f.plan(mayRead)
	if len(known) < len(f.reads) {
		params.MaxWait = 0 // A partition has failed already.
	}
	params.Watch = f.round.Watch
	if f.params = params; len(known) > 0 || params.Watch != nil {
		f.pending = r.Replicas.Fetch(params, known)
	}
	return f, nil
}

func everyTopic(string) bool { return true }
func noTopic(string) bool    { return false }

// endRests keeps a follower from seeming to fetch what it has forgotten.
func (r *Router) endRests(forgotten []kmsg.FetchRequestForgottenTopic, watch *partition.Watch) {
	for _, t := range forgotten {
		if topic := r.Images.Image().TopicByID(t.TopicID); topic != nil {
			for _, index := range t.Partitions {
				r.Replicas.EndRest(kafka.TopicPartition{Topic: topic.Name, Partition: index}, watch)
			}
		}
	}
}

func isFollowerFetch(call *server.Call) bool {
	var req kmsg.FetchRequest
	return decode(call, &req) == nil && replicaOf(&req) != kafka.NoNode
}

func replicaOf(req *kmsg.FetchRequest) int32 {
	if req.Version >= 15 {
		return max(req.ReplicaState.ID, kafka.NoNode)
	}
	return max(req.ReplicaID, kafka.NoNode)
}

func (r *Router) fetchParams(req *kmsg.FetchRequest) replicamanager.FetchParams {
	return replicamanager.FetchParams{
		ReplicaID:     replicaOf(req),
		ReplicaEpoch:  req.ReplicaState.Epoch,
		MaxWait:       millis(req.MaxWaitMillis),
		MinBytes:      req.MinBytes,
		MaxBytes:      max(min(req.MaxBytes, r.FetchMaxBytes), 0),
		ReadCommitted: req.IsolationLevel == readCommitted,
		AllowFollower: req.Version >= 11,
		Rack:          req.Rack,
	}
}

func sessionRequest(req *kmsg.FetchRequest, follower bool, spare []fetchsession.Partition) fetchsession.Request {
	s := fetchsession.Request{
		SessionID: req.SessionID, Epoch: req.SessionEpoch, Follower: follower, ByID: req.Version >= 13, Partitions: spare,
	}
	if req.Version < 7 {
		s.Epoch = fetchsession.FinalEpoch
	}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			s.Partitions = append(s.Partitions, fetchsession.Partition{
				Key:              fetchsession.Key{Topic: fetchsession.Topic{Name: t.Topic, ID: t.TopicID}, Partition: p.Partition},
				Offset:           kafka.Offset(p.FetchOffset),
				LogStart:         kafka.Offset(p.LogStartOffset),
				Synced:           kafka.Offset(peer.SyncedEnd(&p)),
				CurrentEpoch:     max(kafka.LeaderEpoch(p.CurrentLeaderEpoch), kafka.NoEpoch),
				LastFetchedEpoch: max(kafka.LeaderEpoch(p.LastFetchedEpoch), kafka.NoEpoch),
				MaxBytes:         max(p.PartitionMaxBytes, 0),
			})
		}
	}
	for _, t := range req.ForgottenTopics {
		for _, p := range t.Partitions {
			s.Forgotten = append(s.Forgotten, fetchsession.Key{Topic: fetchsession.Topic{Name: t.Topic, ID: t.TopicID}, Partition: p})
		}
	}
	return s
}
