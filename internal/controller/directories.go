package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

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
	var refusal error
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		return t.commit(ctx, func(d *draft) { resp.Directories, refusal = d.assignReplicas(req) })
	})
	if err != nil {
		resp.Directories, refusal = nil, err
	}
	resp.ErrorCode = kafka.ErrorCode(refusal)
	return resp
}

func (d *draft) assignReplicas(req *kmsg.AssignReplicasToDirsRequest) (results []kmsg.AssignReplicasToDirsResponseDirectory, err error) {
	b, err := registered(d.image, req.BrokerID, req.BrokerEpoch)
	if err != nil {
		return nil, err
	}
	seen := make(map[partitionID]bool)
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
		d.takeOffline(p, b.ID, fmt.Sprintf("broker %d cannot use its log", b.ID))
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
			d.takeOffline(p, b.ID, fmt.Sprintf("a log directory of broker %d failed", b.ID))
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

// storage is what a registration says about a broker's logs.
type storage struct {
	broker      int32
	directories []kafka.UUID // those that work
	failed      bool         // some other does not
	changed     bool         // not all of the last registration's work
	outdated    bool         // it may be an old copy
	clean       bool
}

func (s *storage) describe() string {
	switch {
	case s.failed:
		return " with a failed log directory"
	case s.changed:
		return " on replaced storage"
	case s.outdated:
		return " on storage that may be an old copy"
	case !s.clean:
		return " uncleanly"
	}
	return ""
}

// fate is what may have become of one replica's log while its broker was away.
type fate int8

const (
	intact       fate = iota
	shortened         // it may have lost records
	inaccessible      // it may be in a failed directory
	wiped             // it may be gone altogether, or be an old copy
)

func (s *storage) fateOf(p partition) fate {
	home, known := p.Directories[s.broker]
	switch gone := known && !slices.Contains(s.directories, home) || !known && s.changed; {
	case gone && !s.failed:
		return wiped
	case gone && known:
		return inaccessible
	case s.outdated:
		return wiped
	case gone || !s.clean:
		return shortened
	}
	return intact
}

// restartReplica applies a registration to that broker's replica, which is out of the ISR.
func (s *successor) restartReplica(id int32, f fate) {
	self := []int32{id}
	if f != intact {
		s.distrust(self)
	}
	s.Offline = without(s.Offline, self)
	if f == inaccessible {
		s.Offline = append(s.Offline, id)
	}
	if f != wiped {
		return
	}
	s.Behind = append(without(s.Behind, self), id)
	s.Directories = maps.Clone(s.Directories)
	delete(s.Directories, id)
	if len(s.ISR) == 0 && len(s.ELR) == 0 && len(without(s.Candidates, self)) == 0 {
		// An empty or old log would be elected, and the others cut to match it.
		// What they hold, however old, is all that is left.
		s.Candidates, s.Behind = s.Replicas, s.Replicas
	}
}

// Contenders returns the candidates whose logs decide who leads p. An offline
// one is left out if another has as good a claim to be complete. If none has,
// the only complete log may be on a disk that can be repaired, and p waits.
func Contenders(p *metadata.Partition) []int32 {
	online := without(p.Candidates, p.Offline)
	if len(online) < len(p.Candidates) && len(without(online, p.Behind)) == 0 {
		return nil
	}
	return online
}

func awaitsDisk(p *metadata.Partition) bool {
	return p.Leader == kafka.NoNode && len(p.ELR) == 0 && len(p.Candidates) > 0 && len(Contenders(p)) == 0
}

// refusals is since when each of a broker's replicas has been failing its orders.
type refusals map[partitionID]time.Time

// update returns those that have now done so for at least patience.
func (r refusals) update(failed map[partitionID]bool, now time.Time, patience time.Duration) (hopeless []partitionID) {
	maps.DeleteFunc(r, func(id partitionID, _ time.Time) bool { return !failed[id] })
	for id := range failed {
		if since, known := r[id]; !known {
			r[id] = now
		} else if now.Sub(since) >= patience {
			hopeless = append(hopeless, id)
		}
	}
	return hopeless
}

// giveUpOn takes offline those of b's replicas that keep failing their orders.
func (d *draft) giveUpOn(b *metadata.Broker, hopeless []partitionID) {
	if _, err := registered(d.image, b.ID, b.Epoch); err != nil {
		return
	}
	for _, id := range hopeless {
		topic := d.image.TopicByID(id.topic)
		if state := topic.Partition(id.index); state != nil {
			d.takeOffline(partition{state, topic, id.index}, b.ID, fmt.Sprintf("broker %d kept failing its order", b.ID))
		}
	}
}
