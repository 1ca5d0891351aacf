package cluster

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ReassignRequest returns the request that Reassign sends. A nil target cancels.
func (t *Topic) ReassignRequest(target []int32) *kmsg.AlterPartitionAssignmentsRequest {
	return &kmsg.AlterPartitionAssignmentsRequest{
		Version: 1, TimeoutMillis: 30_000, AllowReplicationFactorChange: true,
		Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{
			Topic: t.Name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: target}},
		}},
	}
}

// Reassign sets the partition on its way to target, or cancels if there is none.
func (t *Topic) Reassign(target ...int32) {
	t.c.t.Helper()
	reply := Ask[*kmsg.AlterPartitionAssignmentsResponse](t.c, t.c.anyBroker(), t.ReassignRequest(target))
	t.c.must(kerr.ErrorForCode(reply.ErrorCode))
	t.c.must(kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode))
}

// AwaitReplicas waits until the partition has settled on ids, in that order.
func (t *Topic) AwaitReplicas(ids ...int32) {
	t.c.t.Helper()
	t.c.Await(fmt.Sprint(t.Name, " to settle on ", ids), func() bool {
		p := t.Partition()
		return !p.Reassigning() && slices.Equal(p.Replicas, ids)
	})
}

// ElectRequest returns a request for an election: 0 is preferred, and 1 unclean.
func (t *Topic) ElectRequest(kind int8) *kmsg.ElectLeadersRequest {
	return &kmsg.ElectLeadersRequest{
		Version: 2, TimeoutMillis: 30_000, ElectionType: kind,
		Topics: []kmsg.ElectLeadersRequestTopic{{Topic: t.Name, Partitions: []int32{0}}},
	}
}
