package controller

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/test/property"
)

func TestOnlyANewLeaderBumpsTheLeaderEpochAndEachChangeHasItsCause(t *testing.T) {
	s := replicated(t, 1)
	s.fence(3)
	s.fence(1)
	s.leadersServe()
	s.expect("leader 2 isr [2]")
	p := s.partition()
	if p.LeaderEpoch != 1 || p.PartitionEpoch != 2 {
		t.Errorf("epochs = %d, %d", p.LeaderEpoch, p.PartitionEpoch)
	}
	if last := p.History[len(p.History)-1]; last.Cause != "node 1 was fenced: its session expired" || !last.Time.Equal(storyTime) {
		t.Errorf("last change = %+v", last)
	}
}

func TestAReplicaThatFellBehindIsElectedOnlyUncleanly(t *testing.T) {
	for enabled, want := range map[string]string{"false": "leader -1 elr [1]", "true": "leader 2 isr [2]"} {
		s := replicated(t, 1, "unclean.leader.election.enable", enabled)
		s.setISR(1)
		s.fence(1)
		s.expect(want)
	}
}

func TestMinISRIsCappedAtTheReplicaCount(t *testing.T) {
	s := replicated(t, 5)
	s.setISR(1, 2)
	s.expect("leader 1 isr [1 2] elr [3]")
	if got := (partition{s.partition(), s.Image().Topic("t"), 0}).minISR(s.Image()); got != 3 {
		t.Errorf("min ISR = %d", got)
	}
}

func TestTheLastReplicaStandingYieldsToTheELRAfterAnUncleanRestart(t *testing.T) {
	for _, how := range []func(*applicant){crashed, newDisk, func(a *applicant) { a.cleanEpoch-- }} {
		s := replicated(t, 2)
		s.setISR(1, 2)
		s.setISR(1)
		s.expect("leader 1 isr [1] elr [2]")
		s.restart(1, how)
		s.expect("leader 2 isr [2] candidates [1]")
		s.unfence(1)
		s.setISR(2, 3)
		s.expect("leader 2 isr [2 3]")
	}
}

func TestACleanRestartKeepsThePlaceInTheELRButNotTheEpoch(t *testing.T) {
	s := replicated(t, 1)
	s.setISR(1)
	s.restart(1)
	s.expect("leader -1 elr [1]")
	s.unfence(1)
	s.expect("leader 1 isr [1]")
	if got := s.partition().LeaderEpoch; got != 2 {
		t.Errorf("leader epoch = %d", got)
	}
}

func TestCandidatesWaitForAnAbsentELRMember(t *testing.T) {
	s := replicated(t, 2)
	s.setISR(1, 2)
	s.fence(2)
	s.restart(1, crashed)
	s.unfence(1)
	s.report(map[int32]kafka.EpochEnd{1: {Epoch: 0, End: 5}})
	s.expect("leader -1 elr [2] candidates [1]")
}

func TestWhenAllAreUncleanTheGreatestLogWins(t *testing.T) {
	for minISR := 1; minISR <= 3; minISR++ {
		s := replicated(t, minISR)
		s.fence(3) // The best log is the last to return.
		ends := map[int32]kafka.EpochEnd{1: {Epoch: 0, End: 90}, 2: {Epoch: 1, End: 10}}
		for id := int32(1); id <= 3; id++ {
			s.restart(id, crashed)
			s.unfence(id)
		}
		s.report(ends)
		s.expect("leader -1 candidates [1 2 3]")
		ends[3] = kafka.EpochEnd{Epoch: 1, End: 11}
		s.report(ends)
		s.expect("leader 3 isr [3] candidates [1 2]")
		if h := s.partition().History; !strings.Contains(h[len(h)-1].Cause, "may be lost") {
			t.Errorf("the cause is %q", h[len(h)-1].Cause)
		}
	}
}

func TestEveryLogIsComparedIfTheOnlyCandidateWasWiped(t *testing.T) {
	for _, history := range [][]func(*applicant){{newDisk}, {crashed, newDisk}, {newDisk, newDisk}} {
		s := replicated(t, 1)
		s.setISR(1)
		for _, how := range history {
			s.restart(1, how)
		}
		s.unfence(1)
		s.expect("leader -1 candidates [1 2 3]")
		s.report(map[int32]kafka.EpochEnd{1: {Epoch: kafka.NoEpoch}, 2: {End: 4}, 3: {End: 5}})
		s.expect("leader 3 isr [3] candidates [1 2]")
	}
}

func TestAWipedCandidateAddsNoOthersWhileOneKeptItsLog(t *testing.T) {
	s := replicated(t, 2)
	s.setISR(1, 2)
	s.restart(1, crashed)
	s.restart(2, newDisk)
	s.expect("leader -1 candidates [1 2]")
}

func TestASingleReplicaSimplyResumes(t *testing.T) {
	s := newStory(t, 1)
	s.mustCreate(sized("t", 1, 1))
	for _, how := range []func(*applicant){crashed, newDisk} {
		s.restart(1, how)
		s.unfence(1)
		s.expect("leader 1 isr [1]")
	}
}

func TestAnUncleanElectionEndsTheWaitForCandidates(t *testing.T) {
	s := replicated(t, 2)
	for id := int32(1); id <= 3; id++ {
		s.restart(id, crashed)
	}
	s.unfence(2)
	s.expect("leader -1 candidates [1 2 3]")
	s.settings.TopicDefaults = map[string]string{"unclean.leader.election.enable": "true"}
	s.decide(func(d *draft) { d.enforce(nil) })
	s.expect("leader 2 isr [2]")
}

func TestANewDefaultMinISRClearsTheELRAndBumpsTheEpoch(t *testing.T) {
	s := newStory(t, 3)
	s.restart(4, func(a *applicant) { a.broker.DefaultMinISR = 3 })
	s.mustCreate(assigned("t", []int32{1, 2, 3}))
	s.setISR(1, 2)
	s.expect("leader 1 isr [1 2] elr [3]")
	stale := s.proposal(1)
	s.restart(4)
	s.expect("leader 1 isr [1 2] candidates [3]")
	wantError(t, s.alter(stale), kerr.InvalidUpdateVersion)
}

func TestARepeatOfACommittedISRChangeIsNotCalledIneligible(t *testing.T) {
	s := replicated(t, 2)
	s.setISR(1, 2)
	expansion := s.proposal(1, 2, 3)
	wantError(t, s.alter(expansion), nil)
	s.fence(3)
	wantError(t, s.alter(expansion), kerr.InvalidUpdateVersion)
}

func TestStaleFencedAndStoppingBrokersCannotJoinTheISR(t *testing.T) {
	for _, befall := range []func(*story){
		func(s *story) { s.restart(3, newDisk); s.unfence(3) },
		func(s *story) { s.fence(3) },
		func(s *story) { s.decide(func(d *draft) { _ = d.stopBroker(3, s.Image().Broker(3).Epoch) }) },
	} {
		s := replicated(t, 2)
		s.setISR(1, 2)
		held := s.proposal(1, 2, 3)
		befall(s)
		wantError(t, s.alter(held), kerr.IneligibleReplica)
		s.unfence(3)
		wantError(t, s.alter(held), kerr.InvalidUpdateVersion) // The refusal is final.
		s.expect("leader 1 isr [1 2]")
	}
}

func TestAlterPartitionChecksEverything(t *testing.T) {
	type (
		request = kmsg.AlterPartitionRequest
		change  = kmsg.AlterPartitionRequestTopicPartition
	)
	s := replicated(t, 1)
	s.fence(1)
	for name, c := range map[string]struct {
		spoil func(*request, *change)
		want  error
	}{
		"old broker epoch":    {func(r *request, _ *change) { r.BrokerEpoch-- }, kerr.StaleBrokerEpoch},
		"unknown topic":       {func(r *request, _ *change) { r.Topics[0].TopicID[0]++ }, kerr.UnknownTopicID},
		"unknown partition":   {func(_ *request, c *change) { c.Partition = -1 }, kerr.UnknownTopicOrPartition},
		"old leader epoch":    {func(_ *request, c *change) { c.LeaderEpoch-- }, kerr.FencedLeaderEpoch},
		"future leader epoch": {func(_ *request, c *change) { c.LeaderEpoch++ }, kerr.NotController},
		"future version":      {func(_ *request, c *change) { c.PartitionEpoch++ }, kerr.NotController},
		"not the leader":      {func(r *request, _ *change) { r.BrokerID, r.BrokerEpoch = 3, s.Image().Broker(3).Epoch }, kerr.InvalidRequest},
		"without the leader":  {func(_ *request, c *change) { c.NewEpochISR = c.NewEpochISR[1:] }, kerr.InvalidRequest},
		"a stranger":          {func(_ *request, c *change) { c.NewEpochISR[1].BrokerID = 9 }, kerr.InvalidRequest},
		"a member twice":      {func(_ *request, c *change) { c.NewEpochISR[1] = c.NewEpochISR[0] }, kerr.InvalidRequest},
		"recovering":          {func(_ *request, c *change) { c.LeaderRecoveryState = 1 }, kerr.InvalidRequest},
	} {
		t.Run(name, func(t *testing.T) {
			before, req := s.Image(), s.proposal(2, 3)
			c.spoil(req, &req.Topics[0].Partitions[0])
			wantError(t, s.alter(req), c.want)
			if s.Image() != before {
				t.Error("the image changed")
			}
		})
	}
	unheard := s.proposal(2, 3)
	unheard.Topics[0].Partitions[0].NewEpochISR[1].BrokerEpoch = kafka.NoBrokerEpoch
	wantError(t, s.alter(unheard), nil)
}

func TestRegistrationTellsATwinFromACrashedPredecessor(t *testing.T) {
	is := func(v vitality) func(*applicant) { return func(a *applicant) { a.predecessor = v } }
	for name, c := range map[string]struct {
		edits []func(*applicant)
		want  error
	}{
		"alive":               {[]func(*applicant){is(alive)}, kerr.DuplicateBrokerRegistration},
		"dead":                {[]func(*applicant){is(dead), newDisk}, nil},
		"silent, same disks":  {[]func(*applicant){is(silent)}, nil},
		"silent, other disks": {[]func(*applicant){is(silent), newDisk}, kerr.BrokerNotAvailable},
		"another was probed":  {[]func(*applicant){func(a *applicant) { a.predecessorEpoch-- }}, kerr.BrokerNotAvailable},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, 1)
			_, err := s.register(s.applicant(1, c.edits...))
			wantError(t, err, c.want)
		})
	}
}

func TestARetriedRegistrationChangesNothing(t *testing.T) {
	s := replicated(t, 2)
	a := s.applicant(1)
	first, _ := s.register(a)
	before := s.Image()
	if again, err := s.register(a); err != nil || again != first || s.Image() != before {
		t.Errorf("epoch %d became %d, with error %v", first, again, err)
	}
}

// The model tracks which replicas hold every committed record.
func TestISRAndELRMembersAreCompleteUnderRandomEvents(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		minISR := rapid.IntRange(1, 3).Draw(t, "minISR")
		s := replicated(t, minISR)
		s.join(4, 5)
		broker := rapid.Int32Range(1, 5)
		needed := func(p *metadata.Partition) int { return min(minISR, len(p.Replicas)) }
		complete, last := []int32{1, 2, 3}, s.partition()
		t.Repeat(map[string]func(*rapid.T){
			"fence":   func(t *rapid.T) { s.fence(broker.Draw(t, "id")) },
			"unfence": func(t *rapid.T) { s.unfence(broker.Draw(t, "id")) },
			"restart": func(t *rapid.T) { s.restart(broker.Draw(t, "id")) },
			"lose power": func(t *rapid.T) {
				id := broker.Draw(t, "id")
				s.restart(id, crashed)
				complete = without(complete, []int32{id})
			},
			"write": func(*rapid.T) {
				if s.leadersServe(); len(last.ISR) >= needed(last) {
					complete = last.ISR
				}
			},
			"alter": func(t *rapid.T) {
				followers := rapid.SliceOfDistinct(rapid.SampledFrom(last.Replicas), rapid.ID).Draw(t, "followers")
				if leader := []int32{last.Leader}; last.Leader != kafka.NoNode && s.alter(s.proposal(append(without(followers, leader), leader...)...)) == nil {
					complete = append(without(complete, followers), followers...)
				}
			},
			"compare logs": func(*rapid.T) {
				s.report(map[int32]kafka.EpochEnd{1: {End: 1}, 2: {End: 3}, 3: {End: 2}, 4: {End: 4}, 5: {}})
			},
			"reassign": func(t *rapid.T) {
				wantError(t, s.reassign(rapid.SliceOfNDistinct(broker, 1, 4, rapid.ID).Draw(t, "target")...), nil)
			},
			"cancel":          func(*rapid.T) { _ = s.cancel() },
			"finish":          func(*rapid.T) { s.decide((*draft).finishReassignments) },
			"elect preferred": func(*rapid.T) { _ = s.elect(preferredElection) },
			"elect uncleanly": func(*rapid.T) {
				if s.elect(uncleanElection) == nil {
					last = s.partition()
					complete = []int32{last.Leader}
				}
			},
			"": func(t *rapid.T) {
				p, im := s.partition(), s.Image()
				if p.Leader != last.Leader && strings.Contains(p.History[len(p.History)-1].Cause, "may be lost") {
					if isComplete := func(id int32) bool { return slices.Contains(complete, id) }; slices.ContainsFunc(slices.Concat(last.ISR, last.ELR), isComplete) {
						t.Fatalf("a complete replica was passed over: %+v, then %+v", last, p)
					}
					complete = []int32{p.Leader}
				}
				active := func(id int32) bool { return im.Broker(id).Active() }
				members, removed := slices.Concat(p.ISR, p.ELR, p.Candidates), without(last.Replicas, p.Replicas)
				complete = without(complete, removed)
				lostHolder := len(common(removed, partition{Partition: last}.holders())) > 0
				for rule, holds := range map[string]bool{
					"ISR and ELR are complete":            len(without(slices.Concat(p.ISR, p.ELR), complete)) == 0,
					"the sets are disjoint":               !hasDuplicates(members),
					"somebody can lead again":             len(members) > 0,
					"the ISR is active":                   len(slices.DeleteFunc(slices.Clone(p.ISR), active)) == 0,
					"an ISR has its leader":               slices.Contains(p.ISR, p.Leader) || len(p.ISR) == 0 && p.Leader == kafka.NoNode,
					"min ISR clears the ELR":              len(p.ISR) < needed(p) || len(p.ELR) == 0,
					"an active ELR member is elected":     p.Leader != kafka.NoNode || !slices.ContainsFunc(p.ELR, active),
					"a leader epoch has one leader":       (p.Leader != last.Leader || len(removed) > 0) == (p.LeaderEpoch > last.LeaderEpoch),
					"only replicas are members":           len(without(members, p.Replicas)) == 0 && !hasDuplicates(p.Replicas),
					"both ends of a move are replicas":    len(without(slices.Concat(p.Original, p.Target), p.Replicas)) == 0,
					"records go only if min ISR stays":    !lostHolder || len(p.ISR) >= needed(p),
					"new replicas have a new epoch":       slices.Equal(p.Replicas, last.Replicas) || p.PartitionEpoch > last.PartitionEpoch,
					"a new ISR has a new partition epoch": slices.Equal(p.ISR, last.ISR) || p.PartitionEpoch > last.PartitionEpoch,
				} {
					if !holds {
						t.Fatalf("not so: %s: %+v, then %+v; complete: %v", rule, last, p, complete)
					}
				}
				last = p
			},
		})
	})
}

func BenchmarkFencingABrokerWithManyPartitions(b *testing.B) {
	s := newStory(b, 3)
	s.mustCreate(configured(sized("t", maxPartitionsPerRequest, 3), "min.insync.replicas", "2"))
	whole := s.Image()
	for b.Loop() {
		s.Store.Images().Store(whole)
		s.fence(1)
	}
}
