//go:build conformance

package conformance

import (
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
)

func toConfigure(op kmsg.ACLOperation) []permission {
	return slices.Concat(needing(acl.Topic, acl.Alter, op), needing(acl.Group, op), needing(acl.Cluster, op))
}

// configurable returns resources of each kind, with a setting that each has.
func (x scene) configurable() iter.Seq2[string, configResource] {
	return inOrder(map[string]configResource{
		"retention.ms": topicResource(x.orders.name), "flush.ms": topicResource(x.name("absent")), "consumer.session.timeout.ms": groupResource(x.group),
		"log.retention.ms": firstBroker, "log.roll.ms": clusterDefaults, "colour": firstLoggers,
	})
}

var guardedAdministration = []guarded{
	{kmsg.CreateTopics, needing(acl.Topic, acl.Describe, acl.Create, acl.DescribeConfigs), func(c *conn, x scene) {
		x.createsWithStoredMinISR()
		twice := counted(x.name("twice"), 1, 1)
		request := createTopicsRequest(counted(x.name("new"), 1, 1), counted(x.orders.name, 1, 1), twice, twice, counted("__cluster_metadata", 1, 1))
		request.ValidateOnly = true
		ask(c, request)
	}},
	{kmsg.DeleteTopics, needing(acl.Cluster, acl.Describe, acl.Delete), func(c *conn, x scene) {
		ask(c, deleteTopicsRequest(x.orders.name, x.name("absent")))
	}},
	{kmsg.CreatePartitions, needing(acl.Topic, acl.Describe, acl.Alter), func(c *conn, x scene) {
		twice := growRequest(x.orders.name, 2)
		twice.Topics = slices.Repeat(twice.Topics, 2)
		ask(c, twice)
		ask(c, growRequest(x.orders.name, 2))
		ask(c, growRequest(x.name("absent"), 2))
	}},
	{kmsg.DescribeConfigs, toConfigure(acl.DescribeConfigs), func(c *conn, x scene) {
		for key, r := range x.configurable() {
			ask(c, r.describe(key))
		}
	}},
	{kmsg.AlterConfigs, toConfigure(acl.AlterConfigs), func(c *conn, x scene) {
		x.differs(removingMinISR, "AlterConfigs.Resources[0].ErrorCode", "INVALID_CONFIG", "NONE")
		for key, r := range x.configurable() {
			request := r.replace(setTo(key, "50000"))
			request.ValidateOnly = true
			ask(c, request)
		}
	}},
	{kmsg.IncrementalAlterConfigs, toConfigure(acl.AlterConfigs), func(c *conn, x scene) {
		for key, r := range x.configurable() {
			ask(c, r.check(setTo(key, "50000")))
		}
	}},
	{kmsg.ListConfigResources, needing(acl.Cluster, acl.Describe, acl.DescribeConfigs), func(c *conn, _ scene) {
		ask(c, &kmsg.ListConfigResourcesRequest{ResourceTypes: []int8{int8(firstBroker.kind)}})
	}},
	{kmsg.DescribeLogDirs, toDescribeAll, func(c *conn, x scene) { x.showLogDirs(quietly(c, logDirsRequest(x.orders.name, 0))) }},
	{kmsg.AlterReplicaLogDirs, toAlterAll, func(c *conn, x scene) { ask(c, moveRequest(x.nodes[0].LogDirs[0], x.orders.name, 0)) }},
	{kmsg.ElectLeaders, toAlterAll, func(c *conn, x scene) { ask(c, electRequest(preferredElection, x.orders.name, 0)) }},
	{kmsg.AlterPartitionAssignments, toAlterAll, func(c *conn, x scene) { ask(c, reassignRequest(x.orders.name, 0, 1)) }},
	{kmsg.ListPartitionReassignments, toDescribeAll, func(c *conn, x scene) { ask(c, reassignmentsRequest(x.orders.name, 0)) }},
	{kmsg.DescribeClientQuotas, needing(acl.Cluster, acl.Describe, acl.DescribeConfigs), func(c *conn, x scene) {
		ask(c, &kmsg.DescribeClientQuotasRequest{Components: []quotaMatch{{EntityType: "user", Match: new(x.name("absent"))}}})
	}},
	{kmsg.AlterClientQuotas, needing(acl.Cluster, acl.Alter, acl.AlterConfigs), func(c *conn, x scene) {
		ask(c, quotaEntity{quotaUser(x.name("absent"))}.check(quotaEdit{Key: quotaKeys[0], Value: 1}))
	}},
	{kmsg.DescribeUserSCRAMCredentials, toDescribeAll, func(c *conn, x scene) { ask(c, describeUsersRequest(x.name("absent"))) }},
	{kmsg.AlterUserSCRAMCredentials, toAlterAll, func(c *conn, x scene) {
		ask(c, deleteUsersRequest(scramDeletion{Name: x.name("absent"), Mechanism: 1}))
	}},
	{kmsg.DescribeACLs, toDescribeAll, func(c *conn, x scene) { ask(c, describeACLsRequest(rulesOf(x.name("absent")))) }},
	{kmsg.CreateACLs, toAlterAll, func(c *conn, x scene) { ask(c, createACLsRequest(allow(x.ownUser(), acl.Read, acl.Group, x.group))) }},
	{kmsg.DeleteACLs, toAlterAll, func(c *conn, x scene) { ask(c, deleteACLsRequest(rulesOf(x.name("absent")))) }},
	{kmsg.UnregisterBroker, toAlterAll, func(c *conn, _ scene) { ask(c, &kmsg.UnregisterBrokerRequest{BrokerID: 77}) }},
	{kmsg.UnregisterController, toAlterAll, func(c *conn, _ scene) { ask(c, &kmsg.UnregisterControllerRequest{ControllerID: 77}) }},
	{kmsg.DescribeQuorum, toDescribeAll, func(c *conn, x scene) {
		x.differs(changingVoters, "*.CurrentVoters[1].ReplicaDirectoryID", "zero", "<id *>")
		x.showQuorum(quietly(c, quorumRequest(metadataTopic, 0)))
	}},
	{kmsg.AddRaftVoter, toAlterAll, func(c *conn, x scene) {
		request := x.addVoterRequest(1, [16]byte{1})
		request.ClusterID = new("another")
		ask(c, request)
	}},
	{kmsg.RemoveRaftVoter, toAlterAll, func(c *conn, _ scene) {
		ask(c, &kmsg.RemoveRaftVoterRequest{ClusterID: new("another"), VoterID: 77, VoterDirectoryID: [16]byte{1}})
	}},
}
