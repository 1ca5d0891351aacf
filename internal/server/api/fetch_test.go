package api

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/server"
)

// wantRecords checks that a round brought only that partition's records, at once.
func wantRecords(t *testing.T, r round, index int32) {
	t.Helper()
	if len(r.told) != 1 || r.told[0].Partition != index || len(r.told[0].RecordBatches) == 0 || r.waited > 0 {
		t.Fatalf("want the records of partition %d at once, got %+v", index, r)
	}
}

func TestAFollowersFetchReadsOnlyThePartitionsWithNews(t *testing.T) {
	onLeader(t, 100, func(t *testing.T, l *leader) {
		l.openSession()
		if r := l.follow(nil); r.reads != 0 || r.waited != followerWait {
			t.Errorf("with no news: %+v", r)
		}
		during := l.follow(nil, func() { l.write(7) })
		wantRecords(t, during, 7)
		l.write(8)
		between := l.follow(map[int32]int64{7: 1})
		wantRecords(t, between, 8)
		if during.reads != 1 || between.reads != 2 {
			t.Errorf("%d reads for one partition with news, and %d for two", during.reads, between.reads)
		}
		if r := l.follow(map[int32]int64{8: 1}); len(r.told) != 2 || r.told[0].HighWatermark != 1 || r.told[1].HighWatermark != 1 {
			t.Errorf("the high watermarks were not told: %+v", r)
		}
		if r := l.follow(nil); r.reads != 0 {
			t.Errorf("%d partitions did not go back to rest", r.reads)
		}
	})
}

func TestAWriteJustAsAPartitionGoesToRestIsNotMissed(t *testing.T) {
	onLeader(t, 2, func(t *testing.T, l *leader) {
		l.openSession()
		for i, extended := range []bool{false, true} {
			index := int32(i)
			reply := l.begin(l.fetch, l.followerCall(map[int32]int64{index: 0})).(*fetchReply)
			reply.pending.Await(t.Context())
			l.write(index)
			if extended {
				l.sessions.Extend(&reply.round)
			}
			l.must(reply.Encode(new(server.Output)))
			reply.Release()
			wantRecords(t, l.follow(nil), index)
			l.follow(map[int32]int64{index: 1})
		}
	})
}

func TestAnOrderRousesAPartition(t *testing.T) {
	onLeader(t, 3, func(t *testing.T, l *leader) {
		l.openSession()
		r := l.follow(nil, func() {
			l.cluster.Change(kafka.TopicPartition{Topic: ledTopic, Partition: 1}, func(p *metadata.Partition) {
				p.Leader, p.LeaderEpoch = kafka.NoNode, p.LeaderEpoch+1
			})
			l.sendOrders()
		})
		if len(r.told) != 1 || r.told[0].ErrorCode != kerr.NotLeaderForPartition.Code || r.waited > 0 {
			t.Errorf("got %+v", r)
		}
	})
}

func TestANewSessionTakesOverWhatRestsInTheOld(t *testing.T) {
	onLeader(t, 3, func(t *testing.T, l *leader) {
		l.openSession()
		l.openSession()
		r := l.follow(nil, func() { l.write(2) })
		if wantRecords(t, r, 2); r.reads != 1 {
			t.Errorf("%d partitions were read", r.reads)
		}
	})
}

func TestPartitionsThatRestAreStillReadNowAndThen(t *testing.T) {
	onLeader(t, 3, func(t *testing.T, l *leader) {
		l.openSession()
		reads := 0
		for range 25 * time.Second / followerWait {
			reads += l.follow(nil).reads
		}
		if reads != 2*3 {
			t.Errorf("%d reads of 3 partitions in 25 s", reads)
		}
	})
}

func TestAFollowerLagsFromItsLastFetchThoughThatPassedThePartitionOver(t *testing.T) {
	onLeader(t, 1, func(t *testing.T, l *leader) {
		l.openSession()
		for range 3 * maxLag / followerWait {
			l.follow(nil)
		}
		l.write(0)
		time.Sleep(maxLag - followerWait - time.Millisecond)
		if l.hasProposed() {
			t.Fatal("it is dropped too soon")
		}
		time.Sleep(maxLag)
		if !l.hasProposed() {
			t.Fatal("it has stopped fetching, and stays in the ISR")
		}
	})
}

func TestAFollowerLagsFromTheFetchThatForgotAPartitionAtRest(t *testing.T) {
	for name, c := range map[string]struct {
		absence time.Duration
		dropped bool
	}{"briefly": {0, false}, "for long": {2 * maxLag, true}} {
		t.Run(name, func(t *testing.T) {
			onLeader(t, 2, func(t *testing.T, l *leader) {
				l.openSession()
				followFor := func(period time.Duration) {
					for until := time.Now().Add(period); time.Now().Before(until); {
						l.follow(nil)
					}
				}
				followFor(2 * maxLag)
				l.forgotten = []int32{0}
				l.follow(nil)
				followFor(c.absence)
				l.write(0)
				followFor(maxLag/2 + time.Millisecond) // The ISR is reviewed meanwhile.
				if l.hasProposed() != c.dropped {
					t.Errorf("it is dropped from the ISR: %t", l.hasProposed())
				}
			})
		})
	}
}

func TestAFetchThatWaitsSurvivesTheEndOfItsSession(t *testing.T) {
	onLeader(t, 2, func(t *testing.T, l *leader) {
		l.openSession()
		waiting := l.begin(l.fetch, l.followerCall(map[int32]int64{0: 0}))
		l.forgotten = []int32{0, 1}
		l.follow(nil)
		l.write(1)
		var out server.Output
		l.finish(waiting, &out)
		response := kmsg.FetchResponse{Version: 17}
		l.must(response.ReadFrom(out.B))
		if response.ErrorCode != kerr.InvalidFetchSessionEpoch.Code {
			t.Errorf("got %+v", response)
		}
	})
}

func TestWritesThatOneFetchCommitsAreAllReadyWithoutAWait(t *testing.T) {
	onLeader(t, 1, func(t *testing.T, l *leader) {
		l.openSession()
		var replies []server.Reply
		for range 3 {
			replies = append(replies, l.begin(l.produce, produceCall(0, -1)))
		}
		l.follow(map[int32]int64{0: 2})
		for i, reply := range replies {
			if reply.Ready() != (i < 2) {
				t.Errorf("with two committed, write %d is ready: %t", i, reply.Ready())
			}
		}
		l.follow(map[int32]int64{0: 3})
		for _, reply := range replies {
			l.finish(reply, new(server.Output))
		}
	})
}
