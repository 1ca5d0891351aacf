package dirs_test

import (
	"fmt"
	"testing"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/vfs/memfs"
)

func TestTransactionsMoveWithTheirLog(t *testing.T) {
	m := moving(t, memfs.New(), orders, "abc")
	old := m.Log(orders)
	write := func(id int64) record.Batch {
		return recordtest.Build(record.Builder{Producer: &record.Producer{ID: id}, Transactional: true}, "x")
	}
	abort, commit := record.Marker{ProducerID: 1}, record.Marker{ProducerID: 2, Commit: true}
	for i, b := range []record.Batch{write(1), abort.Batch(0), write(2), write(3), commit.Batch(0)} {
		b.Stamp(kafka.Offset(3+i), 0)
		_, oldErr := old.AppendAsFollower(b, 0)
		_, futureErr := m.Future(orders).AppendAsFollower(b, 0)
		must(t, oldErr, futureErr)
	}
	_, err := old.FollowHighWatermark(7)
	must(t, err)

	log, err := m.Promote(orders)
	must(t, err)
	aborts, err := log.AbortedBetween(0, 8)
	must(t, err)
	equal(t, "aborts", fmt.Sprint(aborts), "[{1 3 4}]")
	equal(t, "last stable offset before the commit is replicated", log.Bounds().LastStable.Offset, 5)
	log.RaiseHighWatermark(log.Bounds().End)
	equal(t, "last stable offset after it", log.Bounds().LastStable.Offset, 6)
}
