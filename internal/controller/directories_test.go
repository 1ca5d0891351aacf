package controller

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

// place tells the controller where a broker keeps t-0.
func (s *story) place(id int32, dir kafka.UUID) (err error) {
	topic := kmsg.AssignReplicasToDirsRequestDirectoryTopic{
		TopicID: s.Image().Topic("t").ID, Partitions: make([]kmsg.AssignReplicasToDirsRequestDirectoryTopicPartition, 1),
	}
	request := &kmsg.AssignReplicasToDirsRequest{BrokerID: id, BrokerEpoch: s.Image().Broker(id).Epoch}
	request.Directories = []kmsg.AssignReplicasToDirsRequestDirectory{{ID: dir, Topics: []kmsg.AssignReplicasToDirsRequestDirectoryTopic{topic}}}
	s.decide(func(d *draft) {
		var results []kmsg.AssignReplicasToDirsResponseDirectory
		if results, err = d.assignReplicas(request); err == nil {
			err = kerr.ErrorForCode(results[0].Topics[0].Partitions[0].ErrorCode)
		}
	})
	return err
}

func (s *story) loseLog(id int32) {
	s.t.Helper()
	wantError(s.t, s.place(id, kafka.LostDirectory), nil)
}

func TestAnOfflineReplicaIsNeverElectedNorLetIntoTheISR(t *testing.T) {
	s := replicated(t, 3, "unclean.leader.election.enable", "true")
	s.loseLog(1)
	s.expect("leader 2 isr [2 3] candidates [1]")
	wantError(t, s.alter(s.proposal(1, 2, 3)), kerr.IneligibleReplica)
	s.fence(3)
	s.fence(2)
	s.expect("leader -1 elr [2 3] candidates [1]")
	s.unfence(2)
	s.restart(1)
	s.unfence(1)
	s.setISR(1, 2)
}

func TestAnOfflineCandidateIsNotAwaitedIfAnotherMayBeAsComplete(t *testing.T) {
	s := replicated(t, 2)
	s.setISR(1, 2)
	s.fence(2)
	s.loseLog(1)
	s.restart(2, crashed)
	s.unfence(2)
	s.report(map[int32]kafka.EpochEnd{2: {End: 5}, 3: {End: 1}})
	s.expect("leader 2 isr [2] candidates [1]")
}

func TestAnOfflineCandidateIsAwaitedIfTheOthersAreBehind(t *testing.T) {
	for minISR, fallBehind := range map[int]func(*story){
		1: func(s *story) { s.fence(2) },
		2: func(s *story) { s.restart(2, newDisk) },
	} {
		s := replicated(t, minISR)
		s.setISR(1, 2)
		fallBehind(s)
		s.loseLog(1)
		s.unfence(2)
		s.report(map[int32]kafka.EpochEnd{2: {End: 5}, 3: {End: 1}})
		s.expect("leader -1 candidates [1 2]")

		s.restart(1)
		s.unfence(1)
		s.report(map[int32]kafka.EpochEnd{1: {End: 9}, 2: {End: 5}, 3: {End: 1}})
		s.expect("leader 1 isr [1] candidates [2]")
	}
}

func TestAPlacementNeedsAReplicaAndARegisteredDirectory(t *testing.T) {
	s := newStory(t, 2)
	s.mustCreate(assigned("t", []int32{1}))
	wantError(t, s.place(1, kafka.UUID{9}), kerr.LogDirNotFound)
	wantError(t, s.place(2, kafka.UUID{2}), kerr.NotLeaderForPartition)
	wantError(t, s.place(1, kafka.UUID{1}), nil)
	if p := s.partition(); len(p.Directories) != 1 || p.Directories[1] != (kafka.UUID{1}) || p.PartitionEpoch != 0 {
		t.Errorf("got %+v", p)
	}
}

func TestAReplicaWhoseOrderKeepsFailingLosesItsPlaceAndItsBrokerStays(t *testing.T) {
	withRig(t, 3, func(_ *testing.T, r *rig) {
		r.brokers[1].failing.Store(true)
		r.createT()
		time.Sleep(2 * sessionTimeout)
		r.expect("leader 2 isr [2 3]")
		r.wantActive(1, 2, 3)
	})
}
