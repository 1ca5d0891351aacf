//go:build !race

// Under the race detector, pools forget at random.

package api

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/server"
)

func TestAllocationsOfAConsumersFetch(t *testing.T) {
	onLeader(t, 1, func(t *testing.T, l *leader) {
		l.write(0)
		l.follow(map[int32]int64{0: 1})
		p := kmsg.NewFetchRequestTopicPartition()
		p.PartitionMaxBytes = 1 << 20
		request := kmsg.NewPtrFetchRequest()
		request.Version, request.MinBytes = 17, 1
		request.Topics = []kmsg.FetchRequestTopic{{TopicID: l.topicID, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
		call, out := callOf(request), new(server.Output)
		got := testing.AllocsPerRun(200, func() { l.finish(l.begin(l.fetch, call), out) })

		response := kmsg.FetchResponse{Version: 17}
		l.must(response.ReadFrom(out.B))
		if len(response.Topics[0].Partitions[0].RecordBatches) == 0 {
			t.Fatal("nothing was fetched")
		}
		if got > 3 { // All in decoding the request.
			t.Errorf("%v allocations a fetch", got)
		}
	})
}

// A round is the follower's fetch that waits, a write with acks=all that ends the
// wait, and the acknowledgement of the write before.
func TestAllocationsOfARoundOfReplicationOnTheLeader(t *testing.T) {
	onLeader(t, 100, func(t *testing.T, l *leader) {
		const rounds = 200
		l.openSession()
		var fetches, writes []*server.Call
		for offset := range int64(rounds + 1) {
			fetches, writes = append(fetches, l.followerCall(map[int32]int64{0: offset})), append(writes, produceCall(0, -1))
		}
		var written server.Reply
		out := new(server.Output)
		got := testing.AllocsPerRun(rounds, func() {
			fetch := l.begin(l.fetch, fetches[0])
			if written != nil {
				if !written.Ready() {
					t.Fatal("the fetch did not commit the write")
				}
				l.finish(written, out)
			}
			written = l.begin(l.produce, writes[0])
			l.finish(fetch, out)
			fetches, writes = fetches[1:], writes[1:]
		})
		l.follow(map[int32]int64{0: rounds + 1})
		l.finish(written, out)
		if got > 13 {
			t.Errorf("%v allocations a round", got)
		}
	})
}
