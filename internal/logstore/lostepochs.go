package logstore

import (
	"cmp"
	"slices"

	"highwater/internal/kafka"
)

// checkSuccessor reads the header after the batch that follows offset. A gap
// before that batch is the work of compaction only if the next agrees.
func checkSuccessor(segments []*segment, offset kafka.Offset) error {
	s := segments[segmentFor(segments, offset)]
	found, err := s.seek(offset)
	if err != nil {
		return err
	}
	sc := s.scan(found.position)
	defer sc.close()
	if sc.next() {
		sc.next()
	}
	return sc.err
}

// isLost reports whether a hole holds offset.
func (l *Log) isLost(offset kafka.Offset) bool {
	return l.segments[segmentFor(l.segments, offset)].pastHoles(offset) != offset
}

// withLostEpochs adds the stored epochs that begin in holes to those that the
// batches show. Without them, followers would be told to cut what was lost here.
func (l *Log) withLostEpochs(shown, stored epochCache) (all epochCache) {
	entries := slices.Clone(shown)
	for _, e := range stored {
		if l.isLost(e.start) {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b epochStart) int { return cmp.Compare(a.start, b.start) })
	for _, e := range entries {
		all.assign(e.epoch, e.start)
	}
	return all
}

// recallLastEpoch finds the epoch of a log's last batch, if that is lost.
func (l *Log) recallLastEpoch(stored epochCache) (err error) {
	if last := l.bounds.End.Offset - 1; l.isLost(last) {
		l.lastBatchEpoch, err = epochBefore(l.segments, last)
		l.lastBatchEpoch = max(l.lastBatchEpoch, stored.at(last))
	}
	return err
}
