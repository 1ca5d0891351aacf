package api

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/controller"
	"highwater/internal/inspect/facts"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/server"
)

// evenWhileStarting lets a request past the wait for admission, as if it were a
// node's: a broker that cannot start has the most to explain.
func evenWhileStarting(*server.Call) bool { return true }

// inspect answers from what this node knows, and waits for no other.
func (r *Router) inspect(_ context.Context, borrowed *server.Call) (server.Reply, error) {
	var q facts.Question
	if err := json.Unmarshal(borrowed.Body, &q); err != nil {
		return nil, fmt.Errorf("malformed request: %w", err)
	}
	call := *borrowed
	call.Body = nil
	return &wholeReply{compute: func(ctx context.Context) (kmsg.Response, error) {
		body, err := json.Marshal(r.answer(ctx, &call, q))
		return &peer.Private{APIKey: facts.Key, Version: call.Version, Body: body}, err
	}}, nil
}

func (r *Router) answer(ctx context.Context, call *server.Call, q facts.Question) (a facts.Answer) {
	if q.Watch > 0 {
		a.Connections = watchConnections(ctx, call, min(q.Watch, facts.MaxWatch))
	}
	image, status := r.Images.Image(), r.Quorum.Status().Load()
	a.ClusterID, a.Node, a.Time, a.Starting = status.ClusterID, r.NodeID, time.Now(), call.Early()
	a.Controller, a.Term, a.Revision = status.Leader, status.Term, image.Revision
	for _, m := range status.Members {
		if m.IsController {
			a.Members = append(a.Members, facts.Member{ID: m.NodeID, Address: m.Endpoint.Address, Voter: m.Voter})
		}
	}
	for _, b := range image.Brokers() {
		a.Brokers = append(a.Brokers, brokerFacts(b, call.Listener))
	}
	isNode := r.isNode(call)
	hidden := func(topic string) bool { return !isNode && !r.sees(call, acl.Describe, acl.Topic, topic) }
	if q.Topic != "" && !isNode && !r.may(call, acl.Describe, acl.Topic, q.Topic) {
		return facts.Answer{Denied: true}
	}
	if q.Topics {
		for t := range image.Topics() {
			switch {
			case q.Topic != "" && q.Topic != t.Name:
			case hidden(t.Name):
				a.Partial = true
			default:
				a.Topics = append(a.Topics, topicFacts(image, t, q.Topic != ""))
			}
		}
	}
	if r.Replicas == nil {
		return a
	}
	for _, name := range slices.Sorted(maps.Keys(r.InternalTopics)) {
		if t := r.InternalTopics[name]; t.ReplicationFactor > 0 && image.Topic(name) == nil {
			a.Unmade = append(a.Unmade, facts.InternalTopic{Name: name, Setting: t.ReplicationKey, ReplicationFactor: int(t.ReplicationFactor)})
		}
	}
	if q.Storage {
		a.Disks, a.TopicBytes = r.Replicas.DescribeDisks()
		maps.DeleteFunc(a.TopicBytes, func(topic string, _ int64) bool { return hidden(topic) })
	}
	if q.Storage || q.Topic != "" {
		a.Replicas = slices.DeleteFunc(r.Replicas.DescribeReplicas(q.Topic), func(f facts.Replica) bool { return hidden(f.Topic) })
	}
	return a
}

// brokerFacts sends an asker who came by a controller's listener on to the
// addresses that the controller itself uses.
func brokerFacts(b *metadata.Broker, asked *server.Listener) facts.Broker {
	f := facts.Broker{ID: b.ID, Rack: b.Rack, Listener: asked.Name, Fenced: b.Fenced, Stopping: b.Stopping, Cause: b.FenceCause, Since: b.FencedAt}
	if l, ok := b.Listener(asked.Name); ok {
		f.Address, f.Advertised = l.Address(), l.Address()
	} else if !asked.Clients && len(b.Listeners) > 0 {
		f.Listener, f.Address, f.Advertised = b.NodeListener, b.NodeAddress, b.Listeners[0].Address()
	}
	return f
}

func topicFacts(image *metadata.Image, t *metadata.Topic, withHistory bool) facts.Topic {
	topic := facts.Topic{Name: t.Name, MinISR: image.MinISR(t)}
	for _, p := range t.Partitions {
		f := facts.Partition{
			Leader: p.Leader, LeaderEpoch: int32(p.LeaderEpoch), Replicas: p.Replicas, ISR: p.ISR, ELR: p.ELR,
			Candidates: p.Candidates, Offline: p.Offline, Target: p.Target, Adding: p.Adding(), Unfit: p.Unfit,
		}
		if p.Leader == kafka.NoNode {
			f.Contenders = controller.Contenders(p)
		}
		if withHistory {
			f.History = p.History
		}
		topic.Partitions = append(topic.Partitions, f)
	}
	return topic
}
