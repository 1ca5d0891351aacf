//go:build conformance

package conformance

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	metadataTopic  = "__cluster_metadata"
	changingVoters = "A quorum that was set by `controller.quorum.voters`"
)

func quorumRequest(name string, partitions ...int32) *kmsg.DescribeQuorumRequest {
	t := kmsg.DescribeQuorumRequestTopic{Topic: name}
	for _, p := range partitions {
		t.Partitions = append(t.Partitions, kmsg.DescribeQuorumRequestTopicPartition{Partition: p})
	}
	return &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{t}}
}

// showQuorum compares positions in the two metadata logs only by their sign.
func (s *side) showQuorum(reply *kmsg.DescribeQuorumResponse) {
	for _, t := range reply.Topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			p.LeaderEpoch, p.HighWatermark = min(p.LeaderEpoch, 1), min(p.HighWatermark, 1)
			for _, members := range [][]kmsg.DescribeQuorumResponseTopicPartitionReplicaState{p.CurrentVoters, p.Observers} {
				for j := range members {
					members[j].LogEndOffset = min(members[j].LogEndOffset, 1)
				}
			}
		}
	}
	s.record(reply)
}

func (s *side) addVoterRequest(id int32, directory [16]byte) *kmsg.AddRaftVoterRequest {
	address := netip.MustParseAddrPort(s.nodes[id-1].ControllerAddress)
	return &kmsg.AddRaftVoterRequest{
		TimeoutMillis: requestTimeoutMillis, VoterID: id, VoterDirectoryID: directory, AckWhenCommitted: true,
		Listeners: []kmsg.AddRaftVoterRequestListener{{Name: "CONTROLLER", Host: address.Addr().String(), Port: address.Port()}},
	}
}

func removeVoterRequest(id int32, directory [16]byte) *kmsg.RemoveRaftVoterRequest {
	return &kmsg.RemoveRaftVoterRequest{VoterID: id, VoterDirectoryID: directory}
}

// awaitVoters waits until a quorum of two nodes has that many, and has heard from both.
func (s *side) awaitVoters(count int) kmsg.DescribeQuorumResponseTopicPartition {
	reply := settle(s, quorumRequest(metadataTopic, 0), func(r *kmsg.DescribeQuorumResponse) bool {
		if !succeeded(r) {
			return false
		}
		p := r.Topics[0].Partitions[0]
		members := slices.Concat(p.CurrentVoters, p.Observers)
		return len(p.CurrentVoters) == count && len(members) == 2 &&
			!slices.ContainsFunc(members, func(m kmsg.DescribeQuorumResponseTopicPartitionReplicaState) bool { return m.LastCaughtUpTimestamp < 0 })
	})
	s.showQuorum(reply)
	return reply.Topics[0].Partitions[0]
}

func TestDescribeQuorum(t *testing.T) {
	cases := api(t, kmsg.DescribeQuorum)

	cases.on(trio).story("a voter and two observers", func(s *side) {
		s.showQuorum(quietly(s.dial(2), quorumRequest(metadataTopic, 0)))
	})

	cases.story("another log", func(s *side) {
		for _, request := range []*kmsg.DescribeQuorumRequest{
			quorumRequest("orders", 0), quorumRequest(metadataTopic, 1), quorumRequest(metadataTopic, 0, 0), quorumRequest(metadataTopic), {},
		} {
			s.showQuorum(quietly(s, request))
		}
	})
}

func TestAStaticQuorum(t *testing.T) {
	api(t, kmsg.RemoveRaftVoter).story("removing a stranger", func(s *side) {
		s.differs(changingVoters, "RemoveRaftVoter.ErrorCode", "UNSUPPORTED_VERSION", "VOTER_NOT_FOUND")
		ask(s, removeVoterRequest(77, [16]byte{1}))
	})
}

func TestUnregisterWhatIsUnknown(t *testing.T) {
	api(t, kmsg.UnregisterBroker).story("a broker", func(s *side) {
		ask(s, &kmsg.UnregisterBrokerRequest{BrokerID: 77})
		ask(s, &kmsg.UnregisterBrokerRequest{BrokerID: -1})
	})
	api(t, kmsg.UnregisterController).story("a controller", func(s *side) {
		ask(s, &kmsg.UnregisterControllerRequest{ControllerID: 77})
		ask(s, &kmsg.UnregisterControllerRequest{ControllerID: -1})
	})
}
