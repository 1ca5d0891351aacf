package partition

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/test/property"
)

func TestARemoteReplicaIsCaughtUpAsOfTheLastEndThatItReached(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		type fetch struct {
			at             time.Time
			end, leaderEnd kafka.Offset
		}
		replica, last := newRemoteReplica(2), fetch{at: time.Unix(0, 0)}
		var history []fetch
		for range rapid.IntRange(1, 20).Draw(t, "fetches") {
			last.at = last.at.Add(time.Second)
			last.leaderEnd += kafka.Offset(rapid.IntRange(0, 2).Draw(t, "written"))
			last.end = min(last.end+kafka.Offset(rapid.IntRange(0, 3).Draw(t, "fetched")), last.leaderEnd)
			replica.fetched(Follower{LogStart: last.end / 2}, logstore.Point{Offset: last.end}, last.leaderEnd, last.at)
			history = append(history, last)
		}
		var want time.Time
		for i, f := range history {
			if f.end == f.leaderEnd || i+1 < len(history) && history[i+1].end >= f.leaderEnd {
				want = f.at
			}
		}
		if !replica.caughtUp.Equal(want) || replica.end.Offset != last.end || replica.start != last.end/2 {
			t.Fatalf("got %+v, want it caught up at %v", replica, want)
		}
	})
}
