package logstore

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/allowance"
	"highwater/internal/logstore/producer"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
)

// crowdedLog has producers 0 to n-1, in a node that holds at most limit. The
// first has a transaction open.
func crowdedLog(t *testing.T, n int, limit int64) (*fixture, *allowance.Pool) {
	f, pool := newFixture(t, topicconfig.Resolve()), &allowance.Pool{Max: limit, CrowdedAt: limit}
	f.env.ProducerIDs, f.producerCount.Pool = pool, pool
	for id := range int64(n) {
		_, err := f.AppendAsLeader(recordtest.Build(record.Builder{Producer: &record.Producer{ID: id}, Transactional: id == 0}, "v"), 0)
		must(t, err)
	}
	return f, pool
}

func (f *fixture) maintainAfter(d time.Duration) {
	time.Sleep(d)
	must(f.t, f.Maintain(time.Now()))
}

func TestAFullNodeRefusesNewProducersRatherThanForgetOneThatMayRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 2 * keptProducers
		f, pool := crowdedLog(t, limit, limit)
		newcomer := recordtest.Idempotent(limit, 0, 0, "v")

		f.maintainAfter(retryWindow - time.Minute)
		_, err := f.AppendAsLeader(newcomer, 0)
		expectError(t, err, kerr.PolicyViolation)
		offers := []Offer{{Batch: newcomer}, {Batch: recordtest.Idempotent(1, 0, 0, "v")}, {Batch: recordtest.Idempotent(2, 0, 1, "v")}, {Batch: recordtest.Batch("v")}}
		f.AppendTogether(offers, 0)
		expectError(t, offers[0].Err, kerr.PolicyViolation)
		expect(t, "a retry is recognised", offers[1].Appended.Duplicate, true)
		must(t, offers[2].Err)
		must(t, offers[3].Err)

		f.maintainAfter(time.Minute)
		expect(t, "the producers left", pool.Used(), keptProducers)
		expect(t, "which are known", []bool{f.KnowsProducer(0), f.KnowsProducer(1), f.KnowsProducer(2)}, []bool{true, false, true})
		_, err = f.AppendAsLeader(newcomer, 0)
		must(t, err)

		must(t, f.Close())
		expect(t, "the count after Close", pool.Used(), 0)
	})
}

func TestANodeFilledByItsLogsLatestProducersMakesRoomAfterAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pool := crowdedLog(t, 10, 10)
		f.maintainAfter(longSilence - time.Minute)
		expect(t, "the producers at first", pool.Used(), 10)
		f.maintainAfter(time.Minute)
		expect(t, "only the one in a transaction is left", pool.Used() == 1 && f.KnowsProducer(0), true)
	})
}

func TestAClientThatReconnectsCannotFillAPartition(t *testing.T) {
	f, _ := crowdedLog(t, 1, 1<<40)
	offer := func(host string, id int64) error {
		tab, batch := new(allowance.Tab), recordtest.Idempotent(id, 0, 0)
		tab.Identify(host, "User:a", strconv.FormatInt(id, 10))
		err := f.ChargeProducer(batch, tab)
		if err == nil {
			f.producers.Apply(batch, 0)
			f.countProducers()
		}
		return err
	}
	for id := int64(1); offer("churner", id) == nil; id++ {
		if id == maxProducers {
			t.Fatal("the churner filled the partition")
		}
	}
	must(t, offer("another", maxProducers))
}

func TestNoProducerExpiresEarlyWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pool := crowdedLog(t, 2*keptProducers, 10*keptProducers)
		f.maintainAfter(2 * retryWindow)
		expect(t, "the producers", pool.Used(), 2*keptProducers)
	})
}

func TestAfterARestartSilenceIsNotJudgedByTheClientsTimestamps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pool := crowdedLog(t, 2*keptProducers, 2*keptProducers)
		time.Sleep(2 * retryWindow)
		f.shutDown().open()
		f.env.ProducerIDs = pool
		pool.Add(pool.Max)
		f.maintainAfter(tidyInterval)
		expect(t, "the producers at first", len(f.Producers()), 2*keptProducers)
		f.maintainAfter(retryWindow)
		expect(t, "the producers later", len(f.Producers()), keptProducers)
	})
}

func TestALeaderStopsBeforeAnyReplicaMustEvict(t *testing.T) {
	f, _ := crowdedLog(t, 1, 1<<40)
	for id := range int64(maxProducers) {
		f.producers.Apply(recordtest.Idempotent(id+1, 0, 0), 0)
	}
	f.countProducers()
	_, err := f.AppendAsLeader(recordtest.Idempotent(producer.MaxProducers, 0, 0, "v"), 0)
	expectError(t, err, kerr.PolicyViolation)

	f.follow(recordtest.Build(record.Builder{BaseOffset: 1, Producer: &record.Producer{ID: producer.MaxProducers}}, "v"))
	expect(t, "a follower knows both", f.KnowsProducer(1) && f.KnowsProducer(producer.MaxProducers), true)
}
