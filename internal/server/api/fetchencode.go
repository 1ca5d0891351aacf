package api

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"highwater/internal/fetchsession"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/peer"
	"highwater/internal/server"
)

// fetchResponse is kmsg.FetchResponse with its records left in their files.
type fetchResponse struct {
	version        int16
	throttleMillis int32
	errorCode      int16
	sessionID      int32
	partitions     []fetchedPartition
	brokers        []brokerAddress
}

type fetchedPartition struct {
	fetchsession.Key
	fetchsession.Marks
	errorCode           int16
	diverging           kafka.EpochEnd
	leader, leaderEpoch int32
	preferredReplica    int32
	listsAborted        bool // else the list is null
	aborted             []logstore.Aborted
	records             server.Region // nil for none
}

// The tagged fields of a partition, and of the whole reply.
const (
	tagDivergingEpoch = 0
	tagCurrentLeader  = 1

	tagNodeEndpoints = 0
)

func (f *fetchResponse) flexible() bool { return f.version >= 12 }

func (f *fetchResponse) encode(out *server.Output) error {
	out.CountError(f.errorCode)
	for i := range f.partitions {
		out.CountError(f.partitions[i].errorCode)
	}
	out.B = kbin.AppendInt32(out.B, f.throttleMillis)
	if f.version >= 7 {
		out.B = kbin.AppendInt16(out.B, f.errorCode)
		out.B = kbin.AppendInt32(out.B, f.sessionID)
	}
	out.B = f.appendLength(out.B, f.groupByTopic())
	for rest := f.partitions; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].Topic == rest[0].Topic {
			count++
		}
		if err := f.encodeTopic(out, rest[:count]); err != nil {
			return err
		}
		rest = rest[count:]
	}
	if f.flexible() {
		out.B = f.appendNodeEndpoints(out.B)
	}
	return nil
}

// groupByTopic brings each topic's partitions together, since some clients keep
// only a topic's last mention, and returns the number of topics.
func (f *fetchResponse) groupByTopic() int {
	ranks, scattered := make(map[fetchsession.Topic]int), false
	for i := range f.partitions {
		topic := f.partitions[i].Topic
		if i > 0 && topic == f.partitions[i-1].Topic {
			continue
		}
		if _, seen := ranks[topic]; seen {
			scattered = true
		} else {
			ranks[topic] = len(ranks)
		}
	}
	if scattered {
		slices.SortStableFunc(f.partitions, func(a, b fetchedPartition) int { return cmp.Compare(ranks[a.Topic], ranks[b.Topic]) })
	}
	return len(ranks)
}

func (f *fetchResponse) encodeTopic(out *server.Output, partitions []fetchedPartition) error {
	switch topic := partitions[0].Topic; {
	case f.version >= 13:
		out.B = kbin.AppendUuid(out.B, topic.ID)
	case f.flexible():
		out.B = kbin.AppendCompactString(out.B, topic.Name)
	default:
		out.B = kbin.AppendString(out.B, topic.Name)
	}
	out.B = f.appendLength(out.B, len(partitions))
	for i := range partitions {
		if err := f.encodePartition(out, &partitions[i]); err != nil {
			return err
		}
	}
	if f.flexible() {
		out.B = append(out.B, 0)
	}
	return nil
}

func (f *fetchResponse) encodePartition(out *server.Output, p *fetchedPartition) error {
	b := kbin.AppendInt32(out.B, p.Partition)
	b = kbin.AppendInt16(b, p.errorCode)
	b = kbin.AppendInt64(b, int64(p.HighWatermark))
	b = kbin.AppendInt64(b, int64(p.LastStable))
	if f.version >= 5 {
		b = kbin.AppendInt64(b, int64(p.LogStart))
	}
	aborted := -1
	if p.listsAborted {
		aborted = len(p.aborted)
	}
	b = f.appendLength(b, aborted)
	for _, t := range p.aborted {
		b = kbin.AppendInt64(kbin.AppendInt64(b, t.ProducerID), int64(t.First))
		if f.flexible() {
			b = append(b, 0)
		}
	}
	if f.version >= 11 {
		b = kbin.AppendInt32(b, p.preferredReplica)
	}

	if p.records == nil {
		out.B = f.appendLength(b, 0) // Never null, which some clients cannot read.
	} else {
		out.B = f.appendLength(b, p.records.Len())
		if err := out.AppendRegion(p.records); err != nil {
			return err
		}
	}
	if f.flexible() {
		out.B = p.appendTags(out.B)
	}
	return nil
}

// appendLength appends that of an array or of bytes, where -1 means null.
func (f *fetchResponse) appendLength(b []byte, length int) []byte {
	if f.flexible() {
		return kbin.AppendUvarint(b, uint32(length+1))
	}
	return kbin.AppendInt32(b, int32(length))
}

// appendTags writes each field as its tag, its size, its members, and an empty
// set of tags of its own.
func (p *fetchedPartition) appendTags(b []byte) []byte {
	count := len(b)
	b = append(b, 0)
	if p.diverging != kafka.NoEpochEnd {
		b[count]++
		b = append(b, tagDivergingEpoch, 4+8+1)
		b = kbin.AppendInt32(b, int32(p.diverging.Epoch))
		b = append(kbin.AppendInt64(b, int64(p.diverging.End)), 0)
	}
	if p.leaderEpoch != int32(kafka.NoEpoch) {
		b[count]++
		b = append(b, tagCurrentLeader, 4+4+1)
		b = kbin.AppendInt32(b, p.leader)
		b = append(kbin.AppendInt32(b, p.leaderEpoch), 0)
	}
	if p.FullyReplicated > 0 {
		b[count]++
		b = append(kbin.AppendUvarint(b, peer.FullyReplicatedTag), 8)
		b = kbin.AppendInt64(b, int64(p.FullyReplicated))
	}
	if p.Purged > 0 {
		b[count]++
		b = append(kbin.AppendUvarint(b, peer.PurgedTag), 8)
		b = kbin.AppendInt64(b, int64(p.Purged))
	}
	return b
}

func (f *fetchResponse) appendNodeEndpoints(b []byte) []byte {
	if len(f.brokers) == 0 {
		return append(b, 0)
	}
	field := f.appendLength(nil, len(f.brokers))
	for _, broker := range f.brokers {
		field = kbin.AppendInt32(field, broker.NodeID)
		field = kbin.AppendCompactString(field, broker.Host)
		field = kbin.AppendInt32(field, broker.Port)
		field = append(kbin.AppendCompactNullableString(field, broker.Rack), 0)
	}
	b = append(b, 1, tagNodeEndpoints)
	return append(kbin.AppendUvarint(b, uint32(len(field))), field...)
}
