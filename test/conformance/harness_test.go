//go:build conformance

package conformance

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A comparison that saw nothing would pass every case.
func TestTheComparisonSeesWhatItShould(t *testing.T) {
	type reply = kmsg.MetadataResponse
	sample := func(id byte) *reply {
		return &reply{Topics: []kmsg.MetadataResponseTopic{
			{Topic: new("a"), TopicID: [16]byte{id}, Partitions: []kmsg.MetadataResponseTopicPartition{{Replicas: []int32{1, 2}}}},
			{Topic: new("b"), TopicID: [16]byte{id + 1}},
		}}
	}
	for _, c := range []struct {
		field  string // in which a difference is found; empty for none
		change func(*reply)
	}{
		{"", func(*reply) {}},
		{"", func(r *reply) { slices.Reverse(r.Topics) }},
		{".Topics[b].TopicID", func(r *reply) { r.Topics[1].TopicID = r.Topics[0].TopicID }},
		{".Topics[b].TopicID", func(r *reply) { r.Topics[1].TopicID = [16]byte{} }},
		{".Topics[a].Partitions[0].Replicas", func(r *reply) { slices.Reverse(r.Topics[0].Partitions[0].Replicas) }},
		{".Topics[a].Partitions[0].ErrorCode", func(r *reply) { r.Topics[0].Partitions[0].ErrorCode = 5 }},
		{".Topics[b].Partitions", func(r *reply) { r.Topics[1].Partitions = []kmsg.MetadataResponseTopicPartition{} }},
		{".Topics[b]", func(r *reply) { r.Topics = r.Topics[:1] }},
		{".Topics[b #2]", func(r *reply) { r.Topics = append(r.Topics, r.Topics[1]) }},
		{".UnknownTags[9]", func(r *reply) { r.UnknownTags.Set(9, []byte{1}) }},
	} {
		offline := &cluster{pair: plain, nodes: []node{{ID: 1, Dir: "/nowhere", ClientAddress: "client", ControllerAddress: "controller"}}}
		changed := sample(10)
		c.change(changed)
		var found string
		for _, d := range differences("", newSide(offline, "case-").normalise("", sample(1)), newSide(offline, "case-").normalise("", changed)) {
			found += d.field
		}
		if found != c.field {
			t.Errorf("found a difference in %q, want %q", found, c.field)
		}
	}
}
