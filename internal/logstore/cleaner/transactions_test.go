package cleaner

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

// transactor is a transactional producer.
type transactor struct {
	record.Producer
	bumps bool // its epoch with each marker, as in version 2 of the protocol
}

func newTransactor(id int64) *transactor { return &transactor{Producer: record.Producer{ID: id}} }

func (p *transactor) builder() record.Builder {
	return record.Builder{Producer: &p.Producer, Transactional: true}
}

// send appends one batch.
func (p *transactor) send(r *replica, records ...string) {
	r.t.Helper()
	r.offer(p.builder(), records...)
	p.Sequence += int32(len(records))
}

func (p *transactor) mark(r *replica, commit bool) {
	r.t.Helper()
	if p.bumps {
		p.Epoch, p.Sequence = p.Epoch+1, 0
	}
	_, err := r.AppendMarker(record.Marker{ProducerID: p.ID, ProducerEpoch: p.Epoch, Commit: commit}, p.bumps, r.epoch)
	must(r.t, err)
}

func (p *transactor) commit(r *replica, records ...string) { p.send(r, records...); p.mark(r, true) }
func (p *transactor) abort(r *replica, records ...string)  { p.send(r, records...); p.mark(r, false) }

// consume reads as a read_committed consumer does, knowing of aborts only what
// each fetch tells it.
func (r *replica) consume(from kafka.Offset, maxBytes int) (seen []stored) {
	r.t.Helper()
	for offset := from; offset < r.Bounds().LastStable.Offset; {
		result, err := r.Read(logstore.ReadRequest{Offset: offset, Isolation: logstore.ToLastStable, MaxBytes: maxBytes, AtLeastOne: true})
		must(r.t, err)
		data := make([]byte, result.Records.Len())
		err = result.Records.ReadInto(data)
		result.Records.Release()
		must(r.t, err)
		if len(data) == 0 {
			// In a copy, a gap can reach up to a transaction that is still open.
			expect(r.t, "a fetch finds nothing in a stable log", result.Bounds.LastStable.Offset == r.end(), false)
			break
		}
		aborting := map[int64]bool{}
		for b, rest, err := record.Next(data); err == nil; b, rest, err = record.Next(rest) {
			result.Aborted = slices.DeleteFunc(result.Aborted, func(a logstore.Aborted) bool {
				begun := a.First <= b.LastOffset()
				aborting[a.ProducerID] = aborting[a.ProducerID] || begun
				return begun
			})
			if marker, ok := b.Marker(); ok && !marker.Commit {
				delete(aborting, marker.ProducerID)
			}
			if !b.IsTransactional() || !aborting[b.ProducerID()] {
				seen = append(seen, r.recordsOf([]record.Batch{b})...)
			}
			offset = b.LastOffset() + 1
		}
	}
	return slices.DeleteFunc(seen, func(s stored) bool { return s.offset < from })
}

// wantCommitted checks that no transaction is open, and what a consumer sees.
func (r *replica) wantCommitted(records string) {
	r.t.Helper()
	r.RaiseHighWatermark(r.Bounds().End)
	expect(r.t, "the last stable offset", r.Bounds().LastStable.Offset, r.end())
	for _, maxBytes := range []int{1, 1 << 20} {
		expect(r.t, "committed records", list(r.consume(0, maxBytes)), records)
	}
}

// markers returns the delete horizon of each marker, by offset.
func (r *replica) markers() horizons {
	found := horizons{}
	for _, b := range r.batches() {
		if _, ok := b.Marker(); ok {
			found[b.BaseOffset()] = b.DeleteHorizon()
		}
	}
	return found
}

type horizons map[kafka.Offset]int64

// compact cleans all that has been written.
func (r *replica) compact() { r.t.Helper(); r.commit(); r.seal(); r.clean() }

// compactAway also lets the horizons pass.
func (r *replica) compactAway() { r.t.Helper(); r.compact(); r.now = r.now.Add(day); r.clean() }

// without returns the replica as a start finds it after a kill, and the loss of
// some files.
func (r *replica) without(names ...string) *replica {
	disk := r.disk.Clone()
	for _, name := range names {
		must(r.t, disk.Remove(filepath.Join(r.Path(), name)))
	}
	return r.on(disk)
}

func (r *replica) copied() *replica {
	other := newReplica(r.t, r.cfg)
	other.now = r.now
	other.follow(r)
	return other
}

func TestAbortedRecordsGoAndDisplaceNothing(t *testing.T) {
	r, p, q := newReplica(t, compacted()), newTransactor(1), newTransactor(2)
	r.write("a=0", "b=0", "c=0")
	p.send(r, "a=1", "b")
	q.send(r, "c=1")
	p.abort(r, "d=0")
	q.mark(r, true)
	r.compact()
	r.want("0:a=0 1:b=0 5:c=1")
	r.wantCommitted("0:a=0 1:b=0 5:c=1")
}

func TestAnAbortBeyondTheCleanedSegmentsCounts(t *testing.T) {
	r, p := newReplica(t, compacted()), newTransactor(1)
	r.write("a=0")
	p.send(r, "a=1")
	r.seal()
	p.mark(r, false)
	r.commit()
	r.clean()
	r.want("0:a=0")
}

func TestAbortsAreFoundAcrossWindows(t *testing.T) {
	all := []logstore.Aborted{{ProducerID: 1, First: 5, Last: 2 * abortWindow}, {ProducerID: 1, First: 3 * abortWindow, Last: 3*abortWindow + 1}}
	a := aborts{between: func(from, to kafka.Offset) ([]logstore.Aborted, error) {
		return slices.DeleteFunc(slices.Clone(all), func(a logstore.Aborted) bool { return a.Last < from || a.First >= to }), nil
	}}
	var aborted []kafka.Offset
	for _, offset := range []kafka.Offset{0, 5, abortWindow, 2*abortWindow + 1, 3 * abortWindow, 3*abortWindow + 2} {
		builder := newTransactor(1).builder()
		builder.BaseOffset = offset
		builder.Append(0, nil, nil)
		covered, err := a.cover(builder.Build())
		if must(t, err); covered {
			aborted = append(aborted, offset)
		}
	}
	expect(t, "aborted", aborted, []kafka.Offset{5, abortWindow, 3 * abortWindow})
}

func TestCleaningStopsAtAnOpenTransaction(t *testing.T) {
	r, p := newReplica(t, compacted()), newTransactor(1)
	r.write("a=0", "a=1", "b=0")
	p.send(r, "a=2")
	r.write("b=1", "b=2", "b=3")
	r.compact()
	r.want("1:a=1 2:b=0 3:a=2 4:b=1 5:b=2 6:b=3")
	p.mark(r, true)
	r.clean() // The marker is not yet replicated.
	expect(t, "cleaned", r.Cleaned(), 3)
	r.compact()
	r.want("3:a=2 6:b=3")
}

func TestAMarkersTimeStartsOnceItsRecordsAreGone(t *testing.T) {
	r, p := newReplica(t, compacted()), newTransactor(1)
	p.commit(r, "a=0", "b=0")
	r.write("a=1")
	r.compactAway()
	expect(t, "while a record is left", r.markers(), horizons{2: record.NoHorizon})

	r.write("b=1")
	r.compact()
	stamped := horizons{2: r.now.Add(day).UnixMilli()}
	expect(t, "once none is", r.markers(), stamped)
	r.restart()
	r.now = r.now.Add(day - time.Millisecond)
	r.compact()
	expect(t, "just before the horizon", r.markers(), stamped)
	r.now = r.now.Add(time.Millisecond)
	r.clean()
	expect(t, "at the horizon", r.markers(), horizons{})
	r.wantCommitted("3:a=1 4:b=1")
}

func TestAnotherReplicasHorizonDoesNotCountWhileRecordsAreLeft(t *testing.T) {
	leader, p := newReplica(t, compacted()), newTransactor(1)
	p.send(leader, "a=0")
	follower := leader.copied()
	p.mark(leader, true)
	leader.compact()
	leader.write("a=1")
	leader.compact()
	follower.follow(leader)
	must(t, follower.TruncateTo(2))
	follower.compactAway()
	expect(t, "markers", follower.markers(), horizons{1: record.NoHorizon})
}

func TestMarkersStayUntilEveryReplicaHasThem(t *testing.T) {
	leader, p, q := newReplica(t, compacted()), newTransactor(1), newTransactor(2)
	p.send(leader, "a=0")
	q.send(leader, "b=0")
	lagging := leader.copied()
	p.mark(leader, false)
	q.mark(leader, true)
	p.commit(leader, "c=0")
	q.abort(leader, "d=0")
	leader.write("b=1")
	leader.compact()
	leader.SetFullyReplicated(lagging.end())
	leader.now = dawn.Add(30 * day)
	leader.clean()

	lagging.follow(leader)
	lagging.wantCommitted("1:b=0 4:c=0 8:b=1")
	leader.compact()
	expect(t, "markers once it has them", leader.markers(), horizons{5: record.NoHorizon})
}

func TestExpiredMarkersInAnIdleLogCauseAPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReplica(t, compacted(func(c *topicconfig.Config) { c.DeleteRetention = time.Minute }))
		newTransactor(1).abort(r, "a=0")
		r.commit()
		r.seal()
		r.startCleaner()
		expect(t, "markers", len(r.markers()), 1)
		elapse(62 * time.Second)
		expect(t, "markers later", len(r.markers()), 0)
	})
}

func TestACopyKnowsAProducerWhoseTransactionsAreGone(t *testing.T) {
	r, old, bumping := newReplica(t, compacted()), newTransactor(1), newTransactor(2)
	bumping.bumps = true
	r.write("z=0")
	old.commit(r, "a=0")
	bumping.abort(r, "a=1")
	r.write("a=2")
	r.restart()
	r.compactAway()
	expect(t, "markers", r.markers(), horizons{})

	for _, log := range []*replica{r.copied(), r.without(r.files(".snapshot")...)} {
		log.wantCommitted("0:z=0 5:a=2")
		for want, from := range map[error]record.Producer{
			kerr.OutOfOrderSequenceNumber: {ID: old.ID, Sequence: 2},
			kerr.InvalidProducerEpoch:     {ID: bumping.ID, Sequence: 1},
		} {
			builder := record.Builder{Producer: &from, Transactional: true}
			builder.Append(0, []byte("a"), nil)
			if _, err := log.AppendAsLeader(builder.Build(), 0); !errors.Is(err, want) {
				t.Errorf("a write by %+v: got %v, want %v", from, err, want)
			}
		}
	}
}

// newSpentReplica returns a log whose next pass drops an abort marker from the
// segment after its records'. The producer's next transaction is committed.
func newSpentReplica(t *testing.T) *replica {
	r, p := newReplica(t, compacted(func(c *topicconfig.Config) { c.SegmentBytes = 1000 })), newTransactor(1)
	r.write("z=0")
	p.send(r, "a=0")
	r.seal()
	p.mark(r, false)
	p.commit(r, "b=0")
	r.cfg.SegmentBytes = 100 // So that nothing is merged.
	r.compact()
	r.now = r.now.Add(day)
	return r
}

func TestARemovedAbortDoesNotTakeTheNextTransactionWithIt(t *testing.T) {
	r := newSpentReplica(t)
	r.clean()
	expect(t, "markers", r.markers(), horizons{4: record.NoHorizon})
	for _, log := range []*replica{r, r.copied(), r.without(), r.without(r.files(".snapshot")...), r.without(r.files("index")...)} {
		log.wantCommitted("0:z=0 3:b=0")
	}
}

func TestAnOlderSnapshotDoesNotReopenATransactionWhoseMarkerIsGone(t *testing.T) {
	r := newSpentReplica(t)
	r.clean()
	must(t, r.TruncateTo(3))
	r.write("y=0")
	for _, log := range []*replica{r, r.without()} {
		log.wantCommitted("0:z=0 2:y=0")
	}
}

func TestAbortsStayRightThroughAPowerCutAtAnyStepOfASwap(t *testing.T) {
	r, p, q := newSpentReplica(t), newTransactor(2), newTransactor(3)
	r.cfg.SegmentBytes = 300
	p.send(r, "b=1")
	q.send(r, "c=0")
	r.seal()
	q.mark(r, true)
	p.mark(r, false)
	q.abort(r, "c=1")
	p.commit(r, "d=0")
	r.commit()
	r.seal()
	must(t, r.Sync())

	random := rand.New(rand.NewPCG(1, 2))
	var disks []*memfs.FS
	r.onEachStep(func() {
		disks = append(disks, r.disk.Clone(), r.disk.PowerCut(), r.disk.PowerCutRandom(random))
	}, func() { r.clean(); r.compactAway() })
	for _, disk := range disks {
		after := r.on(disk)
		after.wantCommitted("0:z=0 3:b=0 6:c=0 11:d=0")
		after.compactAway()
		after.want("0:z=0 3:b=0 6:c=0 11:d=0")
		after.wantCommitted("0:z=0 3:b=0 6:c=0 11:d=0")
		must(t, after.dirs.Close(1))
	}
}
