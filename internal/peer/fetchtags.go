package peer

import "github.com/twmb/franz-go/pkg/kmsg"

// SetSyncedEnd records the offset below which the follower's log is on its disk.
func SetSyncedEnd(p *kmsg.FetchRequestTopicPartition, offset int64) {
	setNumber(&p.UnknownTags, syncedEndTag, uint64(offset))
}

// SyncedEnd returns what SetSyncedEnd recorded, or 0 if nothing was.
func SyncedEnd(p *kmsg.FetchRequestTopicPartition) int64 {
	return int64(numberAt(&p.UnknownTags, syncedEndTag))
}

// Purged returns the offset under PurgedTag, or 0.
func Purged(p *kmsg.FetchResponseTopicPartition) int64 {
	return int64(numberAt(&p.UnknownTags, PurgedTag))
}

// FullyReplicated returns the offset under FullyReplicatedTag, or 0.
func FullyReplicated(p *kmsg.FetchResponseTopicPartition) int64 {
	return int64(numberAt(&p.UnknownTags, FullyReplicatedTag))
}
