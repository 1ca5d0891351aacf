package replicamanager

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/wait"
)

const (
	// maxPlacementsPerRequest bounds the metadata entry that one request makes.
	maxPlacementsPerRequest = 2000
	placementTimeout        = 5 * time.Second
	// placementPause lets placements gather, and the image show the last ones.
	placementPause = 100 * time.Millisecond
	// placementReviewInterval bounds how long a delayed request can leave the
	// controller with an old placement.
	placementReviewInterval = time.Minute
)

// placement is where a replica is, if the controller believes otherwise.
type placement struct {
	topic     kafka.UUID
	index     int32
	directory kafka.UUID // kafka.LostDirectory if the replica is offline
	// corrects says that the controller is wrong, and not just uninformed.
	corrects bool
}

// placementChanged makes the broker tell the controller where its replicas are.
// It does not block.
func (m *Manager) placementChanged() { m.placements.Raise() }

// reportPlacements keeps no queue: it sends whatever differs from the image.
func (m *Manager) reportPlacements(ctx context.Context) {
	review := time.NewTimer(placementReviewInterval)
	defer review.Stop()
	for {
		select {
		case <-m.placements:
		case <-review.C:
		case <-ctx.Done():
			return
		}
		review.Reset(placementReviewInterval)
		news := m.unreported(m.Images.Load())
		if len(news) == 0 {
			continue
		}
		if err := m.sendPlacements(ctx, news[:min(len(news), maxPlacementsPerRequest)]); err != nil {
			m.Logger.Debug("cannot tell the controller where replicas are", zap.Error(err))
		}
		m.placementChanged()
		wait.Sleep(ctx, placementPause)
	}
}

// unreported lists corrections first.
func (m *Manager) unreported(image *metadata.Image) []placement {
	self := m.settings.NodeID
	var corrections, additions []placement
	m.hosted.each(func(t *topic, index int32, online bool) {
		state := image.TopicByID(t.id).Partition(index)
		if state == nil || !slices.Contains(state.Replicas, self) || m.isWrittenOff(state) {
			return
		}
		believed, known := state.Directories[self]
		home, stored := m.Dirs.HomeID(kafka.TopicPartition{Topic: t.name, Partition: index})
		switch {
		case !online:
			corrections = append(corrections, placement{t.id, index, kafka.LostDirectory, true})
		case stored && !known:
			additions = append(additions, placement{t.id, index, home, false})
		case stored && home != believed:
			corrections = append(corrections, placement{t.id, index, home, true})
		}
	})
	return append(corrections, additions...)
}

func (m *Manager) sendPlacements(ctx context.Context, news []placement) error {
	request := kmsg.NewPtrAssignReplicasToDirsRequest()
	request.BrokerID, request.BrokerEpoch = m.settings.NodeID, m.BrokerEpoch()
	byDirectory := map[kafka.UUID]map[kafka.UUID][]kmsg.AssignReplicasToDirsRequestDirectoryTopicPartition{}
	for _, p := range news {
		if byDirectory[p.directory] == nil {
			byDirectory[p.directory] = map[kafka.UUID][]kmsg.AssignReplicasToDirsRequestDirectoryTopicPartition{}
		}
		topics := byDirectory[p.directory]
		topics[p.topic] = append(topics[p.topic], kmsg.AssignReplicasToDirsRequestDirectoryTopicPartition{Partition: p.index})
	}
	for id, topics := range byDirectory {
		directory := kmsg.AssignReplicasToDirsRequestDirectory{ID: id}
		for topic, partitions := range topics {
			directory.Topics = append(directory.Topics, kmsg.AssignReplicasToDirsRequestDirectoryTopic{TopicID: topic, Partitions: partitions})
		}
		request.Directories = append(request.Directories, directory)
	}

	ctx, cancel := context.WithTimeout(ctx, placementTimeout)
	defer cancel()
	response, err := m.Registrar.Do(ctx, request)
	if reply, ok := response.(*kmsg.AssignReplicasToDirsResponse); ok && err == nil {
		return kerr.ErrorForCode(reply.ErrorCode)
	}
	return err
}

// accountForLogs decides what a clean stop may vouch for. At the next start the
// controller trusts a replica by the directory that it believes to hold it, so
// it must not be wrong about any.
func (m *Manager) accountForLogs() {
	failed := m.Dirs.Offline()
	m.dropFailed()
	if !m.hosted.isOpen() {
		return
	}
	if news := m.unreported(m.Images.Load()); len(news) > 0 && news[0].corrects || m.anyMoveIsEnding() {
		m.Logger.Warn("the controller has not heard that a log has moved or failed, so this stop counts as unclean")
		m.Dirs.Disown()
	}
	m.Dirs.Excuse(failed)
}
