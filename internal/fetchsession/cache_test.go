package fetchsession

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

const maxCachedPartitions = 500_000

func key(index int32) Key { return Key{Topic: Topic{Name: "t"}, Partition: index} }

func wanting(indexes ...int32) (partitions []Partition) {
	for _, index := range indexes {
		partitions = append(partitions, Partition{Key: key(index)})
	}
	return partitions
}

// fetcher follows the protocol, as a client does.
type fetcher struct {
	t     *testing.T
	cache *Cache
	next  Request
}

func open(t *testing.T, cache *Cache, follower bool, indexes ...int32) *fetcher {
	f := &fetcher{t: t, cache: cache, next: Request{Follower: follower, Partitions: wanting(indexes...)}}
	if _, told := f.fetch(nil); !slices.Equal(told, indexes) {
		t.Fatalf("a full fetch of %v told of %v", indexes, told)
	}
	return f
}

// fetch returns the partitions that were read, and those that the reply holds.
func (f *fetcher) fetch(results map[int32]Outcome) (read, told []int32) {
	f.t.Helper()
	round, err := f.cache.Begin(f.next)
	if err != nil {
		f.t.Fatal(err)
	}
	var outcomes []Outcome
	for _, p := range round.Partitions {
		read, outcomes = append(read, p.Partition), append(outcomes, results[p.Partition])
	}
	if err := f.cache.Finish(round, outcomes); err != nil {
		f.t.Fatal(err)
	}
	for i, outcome := range outcomes {
		if !outcome.Omit {
			told = append(told, read[i])
		}
	}
	f.next = Request{SessionID: round.SessionID, Epoch: f.next.Epoch + 1, Follower: f.next.Follower}
	return read, told
}

func (f *fetcher) cached() bool { return f.cache.sessions[f.next.SessionID] != nil }

func expect(t *testing.T, what string, got []int32, want ...int32) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAnIncrementalReplyHoldsExactlyThePartitionsWithNews(t *testing.T) {
	for name, news := range map[string]struct {
		Outcome
		repeats bool
	}{
		"high watermark": {Outcome: Outcome{Marks: Marks{HighWatermark: 1}}},
		"last stable":    {Outcome: Outcome{Marks: Marks{LastStable: 1}}},
		"log start":      {Outcome: Outcome{Marks: Marks{LogStart: 1}}},
		"records":        {Outcome{HasRecords: true}, true},
		"error":          {Outcome{Failed: true}, true},
		"divergence":     {Outcome{Redirects: true}, true},
	} {
		f := open(t, NewCache(1, maxCachedPartitions), false, 0, 1, 2)
		_, told := f.fetch(nil)
		expect(t, "no news", told)
		_, told = f.fetch(map[int32]Outcome{1: news.Outcome})
		expect(t, name, told, 1)
		if _, told = f.fetch(map[int32]Outcome{1: news.Outcome}); (len(told) > 0) != news.repeats {
			t.Errorf("%s again: told of %v", name, told)
		}
	}
}

func TestTheEndOfAnErrorIsNews(t *testing.T) {
	f := open(t, NewCache(1, maxCachedPartitions), false, 0, 1)
	f.fetch(map[int32]Outcome{1: {Failed: true}})
	_, told := f.fetch(nil)
	expect(t, "after the error", told, 1)
}

func TestARequestAddsMovesAndForgetsPartitions(t *testing.T) {
	f := open(t, NewCache(1, maxCachedPartitions), false, 0, 1, 2)
	f.next.Partitions, f.next.Forgotten = []Partition{{Key: key(2), Offset: 9}, {Key: key(3)}}, []Key{key(0), key(7)}
	read, told := f.fetch(nil)
	expect(t, "read", read, 1, 2, 3)
	expect(t, "told", told, 3)
	if round, _ := f.cache.Begin(f.next); round.Partitions[1].Offset != 9 {
		t.Errorf("the session reads %+v", round.Partitions)
	}
}

func TestPartitionsThatGaveRecordsGoToTheBack(t *testing.T) {
	f := open(t, NewCache(1, maxCachedPartitions), false, 0, 1, 2, 3)
	f.fetch(map[int32]Outcome{0: {HasRecords: true}, 2: {HasRecords: true}})
	read, _ := f.fetch(map[int32]Outcome{1: {HasRecords: true}})
	expect(t, "second round", read, 1, 3, 0, 2)
	read, _ = f.fetch(nil)
	expect(t, "third round", read, 3, 0, 2, 1)
}

func TestAWrongEpochOrSessionForcesAFullFetch(t *testing.T) {
	f := open(t, NewCache(1, maxCachedPartitions), false, 0)
	id := f.next.SessionID
	for _, c := range []struct {
		request Request
		want    error
	}{
		{Request{SessionID: id, Epoch: 2}, kerr.InvalidFetchSessionEpoch},
		{Request{SessionID: id, Epoch: -2}, kerr.InvalidFetchSessionEpoch},
		{Request{SessionID: id ^ 1, Epoch: 1}, kerr.FetchSessionIDNotFound},
		{Request{SessionID: id, Epoch: 1, Follower: true}, kerr.FetchSessionIDNotFound},
		{Request{SessionID: id, Epoch: 1, ByID: true}, kerr.FetchSessionTopicIDError},
	} {
		if _, err := f.cache.Begin(c.request); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v, want %v", c.request, err, c.want)
		}
	}
	f.next = Request{SessionID: id, Partitions: wanting(0)}
	_, told := f.fetch(nil)
	expect(t, "the full fetch", told, 0)
	if !f.cached() || f.next.SessionID == id {
		t.Error("the new session did not take the old one's place")
	}
}

func TestAnOvertakenRoundChangesNothing(t *testing.T) {
	f := open(t, NewCache(1, maxCachedPartitions), false, 0)
	stale, _ := f.cache.Begin(f.next)
	f.next.Epoch++
	f.next.Partitions = wanting(1)
	f.fetch(nil)
	moved := Outcome{Marks: Marks{HighWatermark: 5}}
	if err := f.cache.Finish(stale, []Outcome{moved}); !errors.Is(err, kerr.InvalidFetchSessionEpoch) {
		t.Errorf("got %v", err)
	}
	_, told := f.fetch(map[int32]Outcome{0: moved})
	expect(t, "told", told, 0)
}

func TestARequestThatEndsASessionOvertakesTheRoundThatWaits(t *testing.T) {
	overlong := Key{Topic: Topic{Name: strings.Repeat("t", maxTopicNameBytes+1)}}
	for name, last := range map[string]Request{
		"it cannot be cached": {Partitions: []Partition{{Key: overlong}}},
		"it forgets all":      {Forgotten: []Key{key(0)}},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, NewCache(1, maxCachedPartitions), false, 0)
			waiting, _ := f.cache.Begin(f.next)
			last.SessionID, last.Epoch = f.next.SessionID, f.next.Epoch+1
			if _, _ = f.cache.Begin(last); f.cached() {
				t.Fatal("the session goes on")
			}
			if err := f.cache.Finish(waiting, []Outcome{{}}); !errors.Is(err, kerr.InvalidFetchSessionEpoch) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTheEpochWrapsToOne(t *testing.T) {
	f := open(t, NewCache(1, maxCachedPartitions), false, 0)
	f.cache.sessions[f.next.SessionID].nextEpoch, f.next.Epoch = math.MaxInt32, math.MaxInt32
	f.fetch(nil)
	f.next.Epoch = 1
	read, _ := f.fetch(nil)
	expect(t, "read", read, 0)
}

func TestASessionEndsWhenClosedEmptiedOrAbused(t *testing.T) {
	for name, change := range map[string]func(*Request){
		"closed":  func(r *Request) { r.Epoch, r.Partitions = FinalEpoch, wanting(0) },
		"emptied": func(r *Request) { r.Forgotten = []Key{key(0)} },
		"abused": func(r *Request) {
			r.Partitions = []Partition{{Key: Key{Topic: Topic{Name: strings.Repeat("x", maxTopicNameBytes+1)}}}}
		},
	} {
		f := open(t, NewCache(1, maxCachedPartitions), false, 0)
		change(&f.next)
		if round, _ := f.cache.Begin(f.next); round.SessionID != 0 || f.cached() || f.cache.partitions != 0 {
			t.Errorf("%s: session %d, with %d partitions cached", name, round.SessionID, f.cache.partitions)
		}
	}
}

func TestASessionCannotOutgrowTheCache(t *testing.T) {
	f := open(t, NewCache(2, maxCachedPartitions), false, 0)
	f.cache.partitions = maxCachedPartitions
	if other := open(t, f.cache, false, 0); other.cached() {
		t.Error("a full cache took another session")
	}
	f.next.Partitions = wanting(1)
	if _, err := f.cache.Begin(f.next); !errors.Is(err, kerr.FetchSessionIDNotFound) || f.cached() {
		t.Errorf("got %v", err)
	}
}

func TestPartitionsAreToldApartByTopicIDAndNeverRepeated(t *testing.T) {
	old, recreated := Key{Topic: Topic{ID: kafka.UUID{1}}}, Key{Topic: Topic{ID: kafka.UUID{2}}}
	cache := NewCache(1, maxCachedPartitions)
	round, _ := cache.Begin(Request{ByID: true, Partitions: []Partition{{Key: old}, {Key: recreated}, {Key: old, Offset: 4}}})
	if want := []Partition{{Key: old, Offset: 4}, {Key: recreated}}; !slices.Equal(round.Partitions, want) {
		t.Errorf("got %+v", round.Partitions)
	}
	round, _ = cache.Begin(Request{SessionID: round.SessionID, Epoch: 1, ByID: true, Forgotten: []Key{old}})
	if !slices.Equal(round.Partitions, []Partition{{Key: recreated}}) {
		t.Errorf("got %+v", round.Partitions)
	}
}

func TestEviction(t *testing.T) {
	const later = evictionAge + time.Second
	for name, c := range map[string]struct {
		oldFollower, newFollower bool
		age                      time.Duration
		inUse, larger, evicts    bool
	}{
		"a young session stays":                     {inUse: true, larger: true},
		"an old one in use stays for an equal":      {age: later, inUse: true},
		"an old one in use yields to a larger":      {age: later, inUse: true, larger: true, evicts: true},
		"a consumer yields to a follower":           {newFollower: true, inUse: true, evicts: true},
		"a follower in use never yields to clients": {oldFollower: true, age: later, inUse: true, larger: true},
		"an unused follower does":                   {oldFollower: true, age: later, evicts: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			old := open(t, NewCache(1, maxCachedPartitions), c.oldFollower, 0)
			time.Sleep(c.age)
			if c.inUse {
				old.fetch(nil)
			}
			indexes := []int32{0}
			if c.larger {
				indexes = append(indexes, 1)
			}
			if rival := open(t, old.cache, c.newFollower, indexes...); rival.cached() != c.evicts || old.cached() == c.evicts {
				t.Errorf("%s: old cached %t, new cached %t", name, old.cached(), rival.cached())
			}
		})
	}
}

func TestMarksThatAFetcherMayHaveIgnoredAreToldAgain(t *testing.T) {
	f := open(t, NewCache(1, maxCachedPartitions), true, 0, 1)
	f.fetch(map[int32]Outcome{1: {Redirects: true}})
	_, told := f.fetch(nil)
	expect(t, "after a divergence", told, 1)

	f.next.Partitions = []Partition{{Key: key(0), CurrentEpoch: 1}, {Key: key(1), Offset: 1}}
	_, told = f.fetch(nil)
	expect(t, "under a new leader epoch", told, 0)
}
