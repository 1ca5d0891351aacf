package controller

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// deletion is one topic of a request, and what became of it.
type deletion struct {
	name *string
	id   kafka.UUID
	err  error
}

// DeleteTopics deletes topics by name or by id, in one entry. When it reports
// success, no live broker knows them any more.
func (c *Controller) DeleteTopics(ctx context.Context, req *kmsg.DeleteTopicsRequest) *kmsg.DeleteTopicsResponse {
	ctx, cancel := withRequestTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	var asked []deletion
	for _, name := range req.TopicNames {
		asked = append(asked, deletion{name: &name})
	}
	for _, topic := range req.Topics {
		asked = append(asked, deletion{name: topic.Topic, id: topic.TopicID})
	}
	results := asked
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		switch {
		case !t.settings.DeleteTopicEnable && req.Version < 3: // Older than the proper code.
			return kerr.InvalidRequest
		case !t.settings.DeleteTopicEnable:
			return kafka.Errorf(kerr.TopicDeletionDisabled, "delete.topic.enable is false")
		}
		return t.commitEverywhere(ctx, func(d *draft) { results = d.deleteTopics(asked) })
	})

	resp := kmsg.NewPtrDeleteTopicsResponse()
	resp.Version = req.Version
	for _, r := range results {
		if r.err == nil {
			r.err = err
		}
		resp.Topics = append(resp.Topics, kmsg.DeleteTopicsResponseTopic{
			Topic: r.name, TopicID: r.id, ErrorCode: kafka.ErrorCode(r.err), ErrorMessage: kafka.ErrorMessage(r.err),
		})
	}
	return resp
}

// deleteTopics returns one result per distinct topic.
func (d *draft) deleteTopics(asked []deletion) []deletion {
	type identity struct {
		name string
		id   kafka.UUID
	}
	results := make([]deletion, 0, len(asked))
	positions := make(map[identity]int)
	for _, r := range asked {
		r = d.resolve(r)
		key := identity{id: r.id}
		if r.name != nil {
			key.name = *r.name
		}
		if i, repeated := positions[key]; repeated {
			results[i].err = kafka.Errorf(kerr.InvalidRequest, "the request names this topic more than once")
			continue
		}
		positions[key] = len(results)
		results = append(results, r)
	}
	for i := range results {
		r := &results[i]
		if r.err == nil {
			r.err = d.admit(*r.name, len(d.image.TopicByID(r.id).Partitions))
		}
		if r.err == nil {
			d.add(metadata.Record{DeleteTopic: new(r.id)})
			d.log(zap.DebugLevel, "deleted a topic", zap.String("topic", *r.name), zap.Stringer("topic_id", r.id))
		}
	}
	return results
}

// resolve fills in the name or the id, whichever was not given.
func (d *draft) resolve(r deletion) deletion {
	var topic *metadata.Topic
	switch {
	case (r.name == nil) == r.id.IsZero():
		r.err = kafka.Errorf(kerr.InvalidRequest, "give either a topic's name or its id")
	case r.name != nil:
		topic, r.err = d.image.Topic(*r.name), kerr.UnknownTopicOrPartition
	default:
		topic, r.err = d.image.TopicByID(r.id), kerr.UnknownTopicID
	}
	if topic == nil {
		return r
	}
	return deletion{name: new(topic.Name), id: topic.ID}
}
