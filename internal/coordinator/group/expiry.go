package group

import (
	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

func (sh *shard) scheduleExpiry(s *coordinator.Step) {
	s.Schedule(expiryTimer{}, s.Now.Add(sh.settings.OffsetsRetentionCheckInterval), func(s *coordinator.Step) {
		sh.dropDeletedTopics(s, nil)
		if err := sh.expire(s); err != nil {
			sh.logger.Warn("could not expire offsets", zap.Error(err))
		}
		sh.scheduleExpiry(s)
	})
}

// expire deletes the offsets that have been out of use for the retention time,
// and the groups that have neither members nor offsets.
func (sh *shard) expire(s *coordinator.Step) error {
	for id, g := range sh.classic {
		if g.state == statePreparing || g.state == stateCompleting {
			continue // Its subscriptions are changing.
		}
		idleSince := int64(-1)
		if g.empty() && g.protocolType != "" {
			idleSince = g.stateSince
		}
		if err := sh.expireGroup(s, id, idleSince, len(g.pending) > 0); err != nil {
			return err
		}
	}
	for id := range sh.consumer {
		if err := sh.expireGroup(s, id, -1, false); err != nil {
			return err
		}
	}
	return nil
}

// expireGroup counts an offset's age from its commit or from idleSince,
// whichever is later. A partition with a pending offset is in use.
func (sh *shard) expireGroup(s *coordinator.Step, id string, idleSince int64, awaited bool) error {
	g := sh.group(id)
	consumes := g.consumes(s)
	if consumes == nil {
		return nil
	}
	now, retention := s.Now.UnixMilli(), sh.settings.OffsetsRetention.Milliseconds()
	err := sh.deleteOffsets(s, id, func(topic string, partition int32, c committed) bool {
		expired := now-max(c.time, idleSince) >= retention
		if expiry := c.details.Value().expiry; expiry != noExpiry {
			expired = now >= expiry
		}
		return expired && !consumes(topic) && !sh.pending.has(id, topic, partition)
	})
	if err != nil || awaited || !g.empty() || sh.offsets.groups[id] != nil || sh.pending.groups[id] != nil {
		return err
	}
	return sh.deleteGroup(s, id)
}

// ImageChanged implements coordinator.ImageWatcher. Consumer groups notice
// changes to their topics at their next heartbeat.
func (sh *shard) ImageChanged(s *coordinator.Step, previous *metadata.Image) {
	sh.dropDeletedTopics(s, previous)
}

// dropDeletedTopics deletes the offsets of topics that are known to be gone.
// Mere absence from the image is no proof, since the previous coordinator's
// image may have been ahead of ours. The previous image may be nil.
func (sh *shard) dropDeletedTopics(s *coordinator.Step, previous *metadata.Image) {
	gone := map[kafka.UUID]bool{}
	for id := range sh.offsets.topics {
		if s.Image.TopicByID(id) == nil && (s.Image.WasDeleted(id) || previous != nil && previous.TopicByID(id) != nil) {
			gone[id] = true
		}
	}
	// Offsets in the oldest format know their topic only by name.
	_, unidentified := sh.offsets.topics[kafka.UUID{}]
	goneNames := map[string]bool{}
	if unidentified && previous != nil {
		for topic := range previous.Topics() {
			if s.Image.TopicByID(topic.ID) == nil {
				goneNames[topic.Name] = true
			}
		}
	}
	if len(gone)+len(goneNames) == 0 {
		return
	}
	for _, group := range sh.groupsWithOffsets() {
		err := sh.deleteOffsets(s, group, func(topic string, _ int32, c committed) bool {
			id := c.details.Value().topicID
			return gone[id] || id.IsZero() && goneNames[topic]
		})
		if err != nil {
			sh.logger.Warn("could not delete the offsets of a deleted topic", zap.Error(err))
			return
		}
	}
	for id := range gone {
		delete(sh.offsets.topics, id)
	}
}
