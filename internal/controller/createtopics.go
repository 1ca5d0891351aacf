package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/quorum"
)

// startupGrace is how long a broker that seems to be starting is waited for.
const startupGrace = 2 * time.Second

// CreateTopics creates the valid topics of a request, in one entry. When it
// reports success, every live broker knows them and their leaders take writes.
func (c *Controller) CreateTopics(ctx context.Context, req *kmsg.CreateTopicsRequest) *kmsg.CreateTopicsResponse {
	ctx, cancel := withRequestTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	var (
		results []creation
		im      *metadata.Image
	)
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		t.awaitStartingBrokers(ctx, req)
		return t.commitEverywhere(ctx, func(d *draft) {
			results = d.createTopics(req, kafka.NewUUID)
			im = d.image
		})
	})
	if results == nil {
		for _, asked := range req.Topics {
			results = append(results, creation{name: asked.Topic})
		}
	}

	resp := kmsg.NewPtrCreateTopicsResponse()
	resp.Version = req.Version
	for _, r := range results {
		if r.err == nil {
			r.err = err
		}
		resp.Topics = append(resp.Topics, c.describeCreation(im, r))
	}
	return resp
}

func (c *Controller) describeCreation(im *metadata.Image, r creation) kmsg.CreateTopicsResponseTopic {
	reply := kmsg.NewCreateTopicsResponseTopic()
	reply.Topic, reply.ErrorCode, reply.ErrorMessage = r.name, kafka.ErrorCode(r.err), kafka.ErrorMessage(r.err)
	if r.err != nil {
		return reply
	}
	reply.TopicID, reply.NumPartitions = r.topic.ID, int32(len(r.topic.Partitions))
	reply.ReplicationFactor = int16(len(r.topic.Partitions[0].Replicas))
	for _, e := range c.settings.Static.DescribeTopic(im, r.topic.Config) {
		value := cmp.Or(r.given[e.Name], e.Value)
		reply.Configs = append(reply.Configs, kmsg.CreateTopicsResponseTopicConfig{Name: e.Name, Value: value, Source: int8(e.Source)})
	}
	return reply
}

// awaitStartingBrokers gives brokers that are evidently starting a moment to
// arrive, so that a topic created along with its cluster is spread over all of it.
func (t *tenure) awaitStartingBrokers(ctx context.Context, req *kmsg.CreateTopicsRequest) {
	patience := startupGrace
	if deadline, set := ctx.Deadline(); set {
		patience = min(patience, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		rosterChanged := t.roster.changed()
		im, imageChanged := t.store.Images().Watch()
		status, statusChanged := t.quorum.Status().Watch()
		arriving := slices.ContainsFunc(im.Brokers(), func(b *metadata.Broker) bool {
			return t.roster.justRegistered(b, startupGrace, time.Now())
		})
		// A member that has not registered is starting, or has no broker role.
		expected := !status.Formed || slices.ContainsFunc(status.Members, func(m quorum.Member) bool { return im.Broker(m.NodeID) == nil })
		if wait := arriving || expected && t.lacksBrokers(im, req); !wait {
			return
		}
		select {
		case <-rosterChanged:
		case <-imageChanged:
		case <-statusChanged:
		case <-ctx.Done():
			return
		}
	}
}

func (t *tenure) lacksBrokers(im *metadata.Image, req *kmsg.CreateTopicsRequest) bool {
	for _, topic := range req.Topics {
		for _, assigned := range topic.ReplicaAssignment {
			if slices.ContainsFunc(assigned.Replicas, func(id int32) bool { return im.Broker(id) == nil }) {
				return true
			}
		}
		factor := orDefault(topic.ReplicationFactor, t.settings.DefaultReplicationFactor)
		if len(topic.ReplicaAssignment) == 0 && int(factor) > len(im.Brokers()) {
			return true
		}
	}
	return false
}
