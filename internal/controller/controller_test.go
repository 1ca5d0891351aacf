package controller

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/metadata/metadatatest"
	"highwater/internal/quorum"
)

func wantTook(t *testing.T, began time.Time, least, most time.Duration) {
	t.Helper()
	if took := time.Since(began); took < least || took > most {
		t.Fatalf("took %v of simulated time, want %v to %v", took, least, most)
	}
}

func TestALoneBrokerStartsLeadsAndStopsWithoutWaitingForAnyTimer(t *testing.T) {
	withRig(t, 0, func(t *testing.T, r *rig) {
		began, b := time.Now(), r.startBroker(1)
		wantError(t, b.AwaitServing(t.Context()), nil)
		wantError(t, r.create(sized("t", 1, 1)), nil)
		r.wantTold(1, "term 1 type 0: t-0 led by 1")
		wantError(t, b.HandOver(t.Context()), nil)
		r.wantTold(1, "term 1 type 0: t-0 led by -1")
		b.kill()
		r.startBroker(1, func(next *testBroker) { next.registration.CleanEpoch = b.Epoch() })
		r.expect("leader 1 isr [1]")
		wantTook(t, began, 0, 0)
	})
}

func TestAFreshClusterServesOnceFormedAndWaitsForItsLastBroker(t *testing.T) {
	withRig(t, 0, func(t *testing.T, r *rig) {
		r.change(func(s *quorum.Status) { s.Formed = false })
		r.startBroker(1)
		r.startBroker(2)
		r.wantActive()
		r.change(func(s *quorum.Status) {
			s.Formed, s.Members = true, []quorum.Member{{NodeID: 1}, {NodeID: 2}, {NodeID: 3}}
		})
		r.wantActive(1, 2)
		created := make(chan error)
		go func() { created <- r.create(sized("t", 1, 3)) }()
		time.Sleep(time.Second)
		r.startBroker(3)
		wantError(t, <-created, nil)
		r.expect("leader 1 isr [1 2 3]")

		began := time.Now()
		wantError(t, r.create(sized("u", 1, 4)), kerr.InvalidReplicationFactor)
		wantTook(t, began, 0, 0)
	})
}

func TestTopicChangesWaitEvenForBrokersWithoutAReplica(t *testing.T) {
	withRig(t, 2, func(t *testing.T, r *rig) {
		began := time.Now()
		time.AfterFunc(time.Second, r.holdOrders("node2").Release)
		wantError(t, r.create(assigned("t", []int32{1})), nil)
		wantTook(t, began, time.Second, time.Second)
		r.wantTold(2)

		defer r.holdOrders("node2").Release()
		resp := r.DeleteTopics(t.Context(), &kmsg.DeleteTopicsRequest{TopicNames: []string{"t"}, TimeoutMillis: 100})
		wantError(t, kerr.ErrorForCode(resp.Topics[0].ErrorCode), kerr.RequestTimedOut)
	})
}

func TestValidateOnlyDescribesTheTopicAndCreatesNothing(t *testing.T) {
	withRig(t, 1, func(t *testing.T, r *rig) {
		before := r.image()
		topic := configured(sized("t", -1, -1), "segment.ms", "9")
		got := r.CreateTopics(t.Context(), &kmsg.CreateTopicsRequest{ValidateOnly: true, Topics: []kmsg.CreateTopicsRequestTopic{topic}}).Topics[0]
		if got.ErrorCode != 0 || got.NumPartitions != 1 || got.ReplicationFactor != 1 || len(got.Configs) < 2 || r.image() != before {
			t.Fatalf("reply = %+v", got)
		}
		for _, c := range got.Configs {
			if own := c.Name == "segment.ms"; own != (c.Source == int8(kmsg.ConfigSourceDynamicTopicConfig) && *c.Value == "9") || c.Source == 0 {
				t.Errorf("%s = %s, from source %d", c.Name, *c.Value, c.Source)
			}
		}
	})
}

func TestADeadBrokerDelaysNoOther(t *testing.T) {
	withRig(t, 4, func(t *testing.T, r *rig) {
		began := time.Now()
		r.brokers[1].kill()
		wantError(t, r.create(assigned("t", []int32{1, 2})), nil)
		wantTook(t, began, 0, 10*time.Millisecond)
		if told := r.brokers[2].told(); !slices.Contains(told, "term 1 type 0: t-0 led by 2") {
			t.Fatalf("the heir was told only %q", told)
		}

		r.network.Isolate("node3")
		created := make(chan error)
		go func() { created <- r.create(assigned("u", []int32{4, 3})) }()
		synctest.Wait()
		r.wantTold(4, "term 1 type 0: u-0 led by 4")
		wantError(t, <-created, nil)
		wantTook(t, began, sessionTimeout, sessionTimeout+sessionTimeout/checksPerSession)
	})
}

func TestABrokerThatHeartbeatsButTakesNoOrdersLosesItsLeaderships(t *testing.T) {
	withRig(t, 3, func(_ *testing.T, r *rig) {
		hold := r.holdOrders("node1")
		r.createT()
		time.Sleep(5 * sessionTimeout)
		r.wantActive(2, 3)
		r.expect("leader 2 isr [2 3]")
		hold.Release()
		time.Sleep(time.Second)
		r.wantActive(1, 2, 3)
	})
}

func TestAPartitionThatFailedIsOrderedAgain(t *testing.T) {
	withRig(t, 3, func(_ *testing.T, r *rig) {
		r.brokers[2].failing.Store(true)
		r.createT()
		time.Sleep(sessionTimeout / 2)
		r.brokers[2].failing.Store(false)
		time.Sleep(time.Second)
		r.wantActive(1, 2, 3)
		r.wantTold(2, "term 1 type 0: t-0 led by 1")
	})
}

func TestANewControllerSendsWhatTheOldOneOnlyCommitted(t *testing.T) {
	withRig(t, 1, func(t *testing.T, r *rig) {
		r.interfere.Store(new(func(data []byte) (uint64, error) {
			r.change(func(s *quorum.Status) { s.Active, s.Leader = false, -1 })
			synctest.Wait()
			_, _ = r.commit(data)
			return 0, quorum.ErrOutcomeUnknown
		}))
		wantError(t, r.create(sized("t", 1, 1)), kerr.RequestTimedOut)
		wantError(t, r.create(sized("u", 1, 1)), kerr.NotController)
		r.wantTold(1)
		r.change(func(s *quorum.Status) { s.Active, s.Term = true, 2 })
		synctest.Wait()
		r.wantTold(1, "term 2 type 1: t-0 led by 1")
	})
}

func TestADecisionOnAnOutdatedImageIsMadeAgain(t *testing.T) {
	withRig(t, 1, func(t *testing.T, r *rig) {
		allocate := func() *kmsg.AllocateProducerIDsResponse {
			return r.AllocateProducerIDs(t.Context(), &kmsg.AllocateProducerIDsRequest{BrokerID: 1, BrokerEpoch: r.brokers[1].Epoch()})
		}
		r.interfere.Store(new(func(data []byte) (uint64, error) {
			(&metadatatest.Cluster{Store: r.ledger.store}).Apply(metadata.Record{ReserveProducerIDs: new(int64(5000))})
			return r.commit(data)
		}))
		if first, second := allocate(), allocate(); first.ProducerIDStart != 5000 || second.ProducerIDStart != 5000+int64(first.ProducerIDLen) {
			t.Errorf("blocks: %+v, %+v", first, second)
		}
	})
}

func TestNothingIsRefusedWhileAProposalMayStillCommit(t *testing.T) {
	withRig(t, 1, func(t *testing.T, r *rig) {
		r.interfere.Store(new(func(doubtful []byte) (uint64, error) {
			r.interfere.Store(new(func(next []byte) (uint64, error) {
				_, _ = r.commit(doubtful)
				return r.commit(next)
			}))
			return 0, quorum.ErrOutcomeUnknown
		}))
		wantError(t, r.create(sized("t", 1, 1)), kerr.RequestTimedOut)
		r.wantTold(1)
		resp := r.DeleteTopics(t.Context(), &kmsg.DeleteTopicsRequest{TopicNames: []string{"t"}})
		wantError(t, kerr.ErrorForCode(resp.Topics[0].ErrorCode), nil)
	})
}

func TestHandOverEndsOnceTheHeirHasAcknowledged(t *testing.T) {
	withRig(t, 3, func(t *testing.T, r *rig) {
		r.createT()
		began := time.Now()
		time.AfterFunc(2*time.Second, r.holdOrders("node2").Release)
		wantError(t, r.brokers[1].HandOver(t.Context()), nil)
		wantTook(t, began, 2*time.Second, 2100*time.Millisecond)
		r.wantTold(2, "term 1 type 0: t-0 led by 2")
		time.Sleep(sessionTimeout)
		r.wantActive(2, 3)
		r.expect("leader 2 isr [2 3]")
	})
}

func TestAfterAPowerCutTheLongestLogLeadsThoughItReturnsLast(t *testing.T) {
	withRig(t, 3, func(t *testing.T, r *rig) {
		r.createT()
		for _, b := range r.brokers {
			b.kill()
		}
		for id := int32(1); id <= 3; id++ {
			r.startBroker(id, func(b *testBroker) { b.lastBatch.End = kafka.Offset(10 * id) })
			time.Sleep(2 * sessionTimeout)
			if id == 2 {
				r.expect("leader -1 elr [3] candidates [1 2]")
				wantGauges(t, r, 1, 1)
			}
		}
		r.expect("leader 3 isr [3] candidates [1 2]")
		wantGauges(t, r, 1, 0)
		r.change(func(s *quorum.Status) { s.Active = false })
		synctest.Wait()
		wantGauges(t, r, 0, 0)
	})
}

func wantGauges(t *testing.T, r *rig, active, offline float64) {
	t.Helper()
	families, err := r.registry.Gather()
	wantError(t, err, nil)
	got := make(map[string]float64)
	for _, family := range families {
		got[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue()
	}
	if got["kafka_controller_kafkacontroller_activecontrollercount"] != active || got["kafka_controller_kafkacontroller_offlinepartitionscount"] != offline {
		t.Fatalf("gauges = %v", got)
	}
}

func TestABrokerCutOffPastItsSessionRecoversUnaided(t *testing.T) {
	withRig(t, 3, func(_ *testing.T, r *rig) {
		r.createT()
		r.network.Isolate("node1")
		time.Sleep(sessionTimeout - time.Millisecond)
		r.wantActive(1, 2, 3)
		time.Sleep(sessionTimeout)
		r.expect("leader 2 isr [2 3]")
		r.network.HealAll()
		time.Sleep(time.Second)
		r.wantActive(1, 2, 3)
	})
}

func TestATwinAndAStrangerAreRefusedButACrashedBrokerReturnsAtOnce(t *testing.T) {
	withRig(t, 1, func(t *testing.T, r *rig) {
		began, first := time.Now(), r.brokers[1]
		epoch := first.Epoch()
		wantError(t, <-r.startBroker(1, func(b *testBroker) { b.hostName = "twin" }).Failed(), kerr.DuplicateBrokerRegistration)
		wantError(t, <-r.startBroker(2, func(b *testBroker) { b.registration.ClusterID = "theirs" }).Failed(), kerr.InconsistentClusterID)
		if first.Epoch() != epoch {
			t.Fatal("the twin displaced the running broker")
		}
		first.kill()
		wiped := r.startBroker(1, func(b *testBroker) { b.registration.Directories = []kafka.UUID{kafka.NewUUID()} })
		wantError(t, wiped.AwaitServing(t.Context()), nil)
		wantTook(t, began, 0, 10*time.Millisecond)
	})
}

func TestABrokerReplacedWhileCutOffStopsWhenItReturns(t *testing.T) {
	withRig(t, 1, func(t *testing.T, r *rig) {
		began, first := time.Now(), r.brokers[1]
		r.network.Isolate("node1")
		second := r.startBroker(1, func(b *testBroker) { b.hostName, b.registration.Directories = "other", []kafka.UUID{kafka.NewUUID()} })
		wantError(t, second.AwaitServing(t.Context()), nil)
		wantTook(t, began, sessionTimeout, 2*sessionTimeout)
		r.network.HealAll()
		wantError(t, <-first.Failed(), kerr.DuplicateBrokerRegistration)
	})
}

func TestANewControllerFencesTheDeadAtOnceAndGivesTheSilentAFullSession(t *testing.T) {
	withRig(t, 3, func(_ *testing.T, r *rig) {
		r.brokers[1].kill()
		r.network.Isolate("node2")
		time.Sleep(2 * time.Second)
		r.change(func(s *quorum.Status) { s.Term++ })
		r.wantActive(2, 3)
		time.Sleep(sessionTimeout - time.Millisecond)
		r.wantActive(2, 3)
		time.Sleep(time.Millisecond)
		r.wantActive(3)
	})
}

func TestAControllerThatWasPausedFencesNobodyForItsOwnSilence(t *testing.T) {
	im, roster := newStory(t, 2).Image(), newRoster(sessionTimeout, 0, storyTime)
	roster.heard(im.Broker(1), true, storyTime)
	roster.heard(im.Broker(2), true, storyTime)
	resumed := storyTime.Add(time.Minute)
	for since := time.Duration(0); since <= sessionTimeout; since += sessionTimeout / checksPerSession {
		var want []verdict
		if since == sessionTimeout {
			want = []verdict{{broker: 2, fence: true, reason: "its session expired"}}
		}
		if got := roster.judge(im, true, resumed.Add(since)); !slices.Equal(got, want) {
			t.Fatalf("%v after resuming: %v, want %v", since, got, want)
		}
		roster.heard(im.Broker(1), true, resumed.Add(since))
	}
}
