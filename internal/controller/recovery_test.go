package controller

import (
	"testing"

	"highwater/internal/kafka"
)

func TestEveryLogIsAwaitedIfTheOnlyCandidateIsAnOldCopy(t *testing.T) {
	onStore := func(id, resumedAt uint64) func(*applicant) {
		return func(a *applicant) { a.broker.RaftID, a.resumedAt, a.cleanEpoch = id, resumedAt, kafka.NoBrokerEpoch }
	}
	const awaited, resumed = "leader -1 candidates [1 2 3]", "leader 1 isr [1]"
	for name, c := range map[string]struct {
		how  func(*applicant)
		want string
	}{
		"an earlier clean stop":          {func(a *applicant) { a.cleanEpoch-- }, awaited},
		"a store from before it ran":     {onStore(7, 1), awaited},
		"another store":                  {onStore(8, 999), awaited},
		"a crash":                        {onStore(7, 999), resumed},
		"another store, but a sure stop": {func(a *applicant) { a.broker.RaftID = 8 }, resumed},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, 3)
			s.restart(1, onStore(7, 0))
			s.unfence(1)
			s.mustCreate(assigned("t", []int32{1, 2, 3}))
			s.fence(2)
			s.fence(3)
			s.leadersServe()
			s.restart(1, c.how)
			s.unfence(1)
			s.expect(c.want)
		})
	}
}

func TestAnOldCopyIsJudgedByTheLastRunThatServed(t *testing.T) {
	for behind, want := range []string{"leader 1 isr [1]", "leader -1 candidates [1 2 3]"} {
		s := newStory(t, 3)
		s.mustCreate(assigned("t", []int32{1, 2, 3}))
		s.fence(2)
		s.fence(3)
		s.leadersServe()
		var served int64
		s.restart(1, func(a *applicant) { served = a.cleanEpoch })
		s.restart(1, func(a *applicant) { a.cleanEpoch = served - int64(behind) })
		s.unfence(1)
		s.expect(want)
	}
}

func TestALiveReplicaThatExtendsTheOnlyCandidatesLogLeads(t *testing.T) {
	for want, ends := range map[string]map[int32]kafka.EpochEnd{
		"leader -1 candidates [1]":        {1: {Epoch: 3, End: 5}},
		"leader 1 isr [1]":                {1: {Epoch: 3, End: 5}, 2: {Epoch: 4, End: 9}, 3: {Epoch: 3, End: 5}},
		"leader 2 isr [2] candidates [1]": {1: {Epoch: 3, End: 5}, 2: {Epoch: 3, End: 6}, 3: {Epoch: 2, End: 9}},
		"leader 3 isr [3] candidates [1]": {1: {Epoch: kafka.NoEpoch}, 2: {Epoch: kafka.NoEpoch}, 3: {Epoch: 2, End: 9}},
	} {
		s := replicated(t, 1)
		s.setISR(1)
		s.restart(1, crashed)
		s.unfence(1)
		s.report(ends)
		s.expect(want)
	}
}
