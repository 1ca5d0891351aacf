package api_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/test/cluster"
	"highwater/test/secure"
)

func TestOnlyANodeMayActAsOne(t *testing.T) {
	cluster.Run(t, cluster.Combined(2).Secured(secure.ACLs(alice)), func(t *testing.T, c *cluster.Cluster) {
		s := stage{c, t}
		topic := c.CreateTopic(theTopic, []int32{1, 2})
		topic.Write("committed")
		hold := c.Hold(cluster.Replies(kmsg.Fetch, 1, 2))
		write := topic.Offer(1, -1, "uncommitted")
		c.AwaitHeld(hold)

		fetch := topic.FetchRequest(2) // From a replica, this would commit the write.
		fetch.ReplicaState.ID, fetch.ReplicaState.Epoch, fetch.SessionEpoch = 2, c.Image().Broker(2).Epoch, 0
		latest := &kmsg.ListOffsetsRequest{Version: 9, ReplicaID: 2, Topics: []kmsg.ListOffsetsRequestTopic{
			{Topic: theTopic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: -1}}},
		}}
		end := func() int64 { return s.ask(alice, latest).(*kmsg.ListOffsetsResponse).Topics[0].Partitions[0].Offset }
		verify := &kmsg.AddPartitionsToTxnRequest{Version: 4}

		s.give(alice, allow(acl.All, acl.Topic, "*"), allow(acl.All, acl.TransactionalID, "*"))
		reply := s.ask(alice, fetch)
		s.wantCodes(reply, topicDenied)
		want(t, reply.(*kmsg.FetchResponse).SessionID, 0, "the session")
		synctest.Wait()
		want(t, write.Pending(), true, "the write waits for the real replica")
		want(t, end(), 1, "the end that a consumer is told")
		s.wantCodes(s.ask(alice, verify), clusterDenied)

		s.give(alice, allow(acl.ClusterAction, acl.Cluster, ""))
		want(t, end(), 2, "the end that a replica is told")
		fetch.Topics[0].Partitions[0].FetchOffset = 1
		want(t, s.observe(broker, fetch).shows("uncommitted"), true, "a replica reads")
		s.wantCodes(s.ask(alice, verify))
		s.wantCodes(s.ask(alice, &kmsg.OffsetForLeaderEpochRequest{Version: 4, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
			{Topic: theTopic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1}}},
		}}))
	})
}

func TestTheControllerAuthorizesAForwardedRequestAsItsClient(t *testing.T) {
	shape := cluster.Shape{Brokers: []int32{1}, Controllers: []int32{7}, NodeSettings: func(id int32) []string {
		if id == 1 { // So that the broker passes everything on.
			return []string{"super.users=User:admin;User:node;User:alice"}
		}
		return nil
	}}
	cluster.Run(t, shape.Secured(secure.ACLs(alice)), func(t *testing.T, c *cluster.Cluster) {
		s := stage{c, t}
		s.wantCodes(s.ask(alice, cluster.CreateRequest(newTopic, []int32{1})), topicDenied)
		s.wantCodes(s.ask(alice, creating(alice, allow(acl.All, acl.Topic, "*"))), clusterDenied)
		firstUse := about(newTopic)
		firstUse.AllowAutoTopicCreation = true
		s.wantCodes(s.ask(alice, firstUse), topicDenied)
		want(t, c.Image().Topic(newTopic) == nil, true, "the topic is missing")

		s.give(alice, allow(acl.Create, acl.Topic, newTopic))
		s.wantCodes(s.ask(alice, firstUse))
	})
}

func TestABrokerNeedsOnlyClusterAction(t *testing.T) {
	plan := secure.ACLs(bob)
	shape := cluster.Shape{Brokers: []int32{1, 2}, Controllers: []int32{7}, Settings: []string{"offsets.topic.num.partitions=1", "offsets.topic.replication.factor=2"}}
	cluster.Run(t, shape.Secured(plan), func(t *testing.T, c *cluster.Cluster) {
		s := stage{c, t}
		s.give(bob, allow(acl.ClusterAction, acl.Cluster, ""))
		topic := c.CreateTopic(theTopic, []int32{2, 1}, "min.insync.replicas=2")
		c.Node(1).Terminate()
		c.Node(1).Settings = []string{"sasl.jaas.config=" + plan.JAAS(bob, secure.Password(bob),
			fmt.Sprintf("user_admin=%q user_node=%q", secure.Password(secure.Admin), secure.Password(secure.Node)))}
		c.Node(1).Start()
		c.AwaitReady()
		topic.Write("replicated")
		s.wantCodes(s.ask(secure.Admin, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: theGroup}))
	})
}
