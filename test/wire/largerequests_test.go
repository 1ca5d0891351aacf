package wire

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Each partition has a topic of its own, which is what weighs the most.
func TestDefaultLimitsLetARequestName10000Partitions(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		metadata := &kmsg.MetadataRequest{Version: 12}
		fetch := &kmsg.FetchRequest{Version: 12, ReplicaID: -1, SessionEpoch: -1, ReplicaState: kmsg.NewFetchRequestReplicaState()}
		offsets := &kmsg.OffsetFetchRequest{Version: 7, Group: "g"}
		list := &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1}
		for i := range 10_000 {
			name := fmt.Sprintf("%0100d", i)
			metadata.Topics = append(metadata.Topics, kmsg.MetadataRequestTopic{Topic: &name})
			fetch.Topics = append(fetch.Topics, kmsg.FetchRequestTopic{Topic: name, Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}})
			offsets.Topics = append(offsets.Topics, kmsg.OffsetFetchRequestTopic{Topic: name, Partitions: []int32{0}})
			list.Topics = append(list.Topics, kmsg.ListOffsetsRequestTopic{Topic: name, Partitions: make([]kmsg.ListOffsetsRequestTopicPartition, 1)})
		}
		for _, request := range []kmsg.Request{metadata, fetch, offsets, list} {
			want(t, c.refuses(request), false, kmsg.NameForKey(request.Key()))
		}
	})
}
