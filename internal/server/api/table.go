package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/format"
	"highwater/internal/inspect/facts"
	"highwater/internal/peer"
	"highwater/internal/server"
)

// table lists every API. Produce is listed from v0, which produce refuses,
// because older librdkafka does not compress otherwise.
func (r *Router) table() []row {
	return []row{
		{key: kmsg.Produce, max: 13, on: clients, needs: onTopics(acl.Write).and(onTxnIDs(acl.Write)), handler: handler{serve: r.produce, bulk: true}},
		{key: kmsg.Fetch, min: 4, max: 18, on: clients, needs: onTopics(acl.Read), handler: handler{serve: r.fetch, fromNode: isFollowerFetch}},
		{key: kmsg.ListOffsets, min: 1, max: 11, on: clients, needs: onTopics(acl.Describe), handler: blocking(r.listOffsets)},
		{key: kmsg.Metadata, max: 13, on: clients, needs: onTopics(acl.Describe), handler: blocking(r.metadata)},
		{key: kmsg.ApiVersions, max: 5, on: clients | admins, needs: nothing, handler: blocking(r.apiVersions)},
		{key: kmsg.SASLHandshake, max: 1, on: clients | admins, needs: nothing, handler: blocking(saslHandshake)},
		{key: kmsg.SASLAuthenticate, max: 2, on: clients | admins, needs: nothing, handler: blocking(saslAuthenticate)},
		{key: kmsg.CreateTopics, max: 7, on: clients | admins, needs: onTopics(acl.Create), handler: blocking(r.createTopics)},
		{key: kmsg.DeleteTopics, max: 6, on: clients | admins, needs: onTopics(acl.Delete), handler: blocking(r.deleteTopics)},
		{key: kmsg.DeleteRecords, max: 2, on: clients, needs: onTopics(acl.Delete), handler: blocking(r.deleteRecords)},
		{key: kmsg.AlterReplicaLogDirs, max: 2, on: clients, needs: onCluster(acl.Alter), handler: blocking(r.alterReplicaLogDirs)},
		{key: kmsg.DescribeLogDirs, max: 5, on: clients, needs: onCluster(acl.Describe), handler: blocking(r.describeLogDirs)},
		{key: kmsg.InitProducerID, max: 5, on: clients, needs: onTxnIDs(acl.Write), handler: blocking(r.initProducerID)},
		{key: kmsg.OffsetForLeaderEpoch, max: 4, on: clients, needs: onTopics(acl.Describe), handler: blocking(r.offsetForLeaderEpoch)},
		{key: kmsg.DescribeCluster, max: 2, on: clients | admins, needs: nothing, handler: blocking(r.describeCluster)},
		{key: kmsg.CreatePartitions, max: 3, on: clients | admins, needs: onTopics(acl.Alter), handler: blocking(r.createPartitions)},
		{key: kmsg.DescribeTopicPartitions, on: clients, needs: onTopics(acl.Describe), handler: blocking(r.describeTopicPartitions)},
		{key: kmsg.DescribeConfigs, max: 4, on: clients | admins, needs: onTopics(acl.DescribeConfigs), handler: blocking(r.describeConfigs)},
		{key: kmsg.AlterConfigs, max: 2, on: clients | admins, needs: onTopics(acl.AlterConfigs), handler: blocking(r.alterConfigs)},
		{key: kmsg.IncrementalAlterConfigs, max: 1, on: clients | admins, needs: onTopics(acl.AlterConfigs), handler: blocking(r.incrementalAlterConfigs)},
		{key: kmsg.ListConfigResources, max: 1, on: clients, needs: onCluster(acl.DescribeConfigs), handler: blocking(r.listConfigResources)},
		{key: kmsg.ElectLeaders, max: 2, on: clients | admins, needs: onCluster(acl.Alter), handler: blocking(r.electLeaders)},
		{key: kmsg.AlterPartitionAssignments, max: 1, on: clients | admins, needs: onCluster(acl.Alter), handler: blocking(r.alterReassignments)},
		{key: kmsg.ListPartitionReassignments, on: clients | admins, needs: onCluster(acl.Describe), handler: blocking(r.listReassignments)},
		{key: kmsg.UnregisterBroker, on: clients | admins, needs: onCluster(acl.Alter), handler: blocking(r.unregisterBroker)},
		{key: kmsg.DescribeClientQuotas, max: 1, on: clients, needs: onCluster(acl.DescribeConfigs), handler: blocking(r.describeClientQuotas)},
		{key: kmsg.AlterClientQuotas, max: 1, on: clients | admins, needs: onCluster(acl.AlterConfigs), handler: blocking(r.alterClientQuotas)},
		{key: kmsg.DescribeUserSCRAMCredentials, on: clients, needs: onCluster(acl.Describe), handler: blocking(r.describeUsers)},
		{key: kmsg.AlterUserSCRAMCredentials, on: clients | admins, needs: onCluster(acl.Alter), handler: blocking(r.alterUsers)},
		{key: kmsg.Key(facts.Key), on: clients | admins, unlisted: true, needs: onCluster(acl.Describe, acl.ClusterAction).and(onTopics(acl.Describe)), handler: handler{serve: r.inspect, fromNode: evenWhileStarting}},

		{key: kmsg.DescribeACLs, max: 3, on: clients | admins, needs: onCluster(acl.Describe), handler: blocking(r.describeACLs)},
		{key: kmsg.CreateACLs, max: 3, on: clients | admins, needs: onCluster(acl.Alter), handler: blocking(r.createACLs)},
		{key: kmsg.DeleteACLs, max: 3, on: clients | admins, needs: onCluster(acl.Alter), handler: blocking(r.deleteACLs)},

		{key: kmsg.DescribeQuorum, max: 2, on: clients | admins, needs: onCluster(acl.Describe), handler: blocking(r.describeQuorum)},
		{key: kmsg.AddRaftVoter, max: 1, on: clients | admins, needs: onCluster(acl.Alter), handler: blocking(r.addRaftVoter)},
		{key: kmsg.RemoveRaftVoter, on: clients | admins, needs: onCluster(acl.Alter), handler: blocking(r.removeRaftVoter)},
		{key: kmsg.UnregisterController, on: clients | admins, needs: onCluster(acl.Alter), handler: blocking(r.unregisterController)},
		{key: kmsg.Key(format.KeyDescribe), on: clients | admins, unlisted: true, needs: onCluster(acl.Describe), handler: r.levelHandler(r.describeLevel)},
		{key: kmsg.Key(format.KeyRaise), on: clients | admins, unlisted: true, needs: onCluster(acl.Alter), handler: r.levelHandler(r.raiseLevel)},

		{key: kmsg.FindCoordinator, max: 6, on: clients, needs: onGroups(acl.Describe), handler: blocking(r.findCoordinator)},
		{key: kmsg.JoinGroup, max: 9, on: clients, needs: onGroups(acl.Read), handler: blocking(r.joinGroup)},
		{key: kmsg.SyncGroup, max: 5, on: clients, needs: onGroups(acl.Read), handler: blocking(r.syncGroup)},
		{key: kmsg.Heartbeat, max: 4, on: clients, needs: onGroups(acl.Read), handler: blocking(r.groupHeartbeat)},
		{key: kmsg.LeaveGroup, max: 5, on: clients, needs: onGroups(acl.Read), handler: blocking(r.leaveGroup)},
		{key: kmsg.ConsumerGroupHeartbeat, max: 1, on: clients, needs: onGroups(acl.Read).and(onTopics(acl.Describe)), handler: blocking(r.consumerGroupHeartbeat)},
		{key: kmsg.ConsumerGroupDescribe, max: 1, on: clients, needs: onGroups(acl.Describe), handler: blocking(r.consumerGroupDescribe)},
		{key: kmsg.OffsetCommit, min: 1, max: 10, on: clients, needs: onGroups(acl.Read).and(onTopics(acl.Read)), handler: blocking(r.offsetCommit)},
		{key: kmsg.TxnOffsetCommit, max: 6, on: clients, needs: onTxnIDs(acl.Write).and(onGroups(acl.Read)).and(onTopics(acl.Read)), handler: blocking(r.txnOffsetCommit)},
		{key: kmsg.OffsetFetch, min: 1, max: 10, on: clients, needs: onGroups(acl.Describe).and(onTopics(acl.Describe)), handler: blocking(r.offsetFetch)},
		{key: kmsg.OffsetDelete, on: clients, needs: onGroups(acl.Delete).and(onTopics(acl.Read)), handler: blocking(r.offsetDelete)},
		{key: kmsg.ListGroups, max: 5, on: clients, needs: onGroups(acl.Describe), handler: blocking(r.listGroups)},
		{key: kmsg.DescribeGroups, max: 6, on: clients, needs: onGroups(acl.Describe), handler: blocking(r.describeGroups)},
		{key: kmsg.DeleteGroups, max: 3, on: clients, needs: onGroups(acl.Delete), handler: blocking(r.deleteGroups)},

		{key: kmsg.AddPartitionsToTxn, max: 5, on: clients, needs: onTxnIDs(acl.Write).and(onTopics(acl.Write)), handler: blocking(r.addPartitionsToTxn)},
		{key: kmsg.AddOffsetsToTxn, max: 4, on: clients, needs: onTxnIDs(acl.Write).and(onGroups(acl.Read)), handler: blocking(r.addOffsetsToTxn)},
		{key: kmsg.EndTxn, max: 5, on: clients, needs: onTxnIDs(acl.Write), handler: blocking(r.endTxn)},
		{key: kmsg.WriteTxnMarkers, max: 2, on: clients, needs: onCluster(acl.ClusterAction, acl.Alter), handler: blocking(r.writeTxnMarkers)},
		{key: kmsg.DescribeProducers, on: clients, needs: onTopics(acl.Read), handler: blocking(r.describeProducers)},
		{key: kmsg.DescribeTransactions, on: clients, needs: onTxnIDs(acl.Describe), handler: blocking(r.describeTransactions)},
		{key: kmsg.ListTransactions, max: 2, on: clients, needs: onTxnIDs(acl.Describe), handler: blocking(r.listTransactions)},

		{key: kmsg.AlterPartition, min: 2, max: 3, on: toController, needs: beingNode, handler: blocking(r.alterPartition)},
		{key: kmsg.Envelope, on: toController, needs: beingNode, handler: blocking(r.envelope)},
		{key: kmsg.BrokerRegistration, max: 4, on: toController, needs: beingNode, handler: blocking(r.registerBroker)},
		{key: kmsg.BrokerHeartbeat, max: 2, on: toController, needs: beingNode, handler: blocking(r.heartbeat)},
		{key: kmsg.AssignReplicasToDirs, on: toController, needs: beingNode, handler: blocking(r.assignReplicasToDirs)},
		{key: kmsg.AllocateProducerIDs, on: toController, needs: beingNode, handler: blocking(r.allocateProducerIDs)},

		{key: kmsg.LeaderAndISR, min: 5, max: 7, on: toBroker, needs: beingNode, handler: blocking(r.leaderAndISR)},
		{key: kmsg.Key(peer.KeyBrokerProbe), on: toBroker, needs: beingNode, handler: private(r.probe)},
		{key: kmsg.Key(peer.KeyTraffic), on: toBroker, needs: beingNode, handler: private(r.Traffic.Handle)},
		{key: kmsg.Key(peer.KeyHealth), on: toNode, needs: nothing, handler: private(r.health)},
		{key: kmsg.Key(peer.KeyQuorum), on: toNode, needs: beingNode, handler: private(r.quorumRequest)},
		{key: kmsg.Key(peer.KeyRaftMessages), on: toNode, needs: beingNode, handler: handler{serve: r.raftMessages}},
	}
}

// row is one API.
type row struct {
	key      kmsg.Key
	min, max int16
	on       audience
	needs    need
	unlisted bool // ApiVersions leaves it out, whoever it is for
	handler

	routes []server.Route // by version
}

// audience says who calls an API, and so which listeners serve it.
type audience uint8

const (
	clients      audience = 1 << iota // on a broker's listeners
	admins                            // clients of the controller's listener, directly or in an Envelope
	toController                      // from brokers, on the controller's listener
	toBroker                          // from the controller, where node-to-node traffic arrives
	toNode                            // from any node, likewise

	advertised = clients | admins | toController
)
