package logstore

import (
	"sort"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// maxRecentBatches bounds recentBatches, which keeps at least half as many.
const maxRecentBatches = 256

// recentBatches are the places of a log's last batches, oldest first. They let
// followers and consumers that keep up be served without touching an index.
type recentBatches []recentBatch

type recentBatch struct {
	first, last, segmentBase kafka.Offset
	position, size           int32
}

func (r *recentBatches) add(b record.Batch, segmentBase kafka.Offset, at Position) {
	if len(*r) == maxRecentBatches {
		*r = append((*r)[:0], (*r)[maxRecentBatches/2:]...)
	}
	*r = append(*r, recentBatch{b.BaseOffset(), b.LastOffset(), segmentBase, int32(at), int32(b.Size())})
}

// find returns the point of offset and the size of the batch that holds it.
func (r recentBatches) find(offset kafka.Offset) (p Point, size int, ok bool) {
	i := sort.Search(len(r), func(i int) bool { return r[i].last >= offset })
	if i == len(r) || offset < r[i].first {
		return Point{}, 0, false
	}
	return Point{Offset: offset, SegmentBase: r[i].segmentBase, Position: Position(r[i].position)}, int(r[i].size), true
}
