package api

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/coordinator/txnlink"
	"highwater/internal/kafka"
)

func auditReassignments(t trail, req *kmsg.AlterPartitionAssignmentsRequest, resp *kmsg.AlterPartitionAssignmentsResponse) {
	codes := make(map[kafka.TopicPartition]int16)
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			codes[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = p.ErrorCode
		}
	}
	var notes partitionNotes
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			code := cmp.Or(resp.ErrorCode, codes[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}])
			if p.Replicas == nil {
				notes.add(code, "cancelled reassignments", topic.Topic, p.Partition, nil)
			} else {
				notes.add(code, "reassigned partitions", topic.Topic, p.Partition, p.Replicas)
			}
		}
	}
	notes.noteIn(t)
}

func auditElections(t trail, req *kmsg.ElectLeadersRequest, resp *kmsg.ElectLeadersResponse) {
	election := zap.String("election", "preferred")
	if req.ElectionType != 0 {
		election.String = "unclean"
	}
	if len(resp.Topics) == 0 && resp.ErrorCode != 0 {
		t.note(resp.ErrorCode, "elected leaders", election)
	}
	var notes partitionNotes
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			notes.add(cmp.Or(resp.ErrorCode, p.ErrorCode), "elected leaders", topic.Topic, p.Partition, nil)
		}
	}
	notes.noteIn(t, election)
}

func auditDeleteRecords(t trail, req *kmsg.DeleteRecordsRequest, resp *kmsg.DeleteRecordsResponse) {
	asked := make(map[kafka.TopicPartition]kafka.Offset)
	for _, d := range askedDeletions(req) {
		asked[d.Partition] = d.Before
	}
	var notes partitionNotes
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			before := kafka.Offset(p.LowWatermark)
			if p.ErrorCode != 0 {
				before = asked[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}]
			}
			notes.add(p.ErrorCode, "deleted records", topic.Topic, p.Partition, before)
		}
	}
	notes.noteIn(t)
}

func auditMoves(t trail, req *kmsg.AlterReplicaLogDirsRequest, resp *kmsg.AlterReplicaLogDirsResponse) {
	_, targets := askedMoves(req)
	byDir := make(map[string]*partitionNotes)
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			dir := targets[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}]
			if byDir[dir] == nil {
				byDir[dir] = new(partitionNotes)
			}
			byDir[dir].add(p.ErrorCode, "assigned replicas to a directory", topic.Topic, p.Partition, nil)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		byDir[dir].noteIn(t, zap.String("directory", dir))
	}
}

func auditDeleteOffsets(t trail, req *kmsg.OffsetDeleteRequest, resp *kmsg.OffsetDeleteResponse) {
	group := zap.String("group", req.Group)
	if resp.ErrorCode != 0 {
		t.note(resp.ErrorCode, "deleted offsets", group)
		return
	}
	var notes partitionNotes
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			notes.add(p.ErrorCode, "deleted offsets", topic.Topic, p.Partition, nil)
		}
	}
	notes.noteIn(t, group)
}

// auditMarkers leaves out coordinators, which their client id tells from operators.
func auditMarkers(t trail, _ *kmsg.WriteTxnMarkersRequest, resp *kmsg.WriteTxnMarkersResponse) {
	if txnlink.IsClientID(t.call.ClientID) && t.router.isNode(t.call) {
		return
	}
	for _, marker := range resp.Markers {
		var notes partitionNotes
		for _, topic := range marker.Topics {
			for _, p := range topic.Partitions {
				notes.add(p.ErrorCode, "ended a transaction", topic.Topic, p.Partition, nil)
			}
		}
		notes.noteIn(t, zap.Int64("producer_id", marker.ProducerID))
	}
}

// partitionNotes gathers changes to partitions, to log one line for each topic
// and outcome.
type partitionNotes struct {
	order  []topicOutcome
	listed map[topicOutcome][]int32
	to     map[topicOutcome][]any
}

type topicOutcome struct {
	what, topic string
	code        int16
}

// add takes what the partition was changed to, or nil if what says it all.
func (n *partitionNotes) add(code int16, what, topic string, partition int32, to any) {
	if n.listed == nil {
		n.listed, n.to = make(map[topicOutcome][]int32), make(map[topicOutcome][]any)
	}
	key := topicOutcome{what, topic, code}
	if n.listed[key] == nil {
		n.order = append(n.order, key)
	}
	n.listed[key] = append(n.listed[key], partition)
	if to != nil {
		n.to[key] = append(n.to[key], to)
	}
}

func (n *partitionNotes) noteIn(t trail, shared ...zap.Field) {
	for _, key := range n.order {
		fields := append([]zap.Field{zap.String("topic", key.topic), zap.Int32s("partitions", n.listed[key])}, shared...)
		if to := n.to[key]; to != nil {
			fields = append(fields, zap.Reflect("to", to))
		}
		t.note(key.code, key.what, fields...)
	}
}
