package fetcher

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/fetchsession"
	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/record/recordtest"
)

func batchAt(offset kafka.Offset, values ...string) []byte {
	batch := recordtest.Batch(values...)
	batch.Stamp(offset, leaderEpoch)
	return batch
}

// wantFetch checks the next fetch's session epoch and its changes, which are
// written as "partition@offset", or as "-partition" for one to forget.
func (f *follower) wantFetch(epoch int32, want string) question {
	f.t.Helper()
	q := f.next()
	var changes []string
	for _, topic := range q.fetch().Topics {
		for _, p := range topic.Partitions {
			changes = append(changes, fmt.Sprint(p.Partition, "@", p.FetchOffset))
		}
	}
	for _, topic := range q.fetch().ForgottenTopics {
		for _, index := range topic.Partitions {
			changes = append(changes, fmt.Sprint("-", index))
		}
	}
	slices.Sort(changes)
	if got := strings.Join(changes, " "); got != want || q.fetch().SessionEpoch != epoch {
		f.t.Fatalf("asked for %q at session epoch %d, want %q at %d", got, q.fetch().SessionEpoch, want, epoch)
	}
	return q
}

func TestARequestNamesOnlyWhatHasChanged(t *testing.T) {
	onFollower(t, func(_ *testing.T, f *follower) {
		partitions := f.follow(3)
		f.wantFetch(0, "0@0 1@0 2@0").tell()
		f.wantFetch(1, "").tell(news(1, batchAt(0, "a", "b"), nil))
		q := f.wantFetch(2, "1@2")
		f.Unfollow(partitions[2])
		f.Commit()
		q.tell(news(0, nil, kerr.UnknownLeaderEpoch))
		q = f.wantFetch(3, "-0 -2")
		time.Sleep(time.Duration(q.fetch().MaxWaitMillis) * time.Millisecond)
		q.tell()
		f.wantFetch(4, "0@0")
	})
}

func TestARoundLooksOnlyAtThePartitionsThatHadNews(t *testing.T) {
	onFollower(t, func(t *testing.T, f *follower) {
		f.follow(100)
		q := f.next()
		f.looks.Store(0)
		q.tell(news(1, batchAt(0, "a"), nil))
		f.wantFetch(1, "1@1").tell()
		q = f.wantFetch(2, "")
		if looks := f.looks.Swap(0); looks != 1 {
			t.Errorf("%d looks in two rounds", looks)
		}
		time.Sleep(reviewInterval)
		q.tell()
		f.wantFetch(3, "")
		if looks := f.looks.Load(); looks != 100 {
			t.Errorf("a review looked at %d partitions", looks)
		}
	})
}

func TestWithoutASessionTheNextRequestIsAFullOne(t *testing.T) {
	for name, mishap := range map[string]func(question){
		"lost reply": func(q question) { _ = q.conn.Close() },
		"evicted":    func(q question) { q.reply(&kmsg.FetchResponse{ErrorCode: kerr.FetchSessionIDNotFound.Code}) },
		"no room":    func(q question) { q.reply(&kmsg.FetchResponse{}) },
	} {
		t.Run(name, func(t *testing.T) {
			onFollower(t, func(_ *testing.T, f *follower) {
				f.follow(2)
				f.wantFetch(0, "0@0 1@0").tell(news(1, batchAt(0, "a"), nil))
				mishap(f.wantFetch(1, "1@1"))
				f.wantFetch(0, "0@0 1@1")
			})
		})
	}
}

func TestAFollowerOutOfRangeAsksForTheLeadersSpanAndGoesOnWithinIt(t *testing.T) {
	for name, c := range map[string]struct {
		start, end int64
		refusal    error
		want       string
	}{
		"behind the start":    {start: 7, end: 9, want: "0@7"},
		"ahead of the end":    {start: 0, end: 1, want: "0@1"},
		"within it after all": {start: 1, end: 5, want: "0@2"},
		"a deposed leader":    {start: 0, end: 0, refusal: kerr.FencedLeaderEpoch, want: "0@2"},
	} {
		t.Run(name, func(t *testing.T) {
			onFollower(t, func(t *testing.T, f *follower) {
				f.follow(1)
				f.next().tell(news(0, slices.Concat(batchAt(0, "a"), batchAt(1, "b")), nil))
				f.wantFetch(1, "0@2").tell(news(0, nil, kerr.OffsetOutOfRange))

				q := f.next()
				for ; q.Key() == kmsg.ListOffsets.Int16(); q = f.next() {
					request := q.Request.(*kmsg.ListOffsetsRequest)
					asked := request.Topics[0].Partitions[0]
					if request.ReplicaID != followerID || asked.CurrentLeaderEpoch != int32(leaderEpoch) {
						t.Errorf("asked as replica %d under epoch %d", request.ReplicaID, asked.CurrentLeaderEpoch)
					}
					found := kmsg.ListOffsetsResponseTopicPartition{Offset: c.start}
					if asked.Timestamp == partition.Latest {
						found.Offset, found.ErrorCode = c.end, kafka.ErrorCode(c.refusal)
					}
					q.reply(&kmsg.ListOffsetsResponse{Topics: []kmsg.ListOffsetsResponseTopic{{Partitions: []kmsg.ListOffsetsResponseTopicPartition{found}}}})
				}
				_ = q.conn.Close() // So that the next request is a full one.
				f.wantFetch(0, c.want)
			})
		})
	}
}

func TestABrokerWhoseIDWasTakenOverShowsNoProgress(t *testing.T) {
	onFollower(t, func(t *testing.T, f *follower) {
		f.follow(1)
		q := f.next()
		f.brokerEpoch.Store(kafka.NoBrokerEpoch)
		q.tell(news(0, batchAt(0, "a"), nil))
		select {
		case q := <-f.asked:
			t.Fatalf("it fetched as %+v, which a leader takes for any incarnation", q.fetch().ReplicaState)
		case <-time.After(time.Minute):
		}

		f.brokerEpoch.Store(12)
		if got := f.wantFetch(1, "0@1").fetch().ReplicaState.Epoch; got != 12 {
			t.Errorf("registered again, it fetches under broker epoch %d", got)
		}
	})
}

func TestALongFetchFollowsAShortOneOnEachConnection(t *testing.T) {
	onFollower(t, func(t *testing.T, f *follower) {
		f.follow(strangersPartitions + 1)
		for range 2 {
			q := f.wantFetch(fetchsession.FinalEpoch, "")
			if id := q.fetch().ReplicaState.ID; id != followerID {
				t.Errorf("it introduces itself as %d", id)
			}
			q.reply(&kmsg.FetchResponse{})
			f.next().tell()
			_ = f.wantFetch(1, "").conn.Close()
		}
	})
}
