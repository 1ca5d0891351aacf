package partition

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record/recordtest"
)

type outcome struct {
	Receipt
	err error
}

// appendBehindLock has a writer for each of acks arrive, in that order, while the
// append lock is held. It returns the size of the group that is forming by then.
func appendBehindLock(p *Partition, acks ...Acks) (outcomes []outcome, forming int) {
	outcomes = make([]outcome, len(acks))
	p.gathering.credit = lonelyGroups
	p.appendLock.Lock()
	var writers sync.WaitGroup
	for i := range acks {
		writers.Go(func() {
			outcomes[i].Receipt, outcomes[i].err = p.Append(kafka.NoEpoch, recordtest.Batch(fmt.Sprint(i)), acks[i], nil)
		})
		synctest.Wait()
	}
	forming = len(p.gathering.forming.offers)
	p.appendLock.Unlock()
	writers.Wait()
	return outcomes, forming
}

func TestWritersThatMeetFormGroupsAndEachGetsItsOwnOffset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPartition(t, 0)
		elect(t, 0, 3, p)
		outcomes, forming := appendBehindLock(p, slices.Repeat([]Acks{AcksAll}, maxGroup+5)...)
		if forming != 5 {
			t.Errorf("the second group has %d batches, want 5", forming)
		}
		stored := recordtest.Values(contents(t, p))
		if len(stored) != len(outcomes) {
			t.Fatalf("%d records are stored, want %d", len(stored), len(outcomes))
		}
		for i, o := range outcomes {
			if o.err != nil || o.Epoch != 3 || stored[o.First] != fmt.Sprint(i) || !must(p.Committed(o.Receipt))(t) {
				t.Errorf("writer %d got %+v", i, o)
			}
		}
	})
}

func TestAGroupIsRefusedAsItsMembersWouldBe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPartition(t, 0)
		elect(t, 1, 1, p)
		want := func(outcomes []outcome, errs ...error) {
			t.Helper()
			for i, o := range outcomes {
				if !errors.Is(o.err, errs[i]) {
					t.Errorf("writer %d got %v, want %v", i, o.err, errs[i])
				}
			}
		}
		outcomes, _ := appendBehindLock(p, AcksLeader, AcksLeader)
		want(outcomes, kerr.NotLeaderForPartition, kerr.NotLeaderForPartition)

		cfg := *p.Log().Config()
		cfg.MinISR = 2
		p.Log().SetConfig(&cfg)
		elect(t, 0, 2, p)
		outcomes, _ = appendBehindLock(p, AcksLeader, AcksAll, AcksLeader)
		want(outcomes, nil, kerr.NotEnoughReplicas, nil)
		if end := p.Log().Bounds().End.Offset; end != kafka.Offset(2) {
			t.Errorf("the log ends at %d, want 2", end)
		}
	})
}

func TestALoneWriterSeldomLooksForCompany(t *testing.T) {
	s, batch, founded := gathering{credit: lonelyGroups}, recordtest.Batch("a"), 0
	for range lonelyGroups + 10*probeInterval {
		if g, _ := s.join(batch, AcksAll); g != nil {
			s.close(g)
			founded++
		}
	}
	if founded != lonelyGroups+10 {
		t.Errorf("it founded %d groups, want %d", founded, lonelyGroups+10)
	}
}

func TestRacingProducersAreEachStoredOnceAndInOrder(t *testing.T) {
	const producers, batches = 16, 200
	p := newPartition(t, 0)
	elect(t, 0, 1, p)
	var places [producers][batches]kafka.Offset
	var writers sync.WaitGroup
	for id := range producers {
		writers.Go(func() {
			for i := range 2 * batches { // Each is sent twice.
				receipt, err := p.Append(kafka.NoEpoch, recordtest.Idempotent(int64(id), 0, int32(i/2), fmt.Sprint(id, i/2)), AcksAll, nil)
				if retry := i%2 == 1; err != nil || receipt.Duplicate != retry || retry && receipt.First != places[id][i/2] {
					t.Errorf("write %d of producer %d got %+v, %v", i, id, receipt, err)
					return
				}
				places[id][i/2] = receipt.First
			}
		})
	}
	writers.Wait()
	stored := recordtest.Values(contents(t, p))
	if len(stored) != producers*batches {
		t.Fatalf("%d records are stored, want %d", len(stored), producers*batches)
	}
	for id := range places {
		for i, place := range places[id] {
			if stored[place] != fmt.Sprint(id, i) || i > 0 && place < places[id][i-1] {
				t.Fatalf("batch %d of producer %d was given offset %d, which holds %q", i, id, place, stored[place])
			}
		}
	}
}
