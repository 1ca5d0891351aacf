package peer

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

// Our own tagged fields, far above those that Kafka assigns. A number need only
// be unique within the structure that carries it.
const (
	brokerDetailsTag    = 10000 // BrokerRegistration
	fitnessTag          = 10000 // BrokerHeartbeat
	metadataIndexTag    = 10000 // LeaderAndIsr
	electionRevisionTag = 10000 // the reply to ElectLeaders
	coordinatorEpochTag = 10000 // a transaction in AddPartitionsToTxn
	syncedEndTag        = 10000 // a compacted partition in a follower's Fetch
)

// The tagged fields of a compacted partition in the reply to a follower's Fetch.
const (
	// FullyReplicatedTag is the offset below which every replica has every record.
	FullyReplicatedTag = 10000
	// PurgedTag is the offset below which the leader may lack tombstones and
	// markers. It is sent to a follower that ends below it.
	PurgedTag = 10001
)

// SetMetadataIndex records the Raft index that request was built from.
func SetMetadataIndex(request *kmsg.LeaderAndISRRequest, index uint64) {
	setNumber(&request.UnknownTags, metadataIndexTag, index)
}

// MetadataIndex returns what SetMetadataIndex recorded, or 0 if nothing was.
func MetadataIndex(request *kmsg.LeaderAndISRRequest) uint64 {
	return numberAt(&request.UnknownTags, metadataIndexTag)
}

// SetElectionRevision records the revision of an image that holds reply's elections.
func SetElectionRevision(reply *kmsg.ElectLeadersResponse, revision uint64) {
	setNumber(&reply.UnknownTags, electionRevisionTag, revision)
}

// ElectionRevision returns what SetElectionRevision recorded, or 0 if nobody was elected.
func ElectionRevision(reply *kmsg.ElectLeadersResponse) uint64 {
	return numberAt(&reply.UnknownTags, electionRevisionTag)
}

// SetCoordinatorEpoch records the earliest coordinator that may answer for t.
func SetCoordinatorEpoch(t *kmsg.AddPartitionsToTxnRequestTransaction, epoch kafka.LeaderEpoch) {
	setNumber(&t.UnknownTags, coordinatorEpochTag, uint64(epoch))
}

// CoordinatorEpoch returns what SetCoordinatorEpoch recorded, or 0 if nothing was.
func CoordinatorEpoch(t *kmsg.AddPartitionsToTxnRequestTransaction) kafka.LeaderEpoch {
	return kafka.LeaderEpoch(numberAt(&t.UnknownTags, coordinatorEpochTag))
}

// valueAt returns nil if the tag is absent.
func valueAt(tags *kmsg.Tags, wanted uint32) (found []byte) {
	tags.Each(func(tag uint32, value []byte) {
		if tag == wanted {
			found = value
		}
	})
	return found
}

// A number is 8 bytes, big-endian.
func setNumber(tags *kmsg.Tags, tag uint32, number uint64) {
	tags.Set(tag, binary.BigEndian.AppendUint64(nil, number))
}

func numberAt(tags *kmsg.Tags, tag uint32) uint64 {
	if value := valueAt(tags, tag); len(value) == 8 {
		return binary.BigEndian.Uint64(value)
	}
	return 0
}
