//go:build conformance

package conformance

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/record"
)

var guardedRecords = []guarded{
	{kmsg.Produce, needing(acl.Topic, acl.Describe, acl.Write), func(c *conn, x scene) {
		ask(c, produceRequest(x.orders, 0, batch("a")))
		ask(c, produceRequest(x.absentTopic(), 0, batch("a")))
		transactional := produceRequest(x.orders, 0, build(record.Builder{Transactional: true}, "a"))
		transactional.TransactionID = &x.txnID
		ask(c, transactional)
	}},
	{kmsg.Fetch, toReadTopic, func(c *conn, x scene) {
		ask(c, fetchRequest(x.orders, 0, 0))
		ask(c, fetchRequest(x.absentTopic(), 0, 0))
		asFollower := fetchRequest(x.orders, 0, 0)
		if asFollower.ReplicaID = 2; x.version >= 15 {
			asFollower.ReplicaState.ID = 2
		}
		ask(c, asFollower)
	}},
	{kmsg.ListOffsets, needing(acl.Topic, acl.Describe), func(c *conn, x scene) {
		ask(c, listOffsetsRequest(x.orders.name, 0, latestOffset))
		ask(c, listOffsetsRequest(x.name("absent"), 0, latestOffset))
	}},
	{kmsg.OffsetForLeaderEpoch, needing(acl.Topic, acl.Describe), func(c *conn, x scene) {
		ask(c, &kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
			{Topic: x.orders.name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1}}},
		}})
	}},
	{kmsg.Metadata, slices.Concat(needing(acl.Topic, acl.Describe, acl.Write), needing(acl.Cluster, acl.Describe)), func(c *conn, x scene) {
		request := &kmsg.MetadataRequest{AllowAutoTopicCreation: true, IncludeClusterAuthorizedOperations: true, IncludeTopicAuthorizedOperations: true}
		ask(c, request)
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &x.orders.name}, {Topic: new(x.name("absent"))}}
		ask(c, request)
		if x.version >= 12 {
			request.Topics = []kmsg.MetadataRequestTopic{{TopicID: x.orders.id}}
			ask(c, request)
		}
	}},
	{kmsg.DescribeTopicPartitions, needing(acl.Topic, acl.Describe), func(c *conn, x scene) {
		request := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 100}
		ask(c, request)
		request.Topics = []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: x.orders.name}, {Topic: x.name("absent")}}
		ask(c, request)
	}},
	{kmsg.DescribeCluster, needing(acl.Cluster, acl.Create, acl.Describe), func(c *conn, _ scene) {
		ask(c, &kmsg.DescribeClusterRequest{EndpointType: 1, IncludeClusterAuthorizedOperations: true})
	}},
	{kmsg.DeleteRecords, needing(acl.Topic, acl.Describe, acl.Delete), func(c *conn, x scene) {
		ask(c, deleteRecordsRequest(x.orders, 0, 0))
		ask(c, deleteRecordsRequest(x.absentTopic(), 0, 0))
	}},
	{kmsg.DescribeProducers, needing(acl.Topic, acl.Describe, acl.Read), func(c *conn, x scene) {
		ask(c, &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{
			{Topic: x.orders.name, Partitions: []int32{0}}, {Topic: x.name("absent"), Partitions: []int32{0}},
		}})
	}},
}

var (
	toReadGroup   = needing(acl.Group, acl.Describe, acl.Read)
	toReadTopic   = needing(acl.Topic, acl.Describe, acl.Read)
	toTransact    = needing(acl.TransactionalID, acl.Describe, acl.Write)
	toAlterAll    = needing(acl.Cluster, acl.Describe, acl.Alter)
	toDescribeAll = needing(acl.Cluster, acl.DescribeConfigs, acl.Describe)
)

var guardedGroups = []guarded{
	{kmsg.FindCoordinator, slices.Concat(needing(acl.Group, acl.Describe), needing(acl.TransactionalID, acl.Describe)), func(c *conn, x scene) {
		for kind := range int8(2) {
			ask(c, &kmsg.FindCoordinatorRequest{CoordinatorType: kind, CoordinatorKey: x.group, CoordinatorKeys: []string{x.group}})
		}
	}},
	{kmsg.JoinGroup, toReadGroup, func(c *conn, x scene) {
		ask(c, &kmsg.JoinGroupRequest{
			Group: x.group, SessionTimeoutMillis: 1000, RebalanceTimeoutMillis: 1000,
			ProtocolType: "test", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "any"}},
		})
	}},
	{kmsg.SyncGroup, toReadGroup, func(c *conn, x scene) {
		ask(c, &kmsg.SyncGroupRequest{Group: x.group, MemberID: "m", ProtocolType: new("test"), Protocol: new("any")})
	}},
	{kmsg.Heartbeat, toReadGroup, func(c *conn, x scene) { ask(c, &kmsg.HeartbeatRequest{Group: x.group, MemberID: "m"}) }},
	{kmsg.LeaveGroup, toReadGroup, func(c *conn, x scene) {
		ask(c, &kmsg.LeaveGroupRequest{Group: x.group, MemberID: "m", Members: []kmsg.LeaveGroupRequestMember{{MemberID: "m"}}})
	}},
	{kmsg.ConsumerGroupHeartbeat, toReadGroup, func(c *conn, x scene) {
		ask(c, &kmsg.ConsumerGroupHeartbeatRequest{
			Group: x.group, MemberID: "m", RebalanceTimeoutMillis: 1000,
			SubscribedTopicNames: []string{x.orders.name}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
		})
	}},
	{kmsg.ConsumerGroupDescribe, needing(acl.Group, acl.Describe), func(c *conn, x scene) {
		ask(c, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{x.group}, IncludeAuthorizedOperations: true})
	}},
	{kmsg.DescribeGroups, toReadGroup, func(c *conn, x scene) {
		x.commitAs(x.conn)
		ask(c, &kmsg.DescribeGroupsRequest{Groups: []string{x.group}, IncludeAuthorizedOperations: true})
	}},
	{kmsg.ListGroups, needing(acl.Group, acl.Describe), func(c *conn, x scene) {
		x.commitAs(x.conn)
		ask(c, &kmsg.ListGroupsRequest{})
	}},
	{kmsg.DeleteGroups, needing(acl.Group, acl.Read, acl.Delete), func(c *conn, x scene) {
		ask(c, &kmsg.DeleteGroupsRequest{Groups: []string{x.group}})
	}},
	{kmsg.OffsetCommit, slices.Concat(toReadGroup, toReadTopic), func(c *conn, x scene) { x.commitAs(c) }},
	{kmsg.OffsetFetch, slices.Concat(needing(acl.Group, acl.Describe), needing(acl.Topic, acl.Describe)), func(c *conn, x scene) {
		x.commitAs(x.conn)
		ask(c, &kmsg.OffsetFetchRequest{
			Group: x.group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: x.orders.name, Partitions: []int32{0}}},
			Groups: []kmsg.OffsetFetchRequestGroup{{Group: x.group, MemberEpoch: -1, Topics: []kmsg.OffsetFetchRequestGroupTopic{
				{Topic: x.orders.name, TopicID: x.orders.id, Partitions: []int32{0}},
			}}},
		})
		if x.version >= 2 {
			ask(c, &kmsg.OffsetFetchRequest{Group: x.group, Groups: []kmsg.OffsetFetchRequestGroup{{Group: x.group, MemberEpoch: -1}}})
		}
	}},
	{kmsg.OffsetDelete, slices.Concat(needing(acl.Group, acl.Read, acl.Delete), toReadTopic), func(c *conn, x scene) {
		x.commitAs(x.conn)
		ask(c, &kmsg.OffsetDeleteRequest{Group: x.group, Topics: []kmsg.OffsetDeleteRequestTopic{
			{Topic: x.orders.name, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}},
		}})
	}},
}

func (x scene) commitAs(c *conn) {
	ask(c, &kmsg.OffsetCommitRequest{Group: x.group, Generation: -1, RetentionTimeMillis: -1, Topics: []kmsg.OffsetCommitRequestTopic{
		{Topic: x.orders.name, TopicID: x.orders.id, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1, Timestamp: -1}}},
	}})
}

// Their producer is unknown, so a request that is let through fails on that.
var guardedTransactions = []guarded{
	{kmsg.InitProducerID, slices.Concat(toTransact, needing(acl.Topic, acl.Write)), func(c *conn, x scene) {
		for _, id := range []*string{nil, &x.txnID} {
			ask(c, &kmsg.InitProducerIDRequest{TransactionalID: id, TransactionTimeoutMillis: 60_000, ProducerID: -1, ProducerEpoch: -1})
		}
	}},
	{kmsg.AddPartitionsToTxn, slices.Concat(toTransact, needing(acl.Topic, acl.Write), needing(acl.Cluster, acl.ClusterAction)), func(c *conn, x scene) {
		request := &kmsg.AddPartitionsToTxnRequest{
			TransactionalID: x.txnID, Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: x.orders.name, Partitions: []int32{0}}},
			Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{{
				TransactionalID: x.txnID, Topics: []kmsg.AddPartitionsToTxnRequestTransactionTopic{{Topic: x.orders.name, Partitions: []int32{0}}},
			}},
		}
		if ask(c, request); x.version > 3 {
			askAt(c, 3, request) // The last that is for clients.
		}
	}},
	{kmsg.AddOffsetsToTxn, slices.Concat(toTransact, toReadGroup), func(c *conn, x scene) {
		ask(c, &kmsg.AddOffsetsToTxnRequest{TransactionalID: x.txnID, Group: x.group})
	}},
	{kmsg.TxnOffsetCommit, slices.Concat(toTransact, toReadGroup, toReadTopic), func(c *conn, x scene) {
		ask(c, &kmsg.TxnOffsetCommitRequest{TransactionalID: x.txnID, Group: x.group, Generation: -1, Topics: []kmsg.TxnOffsetCommitRequestTopic{
			{Topic: x.orders.name, TopicID: x.orders.id, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{}}},
		}})
	}},
	{kmsg.EndTxn, toTransact, func(c *conn, x scene) { ask(c, &kmsg.EndTxnRequest{TransactionalID: x.txnID}) }},
	{kmsg.WriteTxnMarkers, toAlterAll, func(c *conn, x scene) {
		ask(c, &kmsg.WriteTxnMarkersRequest{Markers: []kmsg.WriteTxnMarkersRequestMarker{
			{Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: x.name("absent"), Partitions: []int32{0}}}},
		}})
	}},
	{kmsg.DescribeTransactions, needing(acl.TransactionalID, acl.Describe), func(c *conn, x scene) {
		ask(c, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{x.txnID}})
	}},
	{kmsg.ListTransactions, needing(acl.TransactionalID, acl.Describe), func(c *conn, x scene) {
		atNewest(x, &kmsg.InitProducerIDRequest{TransactionalID: &x.txnID, TransactionTimeoutMillis: 60_000, ProducerID: -1, ProducerEpoch: -1})
		ask(c, &kmsg.ListTransactionsRequest{DurationFilterMillis: -1})
	}},
}
