package partition

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/test/property"
)

// copyOnce does what the mover does in one round.
func copyOnce(t fataler, m *Move) {
	at := must(m.Future.Cursor(FutureEpoch))(t)
	fetched, diverging, err := m.Fetch(at, 1, new([]byte))
	switch bounds := m.Current.Log().Bounds(); {
	case diverging != kafka.NoEpochEnd:
		err = m.Future.Reconcile(at, diverging)
	case err != nil:
		err = m.Future.Realign(at, bounds.Start, bounds.End.Offset)
	default:
		_, err = m.Future.Replicate(at, fetched)
	}
	must(0, err)(t)
}

func TestAMoveEndsWithTheSameLogWhateverItsReplicaWentThrough(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		replicas := []*Partition{newPartition(t, 0), newPartition(t, 1), newPartition(t, 2)}
		moving := replicas[0]
		move := moving.MoveTo(newPartition(t, 0).Log())
		for epoch := range kafka.LeaderEpoch(rapid.IntRange(1, 8).Draw(t, "epochs")) {
			leader := rapid.SampledFrom(replicas).Draw(t, "leader")
			elect(t, leader.host.NodeID, epoch, replicas...)
			for range rapid.IntRange(0, 8).Draw(t, "steps") {
				switch p := rapid.SampledFrom(append(replicas[:3:3], move.Future)).Draw(t, "actor"); p {
				case move.Future:
					copyOnce(t, move)
				case leader:
					write(t, p, rapid.StringN(1, 2, -1).Draw(t, "value"))
				default:
					fetchOnce(t, p, leader)
				}
			}
		}

		want, bounds := contents(t, moving), moving.Log().Bounds()
		promote := func() (*logstore.Log, error) { return move.Future.Log(), nil }
		for rounds := 0; errors.Is(move.Finish(promote), ErrNotCaughtUp); rounds++ {
			if copyOnce(t, move); rounds > 100 {
				t.Fatal("the move never ends")
			}
		}
		if moving.Log() != move.Future.Log() || !slices.Equal(contents(t, moving), want) || moving.Log().Bounds() != bounds {
			t.Fatalf("the log was %+v, and is %+v", bounds, moving.Log().Bounds())
		}
	})
}
