package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
)

// auditors has every API by which an administrator changes something. A test
// holds it against the table.
var auditors = map[kmsg.Key]auditor{
	kmsg.CreateTopics:              auditing(auditCreateTopics),
	kmsg.DeleteTopics:              auditing(auditDeleteTopics),
	kmsg.CreatePartitions:          auditing(auditCreatePartitions),
	kmsg.AlterConfigs:              auditing(auditAlterConfigs),
	kmsg.IncrementalAlterConfigs:   auditing(auditIncrementalAlterConfigs),
	kmsg.AlterClientQuotas:         auditing(auditQuotas),
	kmsg.AlterUserSCRAMCredentials: auditing(auditUsers),
	kmsg.CreateACLs:                auditing(auditCreateACLs),
	kmsg.DeleteACLs:                auditing(auditDeleteACLs),
	kmsg.AlterPartitionAssignments: auditing(auditReassignments),
	kmsg.ElectLeaders:              auditing(auditElections),
	kmsg.DeleteRecords:             auditing(auditDeleteRecords),
	kmsg.AlterReplicaLogDirs:       auditing(auditMoves),
	kmsg.OffsetDelete:              auditing(auditDeleteOffsets),
	kmsg.WriteTxnMarkers:           auditing(auditMarkers),
	kmsg.DeleteGroups: auditing(func(t trail, _ *kmsg.DeleteGroupsRequest, resp *kmsg.DeleteGroupsResponse) {
		for _, g := range resp.Groups {
			t.note(g.ErrorCode, "deleted a group", zap.String("group", g.Group))
		}
	}),
	kmsg.UnregisterBroker: auditing(func(t trail, req *kmsg.UnregisterBrokerRequest, resp *kmsg.UnregisterBrokerResponse) {
		t.note(resp.ErrorCode, "unregistered a broker", zap.Int32("broker", req.BrokerID))
	}),
	kmsg.UnregisterController: auditing(func(t trail, req *kmsg.UnregisterControllerRequest, resp *kmsg.UnregisterControllerResponse) {
		t.note(resp.ErrorCode, "unregistered a controller", zap.Int32("controller", req.ControllerID))
	}),
	kmsg.AddRaftVoter: auditing(func(t trail, req *kmsg.AddRaftVoterRequest, resp *kmsg.AddRaftVoterResponse) {
		t.note(resp.ErrorCode, "added a voter", zap.Int32("voter", req.VoterID))
	}),
	kmsg.RemoveRaftVoter: auditing(func(t trail, req *kmsg.RemoveRaftVoterRequest, resp *kmsg.RemoveRaftVoterResponse) {
		t.note(resp.ErrorCode, "removed a voter", zap.Int32("voter", req.VoterID))
	}),
}

func auditCreateTopics(t trail, req *kmsg.CreateTopicsRequest, resp *kmsg.CreateTopicsResponse) {
	if req.ValidateOnly {
		return
	}
	asked := make(map[string]kmsg.CreateTopicsRequestTopic)
	for _, topic := range req.Topics {
		asked[topic.Topic] = topic
	}
	for _, topic := range resp.Topics {
		settings := make(map[string]string)
		for _, c := range asked[topic.Topic].Configs {
			settings[c.Name] = t.shown(topic.ErrorCode, c.Name, c.Value)
		}
		// The reply leaves these out for a caller who may not describe the topic's settings.
		if topic.ConfigErrorCode != 0 {
			if made := t.router.Images.Image().TopicByID(topic.TopicID); made != nil {
				topic.NumPartitions, topic.ReplicationFactor = int32(len(made.Partitions)), int16(len(made.Partitions[0].Replicas))
			}
		}
		t.note(topic.ErrorCode, "created a topic", zap.String("topic", topic.Topic), zap.Stringer("topic_id", kafka.UUID(topic.TopicID)),
			zap.Int32("partitions", topic.NumPartitions), zap.Int16("replication_factor", topic.ReplicationFactor), zap.Reflect("settings", settings))
	}
}

func auditDeleteTopics(t trail, _ *kmsg.DeleteTopicsRequest, resp *kmsg.DeleteTopicsResponse) {
	for _, topic := range resp.Topics {
		t.note(topic.ErrorCode, "deleted a topic", zap.Stringp("topic", topic.Topic), zap.Stringer("topic_id", kafka.UUID(topic.TopicID)))
	}
}

func auditCreatePartitions(t trail, req *kmsg.CreatePartitionsRequest, resp *kmsg.CreatePartitionsResponse) {
	if req.ValidateOnly {
		return
	}
	counts := make(map[string]int32)
	for _, topic := range req.Topics {
		counts[topic.Topic] = topic.Count
	}
	for _, topic := range resp.Topics {
		t.note(topic.ErrorCode, "added partitions", zap.String("topic", topic.Topic), zap.Int32("partitions", counts[topic.Topic]))
	}
}
