package peer

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// These tagged fields of a follower's fetch are on compacted partitions only.
const (
	syncedEndTag = 10000

	// PurgedTag, on a partition of a reply, is the offset below which the leader
	// may lack tombstones and markers. It is sent to a follower that ends below it.
	PurgedTag = 10001
)

// SetSyncedEnd records the offset below which the follower's log is on its disk.
func SetSyncedEnd(p *kmsg.FetchRequestTopicPartition, offset int64) {
	p.UnknownTags.Set(syncedEndTag, binary.BigEndian.AppendUint64(nil, uint64(offset)))
}

// SyncedEnd returns what SetSyncedEnd recorded, or 0 if nothing was.
func SyncedEnd(p *kmsg.FetchRequestTopicPartition) int64 {
	return int64(numberAt(&p.UnknownTags, syncedEndTag))
}

// Purged returns the offset under PurgedTag, or 0.
func Purged(p *kmsg.FetchResponseTopicPartition) int64 {
	return int64(numberAt(&p.UnknownTags, PurgedTag))
}
