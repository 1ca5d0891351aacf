package api

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/metadata"
	"highwater/internal/server"
)

const (
	// autoCreateWait is how long a Metadata request waits for its new topics.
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

// autoCreate has the topics created, and waits briefly for them to reach the
// local image. It returns why any of them was refused.
func (r *Router) autoCreate(ctx context.Context, call *server.Call, names []string) map[string]error {
	joined, fresh := r.creations.join(names)
	if len(fresh) > 0 {
		r.tasks.Go(func() { r.createWithDefaults(call, fresh) })
	}

	ctx, cancel := context.WithTimeout(ctx, autoCreateWait)
	defer cancel()
	refused := make(map[string]error)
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

func (r *Router) createWithDefaults(call *server.Call, names []string) {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Version, req.TimeoutMillis = 7, int32(autoCreateTimeout.Milliseconds())
	for _, name := range names {
		topic := kmsg.NewCreateTopicsRequestTopic()
		topic.Topic, topic.NumPartitions, topic.ReplicationFactor = name, r.DefaultPartitions, r.DefaultReplicationFactor
		req.Topics = append(req.Topics, topic)
	}

	refused := make(map[string]error)
	for _, topic := range r.forwardCreateTopics(r.ctx, call, req).Topics {
		err := kerr.ErrorForCode(topic.ErrorCode)
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) && !kerr.IsRetriable(err) {
			refused[topic.Topic] = err
			r.Logger.Warn("cannot create a topic that a client asked about", zap.String("topic", topic.Topic),
				zap.Error(err), zap.Stringp("reason", topic.ErrorMessage))
		}
	}
	for _, name := range names {
		r.creations.finish(name, refused[name])
	}
}
