package group

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

type (
	fetchedTopic     = kmsg.OffsetFetchResponseGroupTopic
	fetchedPartition = kmsg.OffsetFetchResponseGroupTopicPartition
)

// OffsetFetch returns committed offsets, and -1 where there is none. Each
// group of a batch succeeds or fails alone. A request for stable offsets gets
// UNSTABLE_OFFSET_COMMIT for each partition that has a pending one.
func (c *Coordinator) OffsetFetch(ctx context.Context, _ Caller, req *kmsg.OffsetFetchRequest) *kmsg.OffsetFetchResponse {
	if req.Version < 8 {
		return c.fetchUnbatched(ctx, req)
	}
	reply := &kmsg.OffsetFetchResponse{Version: req.Version}
	for _, asked := range req.Groups {
		reply.Groups = append(reply.Groups, c.fetchGroup(ctx, req, asked))
	}
	return reply
}

// fetchUnbatched serves the versions that name a single group.
func (c *Coordinator) fetchUnbatched(ctx context.Context, req *kmsg.OffsetFetchRequest) *kmsg.OffsetFetchResponse {
	asked := kmsg.OffsetFetchRequestGroup{Group: req.Group}
	if req.Topics != nil || req.Version < 2 {
		asked.Topics = make([]kmsg.OffsetFetchRequestGroupTopic, len(req.Topics))
		for i, t := range req.Topics {
			asked.Topics[i] = kmsg.OffsetFetchRequestGroupTopic{Topic: t.Topic, Partitions: t.Partitions}
		}
	}
	found := c.fetchGroup(ctx, req, asked)
	if found.ErrorCode != 0 && req.Version < 2 { // It has no field for the group's error.
		for _, t := range asked.Topics {
			found.Topics = append(found.Topics, groupOffsets(nil).fetch(t, nil, found.ErrorCode))
		}
	}
	reply := &kmsg.OffsetFetchResponse{Version: req.Version, ErrorCode: found.ErrorCode}
	for _, t := range found.Topics {
		topic := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

func (c *Coordinator) fetchGroup(ctx context.Context, req *kmsg.OffsetFetchRequest, asked kmsg.OffsetFetchRequestGroup) kmsg.OffsetFetchResponseGroup {
	version := req.Version
	var topics []fetchedTopic
	err := c.do(ctx, asked.Group, func(sh *shard, s *coordinator.Step) error {
		if g := sh.consumer[asked.Group]; g != nil && version >= 9 {
			if err := g.admitFetch(asked.MemberID, asked.MemberEpoch); err != nil {
				return err
			}
		}
		offsets := sh.offsets.groups[asked.Group]
		if asked.Topics == nil {
			topics = offsets.fetchAll(s.Image, version)
		}
		for _, t := range asked.Topics {
			topic, err := findTopic(s.Image, version, t.Topic, t.TopicID)
			topics = append(topics, offsets.fetch(t, topic, errorCode(err)))
		}
		if req.RequireStable {
			sh.withholdUnstable(s.Image, asked.Group, topics)
		}
		return nil
	})
	if err != nil {
		topics = nil
	}
	return kmsg.OffsetFetchResponseGroup{Group: asked.Group, Topics: topics, ErrorCode: errorCode(err)}
}

func (sh *shard) withholdUnstable(image *metadata.Image, group string, topics []fetchedTopic) {
	for _, t := range topics {
		if topic := image.TopicByID(t.TopicID); topic != nil {
			t.Topic = topic.Name
		}
		for i, p := range t.Partitions {
			if sh.pending.has(group, t.Topic, p.Partition) {
				t.Partitions[i] = noOffset(p.Partition, kerr.UnstableOffsetCommit.Code)
			}
		}
	}
}

func noOffset(partition int32, code int16) fetchedPartition {
	return fetchedPartition{
		Partition: partition, Offset: int64(kafka.NoOffset), LeaderEpoch: int32(kafka.NoEpoch), Metadata: new(""), ErrorCode: code,
	}
}

func (g *consumerGroup) admitFetch(memberID *string, epoch int32) error {
	if memberID == nil && epoch < 0 {
		return nil // A tool.
	}
	m, err := g.member(orZero(memberID), nil)
	if err == nil && epoch != m.epoch {
		return m.staleEpoch()
	}
	return err
}

// fetch answers for the partitions asked, with code if that is an error. The
// topic is nil if the image does not have it.
func (offsets groupOffsets) fetch(asked kmsg.OffsetFetchRequestGroupTopic, topic *metadata.Topic, code int16) fetchedTopic {
	found := fetchedTopic{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: make([]fetchedPartition, len(asked.Partitions))}
	name := asked.Topic
	if topic != nil {
		name = topic.Name
	}
	for i, index := range asked.Partitions {
		if c, ok := offsets[name][index]; ok && code == 0 && c.belongsTo(topic) {
			found.Partitions[i] = c.fetched(index)
			continue
		}
		found.Partitions[i] = noOffset(index, code)
	}
	return found
}

func (offsets groupOffsets) fetchAll(image *metadata.Image, version int16) []fetchedTopic {
	var topics []fetchedTopic
	for _, name := range slices.Sorted(maps.Keys(offsets)) {
		found, topic := fetchedTopic{Topic: name}, image.Topic(name)
		if topic != nil {
			found.TopicID = topic.ID
		} else if version >= 10 {
			continue
		}
		for _, index := range slices.Sorted(maps.Keys(offsets[name])) {
			if c := offsets[name][index]; c.belongsTo(topic) {
				found.Partitions = append(found.Partitions, c.fetched(index))
			}
		}
		if len(found.Partitions) > 0 {
			topics = append(topics, found)
		}
	}
	return topics
}

// belongsTo reports false for an offset in another topic of the same name.
func (c committed) belongsTo(topic *metadata.Topic) bool {
	id := c.details.Value().topicID
	return topic == nil || id.IsZero() || id == topic.ID
}

func (c committed) fetched(partition int32) fetchedPartition {
	return fetchedPartition{Partition: partition, Offset: c.offset, LeaderEpoch: c.leaderEpoch, Metadata: new(c.details.Value().metadata)}
}
