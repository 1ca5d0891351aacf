package api_test

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/inspect/facts"
	"highwater/internal/kafka"
	"highwater/internal/peer"
	"highwater/test/cluster"
	"highwater/test/txntest"
)

// The resources that samples name. Only newTopic does not exist.
const (
	theTopic = "the-topic"
	newTopic = "new-topic"
	theGroup = "the-group"
	theTxnID = "the-txn"
)

// samples returns a request for each API that names resources, and for those that
// report a denial only item by item. Each has the fields of all its versions.
func samples(id kafka.UUID, p txntest.Producer) []kmsg.Request {
	const millis = 10_000
	first, group, name := []int32{0}, []string{theGroup}, new(theTopic)
	produce := p.Produce(0, theTopic, p.Batch(0, "v"))
	produce.Topics[0].TopicID = id
	fetch := (&cluster.Topic{Name: theTopic, ID: id}).FetchRequest(0)
	const topicKind, set = kmsg.ConfigResourceTypeTopic, kmsg.IncrementalAlterConfigOpSet

	return []kmsg.Request{
		produce, fetch,
		&kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{
			{Topic: theTopic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: -1}}},
		}},
		&kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
			{Topic: theTopic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1}}},
		}},
		&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: name}}},
		&kmsg.DescribeTopicPartitionsRequest{Topics: []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: theTopic}}},
		&kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: theTopic, Partitions: first}}},
		&peer.Private{APIKey: facts.Key, Body: []byte(`{"topics":true,"storage":true}`)},

		cluster.CreateRequest(newTopic, []int32{1}),
		&kmsg.DeleteTopicsRequest{TopicNames: []string{theTopic}, Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: id}}},
		&kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: theTopic, Count: 2}}},
		&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{
			{Topic: theTopic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: -1}}},
		}},
		&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: topicKind, ResourceName: theTopic}}},
		&kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
			ResourceType: topicKind, ResourceName: theTopic, Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "retention.ms", Value: new("-1")}},
		}}},
		&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: topicKind, ResourceName: theTopic,
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "segment.ms", Op: set, Value: new("86400000")}},
		}}},
		&kmsg.AlterReplicaLogDirsRequest{Dirs: []kmsg.AlterReplicaLogDirsRequestDir{
			{Dir: cluster.DataDir, Topics: []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: theTopic, Partitions: first}}},
		}},
		&kmsg.ElectLeadersRequest{Topics: []kmsg.ElectLeadersRequestTopic{{Topic: theTopic, Partitions: first}}},
		&kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
			Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: new("other")}},
			Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "producer_byte_rate", Value: 1000}},
		}}},
		&kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
			{Name: "carol", Mechanism: 1, Iterations: 4096, Salt: []byte("salt"), SaltedPassword: make([]byte, 32)},
		}},
		creating(bob, allow(acl.Read, acl.Topic, theTopic)), aclsOf(bob),

		&kmsg.FindCoordinatorRequest{CoordinatorKey: theGroup, CoordinatorKeys: group},
		&kmsg.JoinGroupRequest{
			Group: theGroup, SessionTimeoutMillis: millis, RebalanceTimeoutMillis: millis,
			ProtocolType: "test", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "any"}},
		},
		&kmsg.SyncGroupRequest{Group: theGroup, MemberID: "m"},
		&kmsg.HeartbeatRequest{Group: theGroup, MemberID: "m"},
		&kmsg.LeaveGroupRequest{Group: theGroup, MemberID: "m", Members: []kmsg.LeaveGroupRequestMember{{MemberID: "m"}}},
		&kmsg.ConsumerGroupHeartbeatRequest{
			Group: theGroup, MemberID: "m", RebalanceTimeoutMillis: millis,
			SubscribedTopicNames: []string{theTopic}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
		},
		&kmsg.ConsumerGroupDescribeRequest{Groups: group},
		&kmsg.DescribeGroupsRequest{Groups: group},
		&kmsg.DeleteGroupsRequest{Groups: group},
		&kmsg.ListGroupsRequest{},
		commit(id),
		&kmsg.OffsetFetchRequest{
			Group: theGroup, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: theTopic, Partitions: first}},
			Groups: []kmsg.OffsetFetchRequestGroup{
				{Group: theGroup, MemberEpoch: -1, Topics: []kmsg.OffsetFetchRequestGroupTopic{{Topic: theTopic, TopicID: id, Partitions: first}}},
			},
		},
		&kmsg.OffsetDeleteRequest{Group: theGroup, Topics: []kmsg.OffsetDeleteRequestTopic{
			{Topic: theTopic, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}},
		}},

		p.Init(0, time.Minute), p.Add(0, theTopic, 0), p.End(0, txntest.Abort), p.Describe(), p.Marker(0, txntest.Abort, 0, theTopic, 0),
		&kmsg.AddOffsetsToTxnRequest{TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch, Group: theGroup},
		&kmsg.TxnOffsetCommitRequest{
			TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch, Group: theGroup, Generation: -1,
			Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: theTopic, TopicID: id, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{}}}},
		},
		kmsg.NewPtrListTransactionsRequest(),
	}
}

func commit(id kafka.UUID) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{Version: 8, Group: theGroup, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
		{Topic: theTopic, TopicID: id, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}}},
	}}
}
