package controller

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (s *story) join(ids ...int32) {
	for _, id := range ids {
		s.restart(id)
		s.unfence(id)
	}
}

func (s *story) reassign(target ...int32) (err error) {
	req := &kmsg.AlterPartitionAssignmentsRequest{Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: "t", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: target}}},
	}}
	s.decide(func(d *draft) { err = kerr.ErrorForCode(d.alterReassignments(req)[0].Partitions[0].ErrorCode) })
	return err
}

func (s *story) cancel() error { return s.reassign() }

func (s *story) elect(kind int8) (err error) {
	req := &kmsg.ElectLeadersRequest{ElectionType: kind, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: "t", Partitions: []int32{0}}}}
	s.decide(func(d *draft) { err = kerr.ErrorForCode(d.electLeaders(req)[0].Partitions[0].ErrorCode) })
	return err
}

// expectReplicas first lets a reassignment finish, if it can.
func (s *story) expectReplicas(want string) {
	s.t.Helper()
	s.decide((*draft).finishReassignments)
	p := s.partition()
	got := fmt.Sprint(p.Replicas)
	if p.Reassigning() {
		got += fmt.Sprint(" +", p.Adding(), " -", p.Removing())
	}
	if got != want {
		s.t.Fatalf("the replicas are %s, want %s", got, want)
	}
}

// moving begins with t-0 on its way from brokers 1, 2 and 3 to target.
func moving(t *testing.T, minISR int, target ...int32) *story {
	s := replicated(t, minISR)
	s.join(4, 5, 6)
	wantError(t, s.reassign(target...), nil)
	return s
}

func TestAReassignmentWaitsForEveryAddedReplicaAndThenHandsOver(t *testing.T) {
	s := moving(t, 2, 5, 4, 3)
	s.setISR(1, 2, 3, 4)
	s.expectReplicas("[5 4 3 1 2] +[5 4] -[1 2]")
	s.setISR(1, 2, 3, 4, 5)
	s.expectReplicas("[5 4 3]")
	s.expect("leader 5 isr [3 4 5]")
}

func TestAReassignmentWaitsUntilItsTargetHasMinISR(t *testing.T) {
	s := replicated(t, 2)
	s.setISR(1, 3)
	wantError(t, s.reassign(1, 2), nil)
	s.expectReplicas("[1 2 3] +[] -[3]")
	s.setISR(1, 2, 3)
	s.expectReplicas("[1 2]")
	if got := s.partition().LeaderEpoch; got != 1 {
		t.Errorf("the leader epoch is %d after a replica was removed", got)
	}
}

func TestANewOrderOfReplicasAppliesAtOnceAndKeepsTheLeader(t *testing.T) {
	s := replicated(t, 2)
	s.setISR(1)
	wantError(t, s.reassign(3, 2, 1), nil)
	s.expectReplicas("[3 2 1]")
	s.expect("leader 1 isr [1] elr [2 3]")
}

func TestFewerReplicasLowerMinISRAndEndTheELR(t *testing.T) {
	s := replicated(t, 3)
	s.setISR(1, 2)
	s.expect("leader 1 isr [1 2] elr [3]")
	wantError(t, s.reassign(2), nil)
	s.expect("leader 2 isr [2]")
}

func TestMoreReplicasKeepTheELROfALeaderlessPartition(t *testing.T) {
	s := replicated(t, 5)
	s.join(4)
	for id := int32(1); id <= 3; id++ {
		s.fence(id)
	}
	wantError(t, s.reassign(4), nil)
	s.expectReplicas("[4 1 2 3] +[4] -[1 2 3]")
	s.expect("leader -1 elr [1 2 3]")
	wantError(t, s.cancel(), nil)
	s.unfence(2)
	s.expect("leader 2 isr [2] elr [1 3]")
}

func TestANewTargetStillWaitsForWhatTheOldOneAdded(t *testing.T) {
	s := moving(t, 1, 4, 5, 6)
	s.setISR(1, 2, 3, 4)
	wantError(t, s.reassign(5, 2), nil)
	s.expectReplicas("[5 2 4 1 3] +[5 4] -[4 1 3]")
	wantError(t, s.cancel(), nil)
	s.expectReplicas("[1 2 3]")
	wantError(t, s.cancel(), kerr.NoReassignmentInProgress)
}

func TestACancelThatWouldEndangerRecordsIsRefused(t *testing.T) {
	s := moving(t, 2, 4, 5, 6)
	s.setISR(1, 4)
	wantError(t, s.cancel(), kerr.InvalidReplicaAssignment)
	s.fence(1)
	s.expect("leader 4 isr [4] elr [1]")
	wantError(t, s.cancel(), kerr.InvalidReplicaAssignment)

	wantError(t, s.reassign(1, 2, 3), nil)
	s.expectReplicas("[1 2 3 4] +[4] -[4]")
	s.setISR(4, 2, 3)
	s.expectReplicas("[1 2 3]")
	s.expect("leader 2 isr [2 3]")
}

func TestACandidateIsKeptUntilTheLeaderServes(t *testing.T) {
	s := replicated(t, 1)
	s.fence(1)
	wantError(t, s.reassign(2), nil)
	s.expectReplicas("[2 1 3] +[] -[1 3]")
	s.leadersServe()
	s.expectReplicas("[2]")
}

func TestAnUncleanElectionPrefersAnOldReplicaToOneBeingAdded(t *testing.T) {
	s := moving(t, 1, 4, 5)
	wantError(t, s.elect(uncleanElection), kerr.ElectionNotNeeded)
	s.setISR(1)
	s.fence(1)
	wantError(t, s.elect(preferredElection), kerr.PreferredLeaderNotAvailable)
	wantError(t, s.elect(uncleanElection), nil)
	s.expect("leader 2 isr [2]")
}

func TestPreferredLeadersAreRestoredInBoundedSteps(t *testing.T) {
	s := newStory(t, 2)
	s.mustCreate(sized("t", 2*maxRebalancedAtOnce+2, 2))
	wantError(t, s.reassign(1, 2), nil)
	s.decide(func(d *draft) {
		for p := range partitions(d.image) {
			next := successor{Partition: *p.Partition}
			next.Leader = p.Replicas[1]
			d.change(p, next)
		}
	})
	steps := 0
	for more := true; more; steps++ {
		s.decide(func(d *draft) { more = d.restorePreferredLeaders() })
	}
	for p := range partitions(s.Image()) {
		if p.Leader != p.Replicas[0] || steps != 3 {
			t.Fatalf("after %d steps, %s is %+v", steps, p.name(), p.Partition)
		}
	}
}

func TestUnregisteringTheBrokerThatSetMinISRClearsTheELR(t *testing.T) {
	s := newStory(t, 3)
	s.restart(4, func(a *applicant) { a.broker.DefaultMinISR = 3 })
	s.mustCreate(assigned("t", []int32{1, 2, 3}))
	s.setISR(1, 2)
	s.decide(func(d *draft) { wantError(t, d.unregisterBroker(4), nil) })
	s.expect("leader 1 isr [1 2] candidates [3]")
}
