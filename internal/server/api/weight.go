package api

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metadata"
	"highwater/internal/server"
	"highwater/internal/server/shape"
)

// What a reply takes, built and encoded, for each thing that it describes.
const (
	topicWeight     = 256
	partitionWeight = 192

	// settingsGrowth is how many times the weight of its name a topic's settings have.
	settingsGrowth = 50

	// glanceBytes is the largest request that is decoded only to foresee its reply.
	glanceBytes = 4 << 10
)

// weighed tells the server what memory a version of an API takes, and from whom
// it may be as much as a node's requests do.
func (r *Router) weighed(route server.Route, key kmsg.Key, version int16) server.Route {
	route.Trusts, route.Errand = r.isNode, r.isErrand
	if key.Request() == nil { // Ours are read by hand.
		return route
	}
	layout := sync.OnceValue(func() *shape.Shape { return shape.Of(key, version) })
	route.Weigh = func(body []byte) int { return layout().Weigh(body) }
	switch key {
	case kmsg.Metadata:
		route.ReplyWeight = func(call *server.Call) int { return layout().Weigh(call.Body) + r.metadataWeight(call) }
	case kmsg.DescribeConfigs:
		route.ReplyWeight = func(call *server.Call) int { return layout().Weigh(call.Body) * settingsGrowth }
	}
	return route
}

// metadataWeight takes a long request to name every topic.
func (r *Router) metadataWeight(call *server.Call) (weight int) {
	image := r.Images.Image()
	add := func(topic *metadata.Topic) {
		if topic != nil {
			weight += topicWeight + partitionWeight*len(topic.Partitions)
		}
	}
	var req kmsg.MetadataRequest
	if len(call.Body) > glanceBytes || decode(call, &req) != nil || req.Topics == nil || req.Version == 0 && len(req.Topics) == 0 {
		for topic := range image.Topics() {
			add(topic)
		}
		return weight
	}
	for _, asked := range askedTopics(&req) {
		add(image.Topic(asked.name))
		add(image.TopicByID(asked.id))
	}
	return weight
}
