package dirs

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// Two directories hold logs of one name if, while one of them had failed, the
// topic was recreated or the replica was reassigned away and back.

// areNamesakes reports whether both logs name their topics, so that the
// metadata can choose between them.
func (m *Manager) areNamesakes(tp kafka.TopicPartition, a, b *directory) bool {
	_, firstErr := logstore.ReadTopicID(m.fs, a.join(tp.String()))
	_, secondErr := logstore.ReadTopicID(m.fs, b.join(tp.String()))
	return firstErr == nil && secondErr == nil
}

// Placed says whether a partition exists and, unless home is zero, in which
// directory the cluster believes this node's replica to be.
type Placed func(topic kafka.UUID, partition int32) (home kafka.UUID, exists bool)

// SettleNamesakes leaves one log of each name, and sets the others aside. It
// prefers that of a topic that exists, then that in the replica's home, and
// then the most recent. Call it before the logs are used.
func (m *Manager) SettleNamesakes(placed Placed) error {
	var failures []error
	best := map[kafka.TopicPartition]namesake{}
	for _, d := range m.logDirs {
		logs := m.logsIn(d)
		for _, tp := range slices.SortedFunc(maps.Keys(logs), kafka.TopicPartition.Compare) {
			loser := namesake{d, logs[tp]}
			if rival := best[tp]; rival.dir == nil || loser.compare(rival, tp, placed) > 0 {
				best[tp], loser = loser, rival
			}
			if loser.dir != nil {
				failures = append(failures, m.withName(tp, func() error { return m.retire(loser.dir, tp, m.closeAndSetAside) }))
			}
		}
	}
	return errors.Join(failures...)
}

type namesake struct {
	dir *directory
	log *logstore.Log
}

func (n namesake) compare(other namesake, tp kafka.TopicPartition, placed Placed) int {
	return cmp.Or(
		cmp.Compare(n.claim(tp, placed), other.claim(tp, placed)),
		cmp.Compare(n.log.LastBatchEpoch(), other.log.LastBatchEpoch()),
		cmp.Compare(n.log.Bounds().End.Offset, other.log.Bounds().End.Offset))
}

// claim ranks a log by what the metadata says for it.
func (n namesake) claim(tp kafka.TopicPartition, placed Placed) int {
	switch home, exists := placed(n.log.TopicID(), tp.Partition); {
	case !exists:
		return 0
	case home != n.dir.identity.id:
		return 1
	}
	return 2
}
