package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// AssignReplicasToDirs records which directories hold a broker's replicas. One
// that is in a failed directory, or in kafka.LostDirectory, goes offline.
func (c *Controller) AssignReplicasToDirs(ctx context.Context, req *kmsg.AssignReplicasToDirsRequest) *kmsg.AssignReplicasToDirsResponse {
	resp := kmsg.NewPtrAssignReplicasToDirsResponse()
	resp.Version = req.Version
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		return t.commitOrRefuse(ctx, func(d *draft) (refusal error) {
			resp.Directories, refusal = d.assignReplicas(req)
			return refusal
		})
	})
	if err != nil {
		resp.Directories, resp.ErrorCode = nil, kafka.ErrorCode(err)
	}
	return resp
}

func (d *draft) assignReplicas(req *kmsg.AssignReplicasToDirsRequest) (results []kmsg.AssignReplicasToDirsResponseDirectory, err error) {
	b, err := registered(d.image, req.BrokerID, req.BrokerEpoch)
	if err != nil {
		return nil, err
	}
	seen := make(map[kafka.PartitionID]bool)
	for _, dir := range req.Directories {
		result := kmsg.AssignReplicasToDirsResponseDirectory{ID: dir.ID}
		for _, asked := range dir.Topics {
			topic := d.image.TopicByID(asked.TopicID)
			outcomes := kmsg.AssignReplicasToDirsResponseDirectoryTopic{TopicID: asked.TopicID}
			for _, replica := range asked.Partitions {
				var err error
				switch p := (partition{topic.Partition(replica.Partition), topic, replica.Partition}); {
				case topic == nil:
					err = kerr.UnknownTopicID
				case p.Partition == nil:
					err = kerr.UnknownTopicOrPartition
				case seen[p.id()]:
					err = kerr.InvalidRequest
				default:
					seen[p.id()] = true
					err = d.assignReplica(p, b, dir.ID)
				}
				outcomes.Partitions = append(outcomes.Partitions,
					kmsg.AssignReplicasToDirsResponseDirectoryTopicPartition{Partition: replica.Partition, ErrorCode: kafka.ErrorCode(err)})
			}
			result.Topics = append(result.Topics, outcomes)
		}
		results = append(results, result)
	}
	return results, nil
}

func (d *draft) assignReplica(p partition, b *metadata.Broker, dir kafka.UUID) error {
	switch {
	case !slices.Contains(p.Replicas, b.ID):
		return kerr.NotLeaderForPartition
	case dir == kafka.LostDirectory || slices.Contains(b.OfflineDirectories, dir):
		d.takeOffline(p, b.ID, fmt.Sprintf("node %d cannot use its log", b.ID))
	case !slices.Contains(b.Directories, dir):
		return kerr.LogDirNotFound
	default:
		next := successor{Partition: *p.Partition}
		next.Directories = map[int32]kafka.UUID{}
		maps.Copy(next.Directories, p.Directories)
		next.Directories[b.ID] = dir
		d.change(p, next)
	}
	return nil
}

// newlyFailed returns those of a heartbeat's offline directories that are news.
func newlyFailed(b *metadata.Broker, offline [][16]byte) []kafka.UUID {
	return slices.DeleteFunc(slices.Clone(b.Directories), func(dir kafka.UUID) bool {
		return !slices.Contains(offline, [16]byte(dir)) || slices.Contains(b.OfflineDirectories, dir)
	})
}

// failDirectories takes offline the replicas known to be in those directories.
// Those whose place is not known get an order, which they fail if they are too.
func (d *draft) failDirectories(req *kmsg.BrokerHeartbeatRequest) {
	b, err := registered(d.image, req.BrokerID, req.BrokerEpoch)
	if err != nil {
		return
	}
	failed := newlyFailed(b, req.OfflineLogDirs)
	if len(failed) == 0 {
		return
	}
	d.addVisibly(metadata.Record{ChangeBroker: &metadata.BrokerChange{ID: b.ID, Fenced: b.Fenced, Stopping: b.Stopping, FailedDirectories: failed}})
	for p := range partitions(d.image) {
		switch home, known := p.Directories[b.ID]; {
		case slices.Contains(failed, home):
			d.takeOffline(p, b.ID, fmt.Sprintf("a log directory of node %d failed", b.ID))
		case !known && slices.Contains(p.Replicas, b.ID):
			next := successor{Partition: *p.Partition}
			next.PartitionEpoch++
			d.change(p, next)
		}
	}
	d.log(zap.WarnLevel, "a broker's log directory has failed", zap.Int32("broker", b.ID), zap.Stringers("directories", failed))
}

// takeOffline keeps a replica from leading, and from counting as complete,
// until its broker registers again.
func (d *draft) takeOffline(p partition, id int32, cause string) {
	if !slices.Contains(p.Replicas, id) || slices.Contains(p.Offline, id) {
		return
	}
	next := successor{Partition: *p.Partition, minISR: p.minISR(d.image), cause: cause}
	next.Offline = append(slices.Clip(p.Offline), id)
	next.PartitionEpoch++ // So that its broker gets an order, and stops it if it has not yet.
	d.repair(p, next, upheaval{})
}
