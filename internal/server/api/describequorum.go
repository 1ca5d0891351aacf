package api

import (
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/quorum"
	"highwater/internal/server"
)

// metadataTopic is Kafka's name for the quorum's log, which is its partition 0.
const metadataTopic = "__cluster_metadata"

func (r *Router) describeQuorum(ctx context.Context, call *server.Call, req *kmsg.DescribeQuorumRequest) kmsg.Response {
	if t := req.Topics; len(t) != 1 || t[0].Topic != metadataTopic || len(t[0].Partitions) != 1 || t[0].Partitions[0].Partition != 0 {
		return unknownQuorum(req)
	}
	var description quorum.Description
	reply, err := atLeader(ctx, r, call, req, func(ctx context.Context) (err error) {
		description, err = r.Quorum.Describe(ctx)
		return err
	})
	switch {
	case reply != nil:
		return reply
	case err != nil:
		return &kmsg.DescribeQuorumResponse{ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
	}
	return quorumReply(description)
}

func unknownQuorum(req *kmsg.DescribeQuorumRequest) *kmsg.DescribeQuorumResponse {
	resp := kmsg.NewPtrDescribeQuorumResponse()
	for _, asked := range req.Topics {
		topic := kmsg.DescribeQuorumResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			topic.Partitions = append(topic.Partitions,
				kmsg.DescribeQuorumResponseTopicPartition{Partition: p.Partition, ErrorCode: kerr.UnknownTopicOrPartition.Code})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func quorumReply(d quorum.Description) *kmsg.DescribeQuorumResponse {
	resp := kmsg.NewPtrDescribeQuorumResponse()
	log := kmsg.DescribeQuorumResponseTopicPartition{LeaderID: d.Leader, LeaderEpoch: int32(d.Term), HighWatermark: offsetAfter(d.Committed)}
	for _, m := range d.Members {
		state := kmsg.DescribeQuorumResponseTopicPartitionReplicaState{
			ReplicaID: m.NodeID, ReplicaDirectoryID: m.Directory, LogEndOffset: offsetAfter(m.LastIndex),
			LastFetchTimestamp: timestampOrNone(m.LastHeard), LastCaughtUpTimestamp: timestampOrNone(m.LastCaughtUp),
		}
		if !m.Voter {
			log.Observers = append(log.Observers, state)
			continue
		}
		log.CurrentVoters = append(log.CurrentVoters, state)
		// A wiped voter has two members for a moment, and clients allow a node one entry.
		if !slices.ContainsFunc(resp.Nodes, func(n kmsg.DescribeQuorumResponseNode) bool { return n.NodeID == m.NodeID }) {
			resp.Nodes = append(resp.Nodes, quorumNode(m.Member))
		}
	}
	resp.Topics = []kmsg.DescribeQuorumResponseTopic{{Topic: metadataTopic, Partitions: []kmsg.DescribeQuorumResponseTopicPartition{log}}}
	return resp
}

func quorumNode(m quorum.Member) kmsg.DescribeQuorumResponseNode {
	node := kmsg.DescribeQuorumResponseNode{NodeID: m.NodeID}
	host, portText, _ := net.SplitHostPort(m.Endpoint.Address)
	if port, err := strconv.ParseUint(portText, 10, 16); err == nil {
		node.Listeners = []kmsg.DescribeQuorumResponseNodeListener{{Name: m.Endpoint.Listener, Host: host, Port: uint16(port)}}
	}
	return node
}

// offsetAfter turns a Raft index into an end offset, which is -1 if unknown.
func offsetAfter(index uint64) int64 {
	if index == 0 {
		return -1
	}
	return int64(index) + 1
}

func timestampOrNone(t time.Time) int64 {
	if t.IsZero() {
		return -1
	}
	return t.UnixMilli()
}
