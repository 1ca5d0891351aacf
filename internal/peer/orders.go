package peer

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// metadataIndexTag is far above the tags that Kafka assigns.
const metadataIndexTag = 10000

// SetMetadataIndex records the Raft index that request was built from.
func SetMetadataIndex(request *kmsg.LeaderAndISRRequest, index uint64) {
	request.UnknownTags.Set(metadataIndexTag, binary.BigEndian.AppendUint64(nil, index))
}

// MetadataIndex returns what SetMetadataIndex recorded, or 0 if nothing was.
func MetadataIndex(request *kmsg.LeaderAndISRRequest) (index uint64) {
	request.UnknownTags.Each(func(tag uint32, value []byte) {
		if tag == metadataIndexTag && len(value) == 8 {
			index = binary.BigEndian.Uint64(value)
		}
	})
	return index
}
