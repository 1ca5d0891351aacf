package controller

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/test/property"
)

func (s *story) unfit(id int32, unfitness metadata.Unfitness) {
	report := peer.FitnessReport{Topic: s.Image().Topic("t").ID, Unfitness: uint8(unfitness)}
	s.decide(func(d *draft) { d.noteFitness(id, d.image.Broker(id).Epoch, []peer.FitnessReport{report, report}) })
}

func (s *story) review() { s.decide(func(d *draft) { d.enforce(nil) }) }

func TestAnUnfitReplicaYieldsOnlyToAFitterOne(t *testing.T) {
	s := replicated(t, 2)
	s.unfit(1, metadata.Damaged)
	s.leadersServe()
	s.expect("leader 2 isr [2 3]")
	wantError(t, s.alter(s.proposal(1, 2, 3)), kerr.IneligibleReplica)
	s.unfit(2, metadata.Damaged)
	s.expect("leader 3 isr [3] candidates [2]")
	s.unfit(3, metadata.Damaged)
	s.setISR(1, 2, 3)
	s.review()
	s.expect("leader 3 isr [1 2 3]")
	s.unfit(2, 0)
	s.expect("leader 2 isr [2] candidates [1 3]")
}

func TestOnlyAHungLeaderYieldsToTheELR(t *testing.T) {
	s := replicated(t, 3)
	s.setISR(1)
	s.unfit(1, metadata.DiskFull)
	s.expect("leader 1 isr [1] elr [2 3]")
	s.unfit(1, metadata.DiskHung)
	s.expect("leader 2 isr [2] elr [1 3]")
}

func TestTheRulesOfFitnessHoldUnderRandomEvents(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s := replicated(t, rapid.IntRange(1, 3).Draw(t, "minISR"))
		broker, last := rapid.Int32Range(1, 3), s.partition()
		t.Repeat(map[string]func(*rapid.T){
			"fence":      func(t *rapid.T) { s.fence(broker.Draw(t, "id")) },
			"unfence":    func(t *rapid.T) { s.unfence(broker.Draw(t, "id")) },
			"restart":    func(t *rapid.T) { s.restart(broker.Draw(t, "id")) },
			"lose power": func(t *rapid.T) { s.restart(broker.Draw(t, "id"), crashed) },
			"recover":    func(t *rapid.T) { s.unfit(broker.Draw(t, "id"), 0) },
			"suffer": func(t *rapid.T) {
				s.unfit(broker.Draw(t, "id"), metadata.Unfitness(rapid.Uint8Range(1, uint8(metadata.AnyUnfitness)).Draw(t, "unfitness")))
			},
			"join": func(t *rapid.T) {
				if id := []int32{broker.Draw(t, "id")}; last.Leader != kafka.NoNode {
					_ = s.alter(s.proposal(append(without(last.ISR, id), id...)...))
				}
			},
			"review":          func(*rapid.T) { s.review() },
			"compare logs":    func(*rapid.T) { s.report(map[int32]kafka.EpochEnd{1: {End: 1}, 2: {End: 2}, 3: {End: 2}}) },
			"elect preferred": func(*rapid.T) { _ = s.elect(preferredElection) },
			"elect uncleanly": func(*rapid.T) { _ = s.elect(uncleanElection) },
			"": func(t *rapid.T) {
				p := s.partition()
				members := slices.Concat(p.ISR, p.ELR, p.Candidates)
				for rule, holds := range map[string]bool{
					"no damaged replica is in the ELR":    len(common(p.ELR, damaged(p))) == 0,
					"none that rebuilds is in the ISR":    len(common(p.ISR, mayRebuild(p))) == 0,
					"a rebuild may last the whole epoch":  p.LeaderEpoch > last.LeaderEpoch || len(without(mayRebuild(last), mayRebuild(p))) == 0,
					"unfitness leaves a partition led":    p.Leader != kafka.NoNode || last.Leader == kafka.NoNode || !s.Image().Broker(last.Leader).Active(),
					"an ISR has its leader":               slices.Contains(p.ISR, p.Leader) || len(p.ISR) == 0 && p.Leader == kafka.NoNode,
					"the sets are disjoint and not empty": !hasDuplicates(members) && len(members) > 0,
				} {
					if !holds {
						t.Fatalf("not so: %s: %+v, then %+v", rule, last, p)
					}
				}
				last = p
			},
		})
	})
}
