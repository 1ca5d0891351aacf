package replicamanager

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/dirs"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/topicconfig"
)

const (
	// minBulk is the least number of new logs that are worth making side by side.
	// Fewer take the directories in the order of their partitions.
	minBulk     = 64
	bulkThreads = 4
)

// creation is one log of many that are being made.
type creation struct {
	order
	config *topicconfig.Config

	done chan struct{} // closes once the rest is set
	log  *logstore.Log
	err  error
}

// createInBulk enters the new replicas of a large request, without their roles.
// What it leaves out, because a disk is slow or full, their orders create as
// usual. It needs m.changes.
func (m *Manager) createInBulk(logger *zap.Logger, request *kmsg.LeaderAndISRRequest) {
	wanted := m.missingLogs(request)
	if len(wanted) < minBulk || !m.Dirs.HasPlace() {
		return
	}
	for _, c := range m.makeLogs(wanted) {
		select {
		case <-c.done:
			m.enterCreated(logger, c)
		default:
			m.onDisk(c.name, true, func() { <-c.done }, func() {
				if m.isAssigned(m.applied, c.order) {
					m.enterCreated(logger, c)
				} else if c.err == nil {
					m.deleteLog(c.name, "it is no longer this broker's")
				}
			})
		}
	}
}

// missingLogs lists the logs that obeying request would create.
func (m *Manager) missingLogs(request *kmsg.LeaderAndISRRequest) (wanted []*creation) {
	if peer.MetadataIndex(request) == 0 {
		return nil
	}
	listed := map[kafka.TopicPartition]bool{}
	for _, t := range request.TopicStates {
		known, shared := m.applied.TopicByID(t.TopicID), m.hosted.topics[t.Topic]
		if known == nil || known.Name != t.Topic || shared != nil && shared.id != known.ID {
			continue
		}
		for _, p := range t.PartitionStates {
			o := order{
				name: kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}, topicID: t.TopicID, fromImage: true,
				state: partition.State{LeaderEpoch: kafka.LeaderEpoch(p.LeaderEpoch), Replicas: p.Replicas},
			}
			if _, hosted := m.hosted.find(o.name); hosted || listed[o.name] || m.backlogs[o.name] != nil ||
				m.checkOrder(o) != nil || m.isWrittenOff(known.Partition(p.Partition)) {
				continue
			}
			if shared == nil {
				shared = m.topicFor(t.Topic, t.TopicID)
			}
			listed[o.name] = true
			wanted = append(wanted, &creation{order: o, config: shared.config, done: make(chan struct{})})
		}
	}
	return wanted
}

// makeLogs waits for as long as some creation ends within diskPatience, and
// returns those that have begun. The others never will.
func (m *Manager) makeLogs(wanted []*creation) (begun []*creation) {
	batch, all := m.Dirs.NewBatch(), int64(len(wanted))
	var taken atomic.Int64
	ended := make(chan struct{}, all)
	for range bulkThreads {
		m.background.Go(func() {
			for n := taken.Add(1); n <= all; n = taken.Add(1) {
				c := wanted[n-1]
				c.log, c.err = batch.Create(c.name, c.topicID, c.config)
				close(c.done)
				ended <- struct{}{}
			}
		})
	}
	patience := time.NewTimer(diskPatience)
	defer patience.Stop()
	for range all {
		select {
		case <-ended:
			patience.Reset(diskPatience)
		case <-patience.C:
			return wanted[:min(taken.Swap(all), all)]
		}
	}
	return wanted
}

func (m *Manager) enterCreated(logger *zap.Logger, c *creation) {
	if !dirs.IsPassing(c.err) {
		m.enterNew(logger, c.order, c.log, c.err)
	}
}
