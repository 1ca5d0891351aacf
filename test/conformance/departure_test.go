//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/proc"
)

// duo is two nodes with both roles, of which only the first votes at the start.
// One test uses it up, so it is never served. It also has the settings that no
// other pair could bear.
var duo = newPair("duo", proc.Layout{Combined: 2, SoleVoter: true}, map[string]string{
	"delete.topic.enable": "false",
	"log.retention.hours": "100",
})

// TestANodeJoinsAndLeaves is one history: each case starts where the last ended.
func TestANodeJoinsAndLeaves(t *testing.T) {
	t.Cleanup(func() {
		for _, c := range []*cluster{duo.kafka, duo.highwater} {
			if c.processes != nil {
				c.processes.Close()
			}
		}
	})
	on := func(key kmsg.Key) suite { return api(t, key).on(duo).alone() }

	on(kmsg.DeleteTopics).story("deletion is disabled", func(s *side) {
		ask(s, deleteTopicsRequest(s.createTopic("orders", 1).name, s.name("absent")))
	})

	on(kmsg.DescribeConfigs).newest().story("retention is set in hours", func(s *side) {
		const row, entry = "A topic's value that comes from `log.retention.hours` or the like", "DescribeConfigs.Resources[orders].Configs[retention.ms]"
		s.differs(row, entry+".Source", "DEFAULT_CONFIG", "STATIC_BROKER_CONFIG")
		s.differs(row, entry+".ConfigSynonyms", "null", "{{Name:log.retention.hours Value:100 Source:STATIC_BROKER_CONFIG}}")
		ask(s, topicResource(s.createTopic("orders", 1).name).describe("retention.ms"))
		ask(s, firstBroker.describe("log.retention.ms", "log.retention.minutes", "log.retention.hours"))
	})

	on(kmsg.CreatePartitions).newest().story("a quota for the default client id", func(s *side) {
		s.differs("An empty client id", "CreatePartitions.ThrottleMillis", "0", "<a while>")
		s.differs("An empty client id", "CreatePartitions.Topics[orders].ErrorCode", "NONE", "THROTTLING_QUOTA_EXCEEDED")
		orders, everyone := s.createTopic("orders", 1), quotaEntity{{Type: "client-id"}}
		s.liftLater(everyone)
		change(s, everyone.alter(quotaEdit{Key: "controller_mutation_rate", Value: 0.0001}))
		for count := range int32(2) {
			c := s.dial(1)
			c.clientID = ""
			ask(c, growRequest(orders.name, 2+count, []int32{1}))
		}
	})

	on(kmsg.AddRaftVoter).story("it gains and loses a vote", func(s *side) {
		s.differs("AddRaftVoter's listeners and `AckWhenCommitted`", "adding no listener", "INVALID_REQUEST", "VOTER_NOT_FOUND")
		s.differs("Adding a node that is unknown, down or behind", "adding another directory", "REQUEST_TIMED_OUT", "VOTER_NOT_FOUND")
		before := s.awaitVoters(1)
		first, second := before.CurrentVoters[0].ReplicaDirectoryID, before.Observers[0].ReplicaDirectoryID
		try(s, "adding a voter", s.addVoterRequest(1, first))
		try(s, "adding no directory", s.addVoterRequest(2, [16]byte{}))
		try(s, "adding no listener", new(but(*s.addVoterRequest(2, [16]byte{1}), func(r *kmsg.AddRaftVoterRequest) { r.Listeners = nil })))
		try(s, "adding no node", new(but(*s.addVoterRequest(2, second), func(r *kmsg.AddRaftVoterRequest) { r.VoterID = -1 })))
		try(s, "adding another directory", s.addVoterRequest(2, [16]byte{1}))
		try(s, "removing an observer", removeVoterRequest(2, second))
		try(s, "removing the last voter", removeVoterRequest(1, first))

		await(s, s.addVoterRequest(2, second), succeeded)
		s.awaitVoters(2)
		try(s, "removing another directory", removeVoterRequest(2, [16]byte{1}))
		try(s, "removing no directory", removeVoterRequest(2, [16]byte{}))
		try(s, "removing no node", removeVoterRequest(-1, second))
		try(s, "unregistering a voter", &kmsg.UnregisterControllerRequest{ControllerID: 1})
		ask(s, removeVoterRequest(2, second))
		s.awaitVoters(1)
	})

	on(kmsg.ElectLeaders).newest().story("it stops", func(s *side) {
		shared, lonely, spared := s.createTopicOn("shared", [][]int32{{2, 1}}), s.createTopicOn("lonely", [][]int32{{2}}), s.createTopic("spared", 1)
		for _, internal := range []string{kafka.OffsetsTopic, kafka.TransactionsTopic} {
			s.reassign(topic{name: internal}, 1)
		}
		short := s.createTopicOn("short", [][]int32{{1, 2}}, "min.insync.replicas=2")
		s.askWhileAFollowerHangs(short)
		_ = s.processes.Node(2).Terminate() // Kafka's exit code is the signal's.
		settle(s, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}, func(r *kmsg.MetadataResponse) bool { return len(r.Brokers) == 1 })
		s.showTopics(shared.name, lonely.name)
		s.askDuringAnOutage(short, lonely)
		s.reassign(short, 1)

		ask(s, createTopicsRequest(placed(s.name("stranded"), []int32{2})))
		ask(s, growRequest(spared.name, 2, []int32{2}))
		ask(s, electRequest(preferredElection, shared.name, 0))
		ask(s, electRequest(preferredElection, lonely.name, 0))
		ask(s, electRequest(uncleanElection, lonely.name, 0))

		s.differs("A new target replaces one in flight", "*Topics[spared].Partitions[0].RemovingReplicas", "[1]", "null")
		for _, target := range [][]int32{{2}, {2, 1}, nil} {
			change(s, reassignRequest(spared.name, 0, target...))
			ask(s, reassignmentsRequest(spared.name, 0))
			s.showTopics(spared.name)
		}

		s.reassign(shared, 1)
		change(s, reassignRequest(lonely.name, 0, 1))
		ask(s, &kmsg.ListPartitionReassignmentsRequest{TimeoutMillis: requestTimeoutMillis})
		change(s, electRequest(uncleanElection, lonely.name, 0))
		s.differs("An unclean election picks a reassignment's target", "ListPartitionReassignments.Topics", "{{Topic:lonely *}}", "null")
		await(s, reassignmentsRequest(lonely.name, 0), func(r *kmsg.ListPartitionReassignmentsResponse) bool {
			return s.cluster == s.pair.kafka || len(r.Topics) == 0 // Ours ends once the new leader is seen serving.
		})
		s.showTopics(shared.name)
		await(s, produceRequest(lonely, 0, batch("a")), succeeded)
	})

	on(kmsg.UnregisterBroker).story("it is forgotten", func(s *side) {
		s.differs("UnregisterBroker for a broker that runs, or has replicas", "a broker that runs", "NONE", "INVALID_REQUEST")
		for range 2 {
			ask(s, &kmsg.UnregisterControllerRequest{ControllerID: 2})
		}
		await(s, &kmsg.UnregisterBrokerRequest{BrokerID: 2}, succeeded)
		change(s, &kmsg.UnregisterBrokerRequest{BrokerID: 2})
		ask(s, &kmsg.DescribeClusterRequest{EndpointType: 1, IncludeFencedBrokers: true})
		try(s, "a broker that runs", &kmsg.UnregisterBrokerRequest{BrokerID: 1})
	})
}
