package group

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"regexp"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// subscriptions counts a consumer group's subscribers, by topic name and by pattern.
type subscriptions struct{ names, patterns tally }

func (ss subscriptions) add(p *profile, n int) {
	for _, name := range p.SubscribedTopicNames {
		ss.names.add(name, n)
	}
	if pattern := orZero(p.SubscribedTopicRegex); pattern != "" {
		ss.patterns.add(pattern, n)
	}
}

func (ss subscriptions) clone() subscriptions {
	return subscriptions{maps.Clone(ss.names), maps.Clone(ss.patterns)}
}

func sameSubscription(a, b *profile) bool {
	return slices.Equal(a.SubscribedTopicNames, b.SubscribedTopicNames) &&
		orZero(a.SubscribedTopicRegex) == orZero(b.SubscribedTopicRegex)
}

// sortedNames returns names as a profile holds them.
func sortedNames(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// topicView is what a group's subscriptions mean in one image. It can be
// found again, so only its hash is recorded.
type topicView struct {
	image   *metadata.Image
	sizes   map[kafka.UUID]int32           // of every subscribed topic
	matches map[string]map[kafka.UUID]bool // by pattern
	hash    int64                          // changes when sizes does
}

func (ss subscriptions) resolve(image *metadata.Image, visibleTo visibility) *topicView {
	v := &topicView{image: image, sizes: map[kafka.UUID]int32{}, matches: map[string]map[kafka.UUID]bool{}}
	for name := range ss.names {
		if topic := image.Topic(name); topic != nil {
			v.include(topic)
		}
	}
	for pattern := range ss.patterns {
		v.match(pattern, visibleTo(pattern))
	}
	return v
}

// match includes the visible topics whose whole name matches pattern.
func (v *topicView) match(pattern string, visible func(*metadata.Topic) bool) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return // Such a pattern was refused when it came.
	}
	re.Longest()
	matched := map[kafka.UUID]bool{}
	for topic := range v.image.Topics() {
		if re.FindString(topic.Name) == topic.Name && visible(topic) {
			matched[topic.ID] = true
			v.include(topic)
		}
	}
	v.matches[pattern] = matched
}

func (v *topicView) include(topic *metadata.Topic) {
	if _, included := v.sizes[topic.ID]; included {
		return
	}
	v.sizes[topic.ID] = int32(len(topic.Partitions))
	h := fnv.New64a()
	h.Write(binary.BigEndian.AppendUint32(nil, uint32(len(topic.Partitions))))
	h.Write(topic.ID[:])
	v.hash += int64(h.Sum64()) // A sum does not depend on the order.
}

// wants reports whether p subscribes to a topic that exists.
func (v *topicView) wants(p *profile, id kafka.UUID) bool {
	topic := v.image.TopicByID(id)
	if topic == nil {
		return false
	}
	_, named := slices.BinarySearch(p.SubscribedTopicNames, topic.Name)
	return named || v.matches[orZero(p.SubscribedTopicRegex)][id]
}

// topicsOf returns p's topics, sorted.
func (v *topicView) topicsOf(p *profile) []kafka.UUID {
	ids := slices.Collect(maps.Keys(v.matches[orZero(p.SubscribedTopicRegex)]))
	for _, name := range p.SubscribedTopicNames {
		if topic := v.image.Topic(name); topic != nil {
			ids = append(ids, topic.ID)
		}
	}
	slices.SortFunc(ids, kafka.UUID.Compare)
	return slices.Compact(ids)
}

// topics returns the group's view of image, which it keeps until the image or
// a subscription changes.
func (g *consumerGroup) topics(image *metadata.Image) *topicView {
	if g.view == nil || g.view.image != image {
		g.view = g.subscriptions.resolve(image, g.visibleTo)
	}
	return g.view
}
