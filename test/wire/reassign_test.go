package wire

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/quorum"
	"highwater/test/cluster"
)

type (
	reassignRequest = kmsg.AlterPartitionAssignmentsRequest
	inFlight        = kmsg.ListPartitionReassignmentsResponseTopic
)

func (c *client) reassign(version int16, request *reassignRequest) kmsg.AlterPartitionAssignmentsResponseTopicPartition {
	c.t.Helper()
	request.Version = version
	reply := ask[*kmsg.AlterPartitionAssignmentsResponse](c, request)
	wantCode(c.t, reply.ErrorCode, nil, version)
	return reply.Topics[0].Partitions[0]
}

func (c *client) reassignments(topics ...kmsg.ListPartitionReassignmentsRequestTopic) []inFlight {
	c.t.Helper()
	reply := ask[*kmsg.ListPartitionReassignmentsResponse](c, &kmsg.ListPartitionReassignmentsRequest{Topics: topics})
	wantCode(c.t, reply.ErrorCode, nil)
	return reply.Topics
}

func TestAReassignmentIsListedUntilItIsCancelledOrDone(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		c, topic := connect(t, nodes, 1), nodes.CreateTopic("t", []int32{1, 2})
		nodes.Node(3).Terminate()
		type named = kmsg.ListPartitionReassignmentsRequestTopic
		listed := []inFlight{{Topic: "t", Partitions: []kmsg.ListPartitionReassignmentsResponseTopicPartition{
			{Replicas: []int32{3, 2, 1}, AddingReplicas: []int32{3}, RemovingReplicas: []int32{1}},
		}}}
		for _, v := range c.versions(kmsg.AlterPartitionAssignments, 0) {
			wantCode(t, c.reassign(v, topic.ReassignRequest([]int32{3, 2})).ErrorCode, nil, v)
			want(t, c.metadata(13, "t").Topics[0].Partitions[0].Replicas, []int32{3, 2, 1}, v)
			want(t, c.reassignments(), listed, v)
			want(t, c.reassignments(named{Topic: "t", Partitions: []int32{0, 0, 7}}, named{Topic: "absent", Partitions: []int32{0}}), listed, v)
			want(t, c.reassignments(named{Topic: "t", Partitions: []int32{7}}), nil, v)
			wantCode(t, c.reassign(v, topic.ReassignRequest(nil)).ErrorCode, nil, v)
			want(t, c.reassignments(), nil, v)
			want(t, c.metadata(13, "t").Topics[0].Partitions[0].Replicas, []int32{1, 2}, v)
		}
		nodes.Node(3).Start()
		wantCode(t, c.reassign(0, topic.ReassignRequest([]int32{1, 2, 3})).ErrorCode, nil)
		topic.AwaitReplicas(1, 2, 3)
		want(t, c.reassignments(), nil)
	})
}

func TestABadReassignmentIsRefusedWithItsReasonAndChangesNothing(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, nodes *cluster.Cluster) {
		c, topic := connect(t, nodes, 1), nodes.CreateTopic("t", []int32{1, 2})
		edited := func(edit func(*reassignRequest)) *reassignRequest {
			request := topic.ReassignRequest([]int32{3})
			edit(request)
			return request
		}
		for name, bad := range map[string]struct {
			request *reassignRequest
			oldest  int16
			want    *kerr.Error
		}{
			"no replicas":       {topic.ReassignRequest([]int32{}), 0, kerr.InvalidReplicaAssignment},
			"a broker twice":    {topic.ReassignRequest([]int32{3, 3}), 0, kerr.InvalidReplicaAssignment},
			"an unknown broker": {topic.ReassignRequest([]int32{1, 9}), 0, kerr.InvalidReplicaAssignment},
			"a negative broker": {topic.ReassignRequest([]int32{1, -1}), 0, kerr.InvalidReplicaAssignment},
			"nothing to cancel": {topic.ReassignRequest(nil), 0, kerr.NoReassignmentInProgress},
			"unknown topic":     {edited(func(r *reassignRequest) { r.Topics[0].Topic = "absent" }), 0, kerr.UnknownTopicOrPartition},
			"unknown partition": {edited(func(r *reassignRequest) { r.Topics[0].Partitions[0].Partition = -1 }), 0, kerr.UnknownTopicOrPartition},
			"a partition twice": {edited(func(r *reassignRequest) { r.Topics = append(r.Topics, r.Topics...) }), 0, kerr.InvalidRequest},
			"a fixed factor":    {edited(func(r *reassignRequest) { r.AllowReplicationFactorChange = false }), 1, kerr.InvalidReplicationFactor},
		} {
			for _, v := range c.versions(kmsg.AlterPartitionAssignments, bad.oldest) {
				result := c.reassign(v, bad.request)
				wantCode(t, result.ErrorCode, bad.want, name, v)
				want(t, result.ErrorMessage != nil, true, name, v)
			}
		}
		want(t, topic.Partition().PartitionEpoch, 0)
	})
}

func (c *client) elect(version int16, request *kmsg.ElectLeadersRequest) (codes []int16) {
	c.t.Helper()
	request.Version = version
	reply := ask[*kmsg.ElectLeadersResponse](c, request)
	want(c.t, reply.UnknownTags.Len(), 0, "private tags")
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			codes = append(codes, p.ErrorCode)
		}
	}
	return codes
}

func TestPreferredElectionsAnswerEachPartition(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		c, topic := connect(t, nodes, 1), nodes.CreateTopic("t", []int32{1, 2})
		nodes.CreateTopic("stuck", []int32{3, 1})
		nodes.Node(3).Terminate()
		unknown, unavailable := kerr.UnknownTopicOrPartition.Code, kerr.PreferredLeaderNotAvailable.Code
		for _, v := range c.versions(kmsg.ElectLeaders, 0) {
			want(t, c.elect(v, topic.ElectRequest(0)), []int16{kerr.ElectionNotNeeded.Code}, v)
			topic.Reassign(2, 1)
			want(t, c.elect(v, &kmsg.ElectLeadersRequest{Topics: []kmsg.ElectLeadersRequestTopic{
				{Topic: "t", Partitions: []int32{0, 0, 1}}, {Topic: "absent", Partitions: []int32{0}}, {Topic: "stuck", Partitions: []int32{0}},
			}}), []int16{0, 0, unknown, unknown, unavailable}, v)
			want(t, c.metadata(13, "t").Topics[0].Partitions[0].Leader, 2, v)

			topic.Reassign(1, 2)
			want(t, c.elect(v, &kmsg.ElectLeadersRequest{Topics: []kmsg.ElectLeadersRequestTopic{}}), nil, v)
			want(t, c.elect(v, &kmsg.ElectLeadersRequest{}), []int16{unavailable, 0}, v)
			want(t, c.elect(v, &kmsg.ElectLeadersRequest{}), []int16{unavailable}, v)
			topic.Offer(1, -1, "at once").Want(nil)
		}
		wantCode(t, ask[*kmsg.ElectLeadersResponse](c, topic.ElectRequest(2)).ErrorCode, kerr.InvalidRequest)
	})
}

func TestAnUncleanElectionNeedsALeaderlessPartitionAndALiveReplica(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		c, topic := connect(t, nodes, 3), nodes.CreateTopic("t", []int32{1, 2})
		leader, behind := nodes.Node(1), nodes.Node(2)
		for _, v := range c.versions(kmsg.ElectLeaders, 1) {
			want(t, c.elect(v, topic.ElectRequest(1)), []int16{kerr.ElectionNotNeeded.Code}, v)
			behind.Terminate()
			topic.Write("lost")
			leader.Terminate()
			want(t, c.elect(v, topic.ElectRequest(1)), []int16{kerr.EligibleLeadersNotAvailable.Code}, v)
			behind.Start()
			nodes.AwaitActive(behind.ID)
			want(t, c.elect(v, topic.ElectRequest(1)), []int16{0}, v)
			topic.AllowLoss()
			topic.Want()
			leader.Start()
			topic.AwaitISR(1, 2)
			leader, behind = behind, leader
		}
	})
}

func TestOnlyAStoppedBrokerWithoutReplicasIsUnregistered(t *testing.T) {
	for name, shape := range map[string]cluster.Shape{"a learner": cluster.Separate(), "a voter": cluster.Combined(3)} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, shape, func(t *testing.T, nodes *cluster.Cluster) {
				c := connect(t, nodes, 1)
				unregister := func(id int32) int16 {
					return ask[*kmsg.UnregisterBrokerResponse](c, &kmsg.UnregisterBrokerRequest{BrokerID: id}).ErrorCode
				}
				wantCode(t, unregister(3), kerr.InvalidRequest, "running")
				topic := nodes.CreateTopic("t", []int32{3, 1})
				topic.Write("a")
				nodes.Node(3).Kill()
				nodes.AwaitFenced(3)
				wantCode(t, unregister(3), kerr.InvalidRequest, "with a replica")
				topic.Reassign(1, 2)
				topic.AwaitReplicas(1, 2)

				wantCode(t, unregister(3), nil)
				want(t, nodes.Node(1).Image().Broker(3), nil)
				isMember := slices.ContainsFunc(nodes.Controller().Quorum().Members, func(m quorum.Member) bool { return m.NodeID == 3 })
				want(t, isMember, name == "a voter", "in the quorum")
				wantCode(t, unregister(3), kerr.BrokerIDNotRegistered)

				nodes.Node(3).Start()
				nodes.AwaitActive(3)
				topic.Reassign(3)
				topic.AwaitReplicas(3)
				topic.Want("a")
			})
		})
	}
}
