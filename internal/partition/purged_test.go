package partition

import (
	"errors"
	"testing"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

// copyOne gives a follower its next record, from a leader that has purged up to 5.
func copyOne(t *testing.T, p *Partition, highWatermark kafka.Offset) error {
	at := must(p.Cursor(p.Status().LeaderEpoch))(t)
	batch := recordtest.Build(record.Builder{BaseOffset: at.End}, "v")
	_, err := p.Replicate(at, Fetched{Records: batch, HighWatermark: highWatermark, Purged: 5})
	return err
}

func TestACopyInheritsThePurgedOffsetUnderAStaleHighWatermark(t *testing.T) {
	p := newPartition(t, 1)
	elect(t, 0, 0, p)
	must(0, copyOne(t, p, 0))(t)
	if got := p.Log().Purged(); got != 5 {
		t.Fatalf("the copy claims to have every tombstone from offset %d", got)
	}
	must(0, copyOne(t, p, 9))(t) // It has one origin, so it goes on.
}

func TestAFollowerIsEmptiedOncePerLeaderAndNeverWithAllThatIsCommitted(t *testing.T) {
	p := newPartition(t, 1)
	elect(t, 0, 0, p)
	must(0, copyOne(t, p, 9))(t)
	elect(t, 0, 1, p)
	must(0, copyOne(t, p, 1))(t)
	if err := copyOne(t, p, 9); !errors.Is(err, errStartedAfresh) {
		t.Fatalf("a copy from two leaders got %v", err)
	}
	for range 9 {
		must(0, copyOne(t, p, 9))(t)
	}
}
