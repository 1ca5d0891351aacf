package peer

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

// Our own tagged fields, far above those that Kafka assigns. Each is 8 bytes.
const (
	metadataIndexTag    = 10000
	electionRevisionTag = 10000
	coordinatorEpochTag = 10000

	// FullyReplicatedTag, on a partition of a reply to a follower's fetch, is
	// the offset below which every replica has every record.
	FullyReplicatedTag = 10000
)

// SetMetadataIndex records the Raft index that request was built from.
func SetMetadataIndex(request *kmsg.LeaderAndISRRequest, index uint64) {
	request.UnknownTags.Set(metadataIndexTag, binary.BigEndian.AppendUint64(nil, index))
}

// MetadataIndex returns what SetMetadataIndex recorded, or 0 if nothing was.
func MetadataIndex(request *kmsg.LeaderAndISRRequest) uint64 {
	return numberAt(&request.UnknownTags, metadataIndexTag)
}

// SetElectionRevision records the revision of an image that holds reply's elections.
func SetElectionRevision(reply *kmsg.ElectLeadersResponse, revision uint64) {
	reply.UnknownTags.Set(electionRevisionTag, binary.BigEndian.AppendUint64(nil, revision))
}

// ElectionRevision returns what SetElectionRevision recorded, or 0 if nobody was elected.
func ElectionRevision(reply *kmsg.ElectLeadersResponse) uint64 {
	return numberAt(&reply.UnknownTags, electionRevisionTag)
}

// FullyReplicated returns the offset under FullyReplicatedTag, or 0.
func FullyReplicated(p *kmsg.FetchResponseTopicPartition) int64 {
	return int64(numberAt(&p.UnknownTags, FullyReplicatedTag))
}

// SetCoordinatorEpoch records the earliest coordinator that may answer for t.
func SetCoordinatorEpoch(t *kmsg.AddPartitionsToTxnRequestTransaction, epoch kafka.LeaderEpoch) {
	t.UnknownTags.Set(coordinatorEpochTag, binary.BigEndian.AppendUint64(nil, uint64(epoch)))
}

// CoordinatorEpoch returns what SetCoordinatorEpoch recorded, or 0 if nothing was.
func CoordinatorEpoch(t *kmsg.AddPartitionsToTxnRequestTransaction) kafka.LeaderEpoch {
	return kafka.LeaderEpoch(numberAt(&t.UnknownTags, coordinatorEpochTag))
}

func numberAt(tags *kmsg.Tags, wanted uint32) (number uint64) {
	tags.Each(func(tag uint32, value []byte) {
		if tag == wanted && len(value) == 8 {
			number = binary.BigEndian.Uint64(value)
		}
	})
	return number
}
