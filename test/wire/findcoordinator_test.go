package wire

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

// findCoordinator gives every version's answer the batched form.
func (c *client) findCoordinator(version int16, keyType int8, key string) kmsg.FindCoordinatorResponseCoordinator {
	c.t.Helper()
	r := ask[*kmsg.FindCoordinatorResponse](c, &kmsg.FindCoordinatorRequest{
		Version: version, CoordinatorType: keyType, CoordinatorKey: key, CoordinatorKeys: []string{key},
	})
	if version >= 4 {
		return r.Coordinators[0]
	}
	return kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: r.NodeID, Host: r.Host, Port: r.Port, ErrorCode: r.ErrorCode, ErrorMessage: r.ErrorMessage}
}

// until asks again and again, as a client does, until done holds.
func (c *client) until(what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(cluster.Patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("waited %v for %s", cluster.Patience, what)
		}
	}
}

// awaitCoordinator returns once a lone broker serves every group.
func (c *client) awaitCoordinator(group string) {
	c.t.Helper()
	c.until("the coordinator of "+group, func() bool {
		return c.findCoordinator(6, 0, group).ErrorCode == 0 && ask[*kmsg.ListGroupsResponse](c, &kmsg.ListGroupsRequest{}).ErrorCode == 0
	})
}

func offsetsReplicas(nodes *cluster.Cluster) int {
	return len(nodes.Image().Topic(kafka.OffsetsTopic).Partitions[0].Replicas)
}

func TestTheFirstFindCoordinatorCreatesTheOffsetsTopicAndSucceeds(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, "auto.create.topics.enable=false"), func(t *testing.T, nodes *cluster.Cluster) {
		c := connect(t, nodes, 1)
		for _, v := range c.versions(kmsg.FindCoordinator, 0) {
			want(t, c.findCoordinator(v, 0, "g"), kmsg.FindCoordinatorResponseCoordinator{Key: "g", NodeID: 1, Host: "node1", Port: cluster.ClientPort}, v)
		}
		created := nodes.Image().Topic(kafka.OffsetsTopic)
		want(t, created.Config, map[string]string{"cleanup.policy": "compact", "compression.type": "producer", "segment.bytes": "104857600"})
		want(t, len(created.Partitions), 50)
		want(t, offsetsReplicas(nodes), 1)
	})
}

func TestEachKeyOfABatchGetsTheLeaderOfItsPartition(t *testing.T) {
	cluster.Run(t, cluster.Combined(4), func(t *testing.T, nodes *cluster.Cluster) {
		// Java's hash codes are 97, 98, 99 and, for the last, the least integer.
		keys, partitions := []string{"a", "b", "c", "", "polygenelubricants"}, []int{47, 48, 49, 0, 0}
		for _, node := range nodes.Nodes() {
			request := &kmsg.FindCoordinatorRequest{Version: 6, CoordinatorKeys: slices.Repeat(keys, 100)}
			reply := ask[*kmsg.FindCoordinatorResponse](connect(t, nodes, node.ID), request)
			want(t, len(reply.Coordinators), 8*len(keys), "answers, with at most eight for a key")
			for i, key := range keys {
				leader := nodes.Image().Topic(kafka.OffsetsTopic).Partitions[partitions[i]].Leader
				want(t, reply.Coordinators[i], kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: leader, Host: cluster.Host(leader), Port: cluster.ClientPort})
			}
		}
		want(t, offsetsReplicas(nodes), 3)
	})
}

func TestOnlyGroupsAndTransactionsHaveCoordinators(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.FindCoordinator, 1) {
			for keyType, err := range map[int8]*kerr.Error{2: kerr.InvalidRequest, 9: kerr.InvalidRequest} {
				got := c.findCoordinator(v, keyType, "key")
				wantCode(t, got.ErrorCode, err, v, keyType)
				want(t, got.NodeID == -1 && got.Port == -1 && got.ErrorMessage != nil, true, v, got)
			}
		}
		want(t, topicNames(c.metadata(13)), nil)
	})
}

func TestMetadataCreatesTheOffsetsTopicByItsOwnSettings(t *testing.T) {
	shape := cluster.Combined(3, "offsets.topic.num.partitions=4", "offsets.topic.replication.factor=2", "offsets.topic.segment.bytes=2000000")
	cluster.Run(t, shape, func(t *testing.T, nodes *cluster.Cluster) {
		c := connect(t, nodes, 1)
		wantCode(t, c.metadata(13, kafka.OffsetsTopic).Topics[0].ErrorCode, kerr.UnknownTopicOrPartition, "when the request forbids it")
		got := ask[*kmsg.MetadataResponse](c, metadataRequest(13, true, kafka.OffsetsTopic, "__transaction_state")).Topics
		want(t, got[0].IsInternal && len(got[0].Partitions) == 4, true, got[0])
		want(t, offsetsReplicas(nodes), 2)
		want(t, nodes.Image().Topic(kafka.OffsetsTopic).Config["segment.bytes"], "2000000")
		want(t, got[1].IsInternal && len(got[1].Partitions) == 50, true, got[1])
		want(t, nodes.Image().Topic(kafka.TransactionsTopic).Config["min.insync.replicas"], "2")
	})
}

func TestABrokerThatIsDownStillGetsItsReplicasOfTheOffsets(t *testing.T) {
	cluster.Run(t, cluster.Combined(3, "offsets.topic.num.partitions=3"), func(t *testing.T, nodes *cluster.Cluster) {
		nodes.Node(3).Terminate()
		wantCode(t, connect(t, nodes, 1).findCoordinator(6, 0, "g").ErrorCode, nil)
		want(t, offsetsReplicas(nodes), 3)
	})
}

func TestTheOffsetsTopicWaitsForBrokersThatMayBeStartingButNotForEver(t *testing.T) {
	for _, late := range [][]int32{nil, {2, 3}} {
		t.Run(fmt.Sprint(late), func(t *testing.T) {
			shape := cluster.Shape{Brokers: []int32{1}, Controllers: []int32{7}, Settings: []string{"offsets.topic.num.partitions=3"}}
			cluster.Run(t, shape, func(t *testing.T, nodes *cluster.Cluster) {
				c := connect(t, nodes, 1)
				wantCode(t, c.findCoordinator(6, 0, "g").ErrorCode, kerr.CoordinatorNotAvailable)
				for _, id := range late {
					node := nodes.NewNode(id, cluster.Host(id))
					node.Start()
					defer node.Terminate()
					time.Sleep(2 * time.Second)
				}
				c.until("a coordinator", func() bool { return c.findCoordinator(6, 0, "g").ErrorCode == 0 })
				want(t, offsetsReplicas(nodes), 1+len(late))
			})
		})
	}
}

func TestTooManyReplicasForTheOffsetsIsExplainedInTheReplyAndTheLog(t *testing.T) {
	const setting = "offsets.topic.replication.factor=3"
	cluster.Run(t, cluster.Combined(1, setting), func(t *testing.T, nodes *cluster.Cluster) {
		got := connect(t, nodes, 1).findCoordinator(6, 0, "g")
		wantCode(t, got.ErrorCode, kerr.CoordinatorNotAvailable)
		want(t, strings.Contains(*got.ErrorMessage, setting), true, *got.ErrorMessage)
		want(t, nodes.Logged(setting), true, "the log")
	})
}

func TestAGroupWhosePartitionHasNoLeaderHasNoCoordinator(t *testing.T) {
	cluster.Run(t, cluster.Separate("offsets.topic.num.partitions=1", "offsets.topic.replication.factor=1"), func(t *testing.T, nodes *cluster.Cluster) {
		owner := connect(t, nodes, 1).findCoordinator(6, 0, "g").NodeID
		c := connect(t, nodes, owner%3+1)
		heartbeat := &kmsg.HeartbeatRequest{Version: 4, Group: "g", MemberID: "m"}
		wantCode(t, ask[*kmsg.HeartbeatResponse](c, heartbeat).ErrorCode, kerr.NotCoordinator)
		nodes.Node(owner).Terminate()
		c.until("the coordinator to be gone", func() bool { return c.findCoordinator(6, 0, "g").ErrorCode == kerr.CoordinatorNotAvailable.Code })
	})
}
