package wire

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

func (c *client) describeQuorum(version int16, topic string) *kmsg.DescribeQuorumResponse {
	c.t.Helper()
	return ask[*kmsg.DescribeQuorumResponse](c, &kmsg.DescribeQuorumRequest{Version: version, Topics: []kmsg.DescribeQuorumRequestTopic{
		{Topic: topic, Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{Partition: 0}}},
	}})
}

// everyListener connects to a broker, the active controller and another one.
func everyListener(t *testing.T, nodes *cluster.Cluster) []*client {
	want(t, nodes.Controller().ID, 7)
	return []*client{connect(t, nodes, 1), connectTo(t, nodes, 7, cluster.ControllerPort), connectTo(t, nodes, 8, cluster.ControllerPort)}
}

func TestEveryListenerDescribesTheQuorum(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		time.Sleep(time.Second)
		for _, c := range everyListener(t, nodes) {
			for _, v := range c.versions(kmsg.DescribeQuorum, 0) {
				reply := c.describeQuorum(v, "__cluster_metadata")
				log := reply.Topics[0].Partitions[0]
				wantCode(t, log.ErrorCode, nil, v)
				want(t, []int32{log.LeaderID, log.LeaderEpoch}, []int32{7, int32(nodes.Controller().Quorum().Term)}, v)
				want(t, len(log.CurrentVoters), 3, v)
				var ids []int32
				for _, m := range append(log.CurrentVoters, log.Observers...) {
					ids = append(ids, m.ReplicaID)
					want(t, m.ReplicaDirectoryID, since(v, 2, nodes.Node(m.ReplicaID).DirectoryID(), kafka.UUID{}), v)
					want(t, m.LogEndOffset, log.HighWatermark, v)
					want(t, time.Since(time.UnixMilli(min(m.LastFetchTimestamp, m.LastCaughtUpTimestamp))) < time.Second, v >= 1, v, "recent")
				}
				want(t, ids, []int32{7, 8, 9, 1, 2, 3}, v)
				if v >= 2 {
					want(t, reply.Nodes[2], kmsg.DescribeQuorumResponseNode{
						NodeID: 9, Listeners: []kmsg.DescribeQuorumResponseNodeListener{{Name: "CONTROLLER", Host: "node9", Port: 9093}},
					})
				}
				wantCode(t, c.describeQuorum(v, "other").Topics[0].Partitions[0].ErrorCode, kerr.UnknownTopicOrPartition, v)
			}
		}
	})
}

func TestEveryListenerRemovesAndAddsTheLeader(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		for _, c := range everyListener(t, nodes) {
			for _, v := range c.versions(kmsg.AddRaftVoter, 0) {
				leader := nodes.Controller()
				id, directory, clusterID := leader.ID, leader.DirectoryID(), new(leader.Quorum().ClusterID)
				remove := &kmsg.RemoveRaftVoterRequest{ClusterID: clusterID, VoterID: id, VoterDirectoryID: directory}
				wantCode(t, ask[*kmsg.RemoveRaftVoterResponse](c, remove).ErrorCode, nil)
				want(t, len(nodes.Voters()), 2)
				add := &kmsg.AddRaftVoterRequest{Version: v, ClusterID: clusterID, TimeoutMillis: 5000, VoterID: id, VoterDirectoryID: directory}
				wantCode(t, ask[*kmsg.AddRaftVoterResponse](c, add).ErrorCode, nil, v)
				want(t, nodes.Voters(), []int32{7, 8, 9})
			}
		}
	})
}

func TestBadChangesOfVotersAreRefusedWithAReason(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		c, eight := connect(t, nodes, 1), nodes.Node(8).DirectoryID()
		nodes.Node(9).Kill()
		for request, code := range map[*kmsg.AddRaftVoterRequest]*kerr.Error{
			{VoterID: 8, VoterDirectoryID: eight}:                       kerr.DuplicateVoter,
			{VoterID: -1}:                                               kerr.InvalidRequest,
			{VoterID: 42, VoterDirectoryID: eight}:                      kerr.VoterNotFound,
			{VoterID: 2, VoterDirectoryID: nodes.Node(2).DirectoryID()}: kerr.InvalidRequest,
			{VoterID: 8, ClusterID: new("other")}:                       kerr.InconsistentClusterID,
		} {
			reply := ask[*kmsg.AddRaftVoterResponse](c, request)
			wantCode(t, reply.ErrorCode, code, request)
			want(t, reply.ErrorMessage != nil, true, request)
		}
		for request, code := range map[*kmsg.RemoveRaftVoterRequest]*kerr.Error{
			{VoterID: 8, VoterDirectoryID: eight}:                          kerr.InvalidRequest,
			{VoterID: 9, VoterDirectoryID: eight}:                          kerr.VoterNotFound,
			{VoterID: 42}:                                                  kerr.InvalidRequest,
			{VoterID: 42, VoterDirectoryID: eight}:                         kerr.VoterNotFound,
			{VoterID: 8, VoterDirectoryID: eight, ClusterID: new("other")}: kerr.InconsistentClusterID,
		} {
			reply := ask[*kmsg.RemoveRaftVoterResponse](c, request)
			wantCode(t, reply.ErrorCode, code, request)
			want(t, reply.ErrorMessage != nil, true, request)
		}
		want(t, nodes.Voters(), []int32{7, 8, 9})
	})
}

func TestOnlyAControllerWithoutAVoteIsUnregistered(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		c := connect(t, nodes, 1)
		unregister := func(id int32) int16 {
			return ask[*kmsg.UnregisterControllerResponse](c, &kmsg.UnregisterControllerRequest{ControllerID: id}).ErrorCode
		}
		nodes.Node(9).Kill()
		wantCode(t, unregister(9), kerr.InvalidRequest)
		wantCode(t, unregister(2), kerr.ControllerIDNotRegistered)
		must(t, nodes.RemoveVoter(9))
		wantCode(t, unregister(9), nil)
		wantCode(t, unregister(9), kerr.ControllerIDNotRegistered)
	})
}
