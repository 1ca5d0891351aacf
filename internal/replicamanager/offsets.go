package replicamanager

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/partition"
)

// debuggingReplica is the replica id with which tools ask any replica about
// its whole log.
const debuggingReplica = -2

// OffsetQuery is one partition's part of ListOffsets.
type OffsetQuery struct {
	Partition     kafka.TopicPartition
	Timestamp     int64 // or a named place, as on the wire
	CurrentEpoch  kafka.LeaderEpoch
	ReplicaID     int32
	ReadCommitted bool
}

// ListOffset finds an offset. Every field is -1 if there is none.
func (m *Manager) ListOffset(q OffsetQuery) (logstore.TimedOffset, error) {
	r, err := m.replica(q.Partition, kafka.UUID{})
	if err != nil {
		return partition.NotFound, err
	}
	query := partition.OffsetQuery{
		Timestamp:    q.Timestamp,
		Isolation:    isolation(q.ReplicaID, q.ReadCommitted),
		CurrentEpoch: q.CurrentEpoch,
		LeaderOnly:   true,
	}
	if q.ReplicaID == debuggingReplica {
		query.Isolation, query.LeaderOnly = logstore.ToEnd, false
	}
	return r.ListOffset(query)
}

// EndOfEpoch returns the leader's greatest epoch at or below asked, and its end.
func (m *Manager) EndOfEpoch(name kafka.TopicPartition, current, asked kafka.LeaderEpoch) (kafka.EpochEnd, error) {
	r, err := m.replica(name, kafka.UUID{})
	if err != nil {
		return kafka.NoEpochEnd, err
	}
	return r.EndOfEpoch(current, asked)
}

// CurrentLeader returns the latest leader that this broker has heard of.
func (m *Manager) CurrentLeader(name kafka.TopicPartition) (int32, kafka.LeaderEpoch) {
	leader, epoch := kafka.NoNode, kafka.NoEpoch
	if state := m.Images.Load().Partition(name); state != nil {
		leader, epoch = state.Leader, state.LeaderEpoch
	}
	if r, _ := m.hosted.find(name); r.Partition != nil {
		if status := r.Status(); status.LeaderEpoch > epoch {
			return status.Leader, status.LeaderEpoch
		}
	}
	return leader, epoch
}

// LastBatch returns the epoch of a stored log's last readable batch and its end,
// by which the controller compares replicas that it cannot trust to be whole.
func (m *Manager) LastBatch(name kafka.TopicPartition, id kafka.UUID) (kafka.EpochEnd, error) {
	if r, ok := m.hosted.find(name); ok && r.Partition == nil {
		return kafka.NoEpochEnd, kerr.KafkaStorageError
	}
	log := m.Dirs.Log(name)
	if log == nil || log.TopicID() != id {
		return kafka.EpochEnd{Epoch: kafka.NoEpoch}, nil
	}
	return partition.LastReadable(log), nil
}
