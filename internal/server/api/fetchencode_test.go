package api

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/fetchsession"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/server"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

type fileRegion struct {
	file           vfs.File
	offset, length int
}

func (r fileRegion) Len() int                   { return r.length }
func (r fileRegion) File() (vfs.File, int64)    { return r.file, int64(r.offset) }
func (r fileRegion) Intact() bool               { return true }
func (r fileRegion) ReadFailed(err error) error { return err }

func TestFetchRepliesMatchKmsgByteForByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	content := make([]byte, 20_000)
	for i := range content {
		content[i] = byte(random.Int())
	}
	file, err := memfs.New().Create("/records")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.WriteAt(content, 0); err != nil {
		t.Fatal(err)
	}

	row := New(Services{}).rows[kmsg.Fetch.Int16()]
	for version := row.min; version <= row.max; version++ {
		for range 200 {
			ours, theirs := randomFetchResponse(random, version, file, content)
			var out server.Output
			if err := ours.encode(&out); err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(out.B, theirs.AppendTo(nil)) {
				t.Fatalf("v%d differs for %+v", version, ours)
			}
		}
	}
}

// randomFetchResponse returns one reply twice. Ours has its topics interleaved.
func randomFetchResponse(random *rand.Rand, version int16, file vfs.File, content []byte) (*fetchResponse, *kmsg.FetchResponse) {
	ours := &fetchResponse{version: version, errorCode: int16(random.IntN(80)), sessionID: random.Int32()}
	theirs := &kmsg.FetchResponse{Version: version, ErrorCode: ours.errorCode, SessionID: ours.sessionID}
	for id := range random.Int32N(3) {
		broker := brokerAddress{NodeID: id, Host: string(bytes.Repeat([]byte("h"), random.IntN(200))), Port: 9092}
		if id > 0 {
			broker.Rack = new("rack")
		}
		ours.brokers, theirs.Brokers = append(ours.brokers, broker), append(theirs.Brokers, kmsg.FetchResponseBroker(broker))
	}
	for range random.IntN(8) {
		mine, other := randomFetchedPartition(random, file, content)
		if mine.listsAborted = random.IntN(2) == 0; mine.listsAborted {
			other.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
			for range random.IntN(3) {
				aborted := logstore.Aborted{ProducerID: random.Int64(), First: kafka.Offset(random.Int64())}
				mine.aborted = append(mine.aborted, aborted)
				other.AbortedTransactions = append(other.AbortedTransactions,
					kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: aborted.ProducerID, FirstOffset: int64(aborted.First)})
			}
		}
		at := slices.IndexFunc(theirs.Topics, func(t kmsg.FetchResponseTopic) bool { return t.Topic == mine.Topic.Name })
		if at < 0 {
			at = len(theirs.Topics)
			theirs.Topics = append(theirs.Topics, kmsg.FetchResponseTopic{Topic: mine.Topic.Name, TopicID: mine.Topic.ID})
		}
		ours.partitions, theirs.Topics[at].Partitions = append(ours.partitions, mine), append(theirs.Topics[at].Partitions, other)
	}
	return ours, theirs
}

func randomFetchedPartition(random *rand.Rand, file vfs.File, content []byte) (fetchedPartition, kmsg.FetchResponseTopicPartition) {
	p := kmsg.NewFetchResponseTopicPartition()
	p.Partition, p.ErrorCode, p.PreferredReadReplica = random.Int32(), int16(random.IntN(100)), random.Int32N(3)-1
	p.HighWatermark, p.LastStableOffset, p.LogStartOffset = random.Int64(), random.Int64(), random.Int64N(3)-1
	if random.IntN(2) == 0 {
		p.DivergingEpoch.Epoch, p.DivergingEpoch.EndOffset = random.Int32N(3)-1, random.Int64N(3)
	}
	if random.IntN(2) == 0 {
		p.CurrentLeader.LeaderID, p.CurrentLeader.LeaderEpoch = random.Int32N(3), random.Int32N(3)
	}
	var records server.Region
	p.RecordBatches = []byte{}
	if random.IntN(4) > 0 {
		region := fileRegion{file, random.IntN(100), []int{0, 1, 126, 127, 17_000}[random.IntN(5)]}
		records, p.RecordBatches = region, content[region.offset:][:region.length]
	}
	letter := byte('a' + random.IntN(3))
	return fetchedPartition{
		Key: fetchsession.Key{Topic: fetchsession.Topic{Name: string(letter), ID: kafka.UUID{letter}}, Partition: p.Partition},
		Marks: fetchsession.Marks{
			HighWatermark: kafka.Offset(p.HighWatermark), LastStable: kafka.Offset(p.LastStableOffset), LogStart: kafka.Offset(p.LogStartOffset),
		},
		errorCode: p.ErrorCode, preferredReplica: p.PreferredReadReplica, records: records,
		diverging: kafka.EpochEnd{Epoch: kafka.LeaderEpoch(p.DivergingEpoch.Epoch), End: kafka.Offset(p.DivergingEpoch.EndOffset)},
		leader:    p.CurrentLeader.LeaderID, leaderEpoch: p.CurrentLeader.LeaderEpoch,
	}, p
}
