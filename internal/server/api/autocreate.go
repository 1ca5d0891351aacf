package api

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/server"
)

const (
	// autoCreateWait is how long a request waits for its new topics.
	autoCreateWait = 2 * time.Second

	// autoCreateTimeout is how long their creation goes on without it.
	autoCreateTimeout = 10 * time.Second

	// maxAutoCreations bounds the topics being created. Askers beyond it are
	// told to ask again.
	maxAutoCreations = 1000
)

// creations are the topics that this broker is creating because clients asked
// about them.
type creations struct {
	mu     sync.Mutex
	byName map[string]*creation
	logged map[string]string // the last refusal of each internal topic
}

type creation struct {
	done chan struct{}
	err  error // why the controller refused; set before done closes
}

// join returns the creation of each name, and the names that the caller must
// create and then finish.
func (c *creations) join(names []string) (joined map[string]*creation, fresh []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	joined = make(map[string]*creation)
	for _, name := range names {
		if c.byName[name] == nil {
			if len(c.byName) >= maxAutoCreations {
				continue
			}
			c.byName[name] = &creation{done: make(chan struct{})}
			fresh = append(fresh, name)
		}
		joined[name] = c.byName[name]
	}
	return joined, fresh
}

func (c *creations) finish(name string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byName[name].err = err
	close(c.byName[name].done)
	delete(c.byName, name)
}

// isNews keeps clients that retry from filling the log with one refusal.
func (c *creations) isNews(name string, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.logged[name]
	c.logged[name] = err.Error()
	return last != c.logged[name]
}

// autoCreate has the topics created, and waits briefly for them to reach the
// local image. It returns, for each name, why it was refused or else nil.
func (r *Router) autoCreate(ctx context.Context, call *server.Call, names []string) map[string]error {
	joined, fresh := r.creations.join(names)
	r.startCreations(call, fresh)

	ctx, cancel := context.WithTimeout(ctx, autoCreateWait)
	defer cancel()
	refused := make(map[string]error, len(names))
	for _, name := range names {
		refused[name] = nil
	}
	for name, creation := range joined {
		select {
		case <-creation.done:
		case <-ctx.Done():
			continue
		}
		if creation.err != nil {
			refused[name] = creation.err
			continue
		}
		// If another broker won the race, our image may still be behind.
		_, _ = r.Images.Images().Await(ctx, func(image *metadata.Image) bool { return image.Topic(name) != nil })
	}
	return refused
}

// startCreations gives each internal topic a task of its own, because it may
// wait for brokers.
func (r *Router) startCreations(call *server.Call, names []string) {
	var ordinary []string
	for _, name := range names {
		if internal, ok := r.InternalTopics[name]; ok {
			r.tasks.Go(func() { r.creations.finish(name, r.createInternal(call, name, internal)) })
		} else {
			ordinary = append(ordinary, name)
		}
	}
	if len(ordinary) > 0 {
		r.tasks.Go(func() { r.createWithDefaults(call, ordinary) })
	}
}

func (r *Router) createWithDefaults(call *server.Call, names []string) {
	if room := r.autoCreationRoom(); len(names) > room {
		err := kafka.Errorf(kerr.PolicyViolation,
			"no topic is created on demand beyond highwater.auto.create.max.partitions.per.broker, which is %d", r.AutoCreatePartitions)
		r.Logger.Warn("cannot create a topic that a client asked about", zap.String("topic", names[room]), zap.Error(err))
		for _, name := range names[room:] {
			r.creations.finish(name, err)
		}
		if names = names[:room]; room == 0 {
			return
		}
	}
	var topics []kmsg.CreateTopicsRequestTopic
	for _, name := range names {
		topic := kmsg.NewCreateTopicsRequestTopic()
		topic.Topic, topic.NumPartitions, topic.ReplicationFactor = name, r.DefaultPartitions, r.DefaultReplicationFactor
		topics = append(topics, topic)
	}

	refused := make(map[string]error)
	for _, result := range r.requestCreation(call, topics...) {
		if err := refusal(result); err != nil {
			refused[result.Topic] = err
			r.Logger.Warn("cannot create a topic that a client asked about", zap.String("topic", result.Topic), zap.Error(err))
		}
	}
	for _, name := range names {
		r.creations.finish(name, refused[name])
	}
}

// autoCreationRoom returns how many more topics may be created on demand. Those
// that are being created are not counted, but there are at most maxAutoCreations.
func (r *Router) autoCreationRoom() int {
	image := r.Images.Image()
	room := r.AutoCreatePartitions * max(len(image.Brokers()), 1)
	for topic := range image.Topics() {
		room -= len(topic.Partitions)
	}
	return max(room, 0) / int(r.DefaultPartitions)
}

func (r *Router) requestCreation(call *server.Call, topics ...kmsg.CreateTopicsRequestTopic) []kmsg.CreateTopicsResponseTopic {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Version, req.TimeoutMillis, req.Topics = 7, int32(autoCreateTimeout.Milliseconds()), topics
	return r.forwardCreateTopics(r.ctx, call, req).Topics
}

// refusal returns nil if the topic exists now, or asking again may make it.
func refusal(result kmsg.CreateTopicsResponseTopic) error {
	kind := kerr.TypedErrorForCode(result.ErrorCode)
	switch {
	case kind == nil || kind == kerr.TopicAlreadyExists || kind.Retriable:
		return nil
	case result.ErrorMessage == nil:
		return kind
	}
	return kafka.Errorf(kind, "%s", *result.ErrorMessage)
}
