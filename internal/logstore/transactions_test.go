package logstore

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

func transactional(id int64, epoch int16, sequence int32, values ...string) record.Batch {
	producer := &record.Producer{ID: id, Epoch: epoch, Sequence: sequence}
	return recordtest.Build(record.Builder{Producer: producer, Transactional: true}, values...)
}

func (f *fixture) offer(b record.Batch) error {
	_, err := f.AppendAsLeader(b, 0)
	return err
}

func (f *fixture) offerMarker(m record.Marker, bumped bool) error {
	_, err := f.AppendMarker(m, bumped, 0)
	return err
}

// send writes in a producer's transaction, without a sequence.
func (f *fixture) send(id int64, values ...string) {
	f.t.Helper()
	must(f.t, f.offer(transactional(id, 0, -1, values...)))
}

func (f *fixture) finish(id int64, commit bool) {
	f.t.Helper()
	must(f.t, f.offerMarker(record.Marker{ProducerID: id, Commit: commit}, false))
}

func (f *fixture) replicate() *fixture {
	f.RaiseHighWatermark(f.Bounds().End)
	return f
}

func (f *fixture) lastStable() kafka.Offset { return f.Bounds().LastStable.Offset }

// consume reads as a read_committed client does, knowing at each fetch only the
// aborts that came with it.
func (f *fixture) consume(offset kafka.Offset, maxBytes int) (values []string) {
	f.t.Helper()
	for {
		data, result := f.fetch(ReadRequest{Offset: offset, Isolation: ToLastStable, MaxBytes: maxBytes, AtLeastOne: true})
		if len(data) == 0 {
			return values
		}
		aborted := result.Aborted
		for b, rest, err := record.Next(data); err == nil; b, rest, err = record.Next(rest) {
			covers := func(a Aborted) bool { return a.ProducerID == b.ProducerID() && a.First <= b.LastOffset() }
			if m, ok := b.Marker(); ok && !m.Commit {
				aborted = slices.DeleteFunc(aborted, covers)
			} else if !b.IsControl() && !slices.ContainsFunc(aborted, covers) {
				values = append(values, recordtest.Values(b)...)
			}
			offset = b.LastOffset() + 1
		}
	}
}

func (f *fixture) expectCommitted(want ...string) {
	f.t.Helper()
	for _, maxBytes := range []int{1, 2 * batchSize, 1 << 20} {
		expect(f.t, "committed values", f.consume(f.Bounds().Start, maxBytes), want)
	}
}

// interleave writes transactions that overlap each other, and span small segments.
func (f *fixture) interleave() (committed []string) {
	for _, value := range []string{"a", "b", "c"} {
		f.send(1, "aborted")
		f.send(2, value)
		f.send(1, "aborted")
		f.finish(2, true)
		f.finish(1, false)
		committed = append(committed, value)
	}
	f.replicate()
	return committed
}

func TestTheLastStableOffsetWaitsUntilTheMarkerIsReplicated(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(0, 2)
	f.send(1, "a")
	beforeMarker := f.replicate().Bounds().End
	expect(t, "last stable offset while open", f.lastStable(), 2)
	f.finish(1, true)
	f.send(2, "b")
	f.finish(2, true)
	f.RaiseHighWatermark(beforeMarker)
	expect(t, "last stable offset with the marker on one replica", f.lastStable(), 2)
	expect(t, "after a kill", f.killed().lastStable(), 2)
	expect(t, "after a restart", f.shutDown().open().lastStable(), 2)

	expect(t, "operations", f.operations(func() { f.replicate() }), nil)
	expect(t, "last stable point", f.Bounds().LastStable, f.Bounds().End)
	f.expectCommitted("value", "value", "a", "b")
}

func (f *fixture) killed() *fixture {
	f.takeCheckpoint()
	return f.on(f.mem().Clone()).open()
}

func TestTruncatingAMarkerReopensItsTransaction(t *testing.T) {
	for _, commit := range []bool{true, false} {
		f := newFixture(t, smallSegments())
		committed := f.interleave()
		first := f.end()
		for range 6 {
			f.send(1, "x")
			if !commit {
				committed = append(committed, "x")
			}
		}
		f.finish(1, commit)
		must(t, f.replicate().TruncateTo(f.end()-1))
		expect(t, "last stable offset", f.lastStable(), first)
		expect(t, "open", f.InTransaction(1, 0), true)

		f.finish(1, !commit)
		f.replicate().expectCommitted(committed...)
		f.shutDown().open().expectCommitted(committed...)
	}
}

func TestAWrongTransactionIndexIsRebuilt(t *testing.T) {
	f := newFixture(t, smallSegments())
	committed := f.interleave()
	names := f.shutDown().fileNames(abortIndexSuffix)
	expect(t, "indexes", len(names), 3)
	for _, name := range names {
		sound := f.readFile(name)
		wrong := [][]byte{nil, {}, sound[:len(sound)-1], slices.Concat(sound, sound)}
		for at := range sound {
			flipped := slices.Clone(sound)
			flipped[at] ^= 1
			wrong = append(wrong, flipped)
		}
		for i, data := range wrong {
			after := f.on(f.mem().Clone())
			after.checkpoint.Clean = i%2 == 0
			after.replaceFile(name, data)
			after.open().expectCommitted(committed...)
			expectBytes(t, name, after.readFile(name), sound)
		}
	}
}

func TestAbortsOutliveTheLossOfEverySideFile(t *testing.T) {
	f := newFixture(t, smallSegments())
	committed := f.interleave()
	f.send(3, "open")
	f.replicate().shutDown()
	for _, suffix := range []string{abortIndexSuffix, snapshotSuffix, offsetIndexSuffix} {
		for _, name := range f.fileNames(suffix) {
			f.replaceFile(name, nil)
		}
		f.open().expectCommitted(committed...)
		expect(t, "last stable offset", f.lastStable(), f.end()-1)
		f.shutDown()
	}
}

func TestAWrongOffsetIndexHidesNoAbort(t *testing.T) {
	cfg := smallSegments()
	cfg.SegmentBytes, cfg.SegmentAge = 1<<20, never
	f := newFixture(t, cfg)
	committed := f.interleave()
	name := f.shutDown().fileNames(offsetIndexSuffix)[0]
	for at := range f.readFile(name) {
		after := f.on(f.mem().Clone())
		data := after.readFile(name)
		data[at] ^= 4
		after.replaceFile(name, data)
		after.open().expectCommitted(committed...)
	}
}

func TestATransactionIndexHasKafkasLayout(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.cfg.SegmentBytes, f.cfg.SegmentAge = 1<<20, never
	f.write(0, 1)
	f.send(9, "a")
	f.send(8, "b")
	f.finish(9, false)
	number := func(n byte) []byte { return append(make([]byte, 7), n) }
	expectBytes(t, "index", f.readFile(nameAt(0, abortIndexSuffix)), slices.Concat([]byte{0, 0}, number(9), number(1), number(3), number(2)))
}

// manyAborts returns a log in which each pair of offsets is an aborted transaction.
func manyAborts(t tester, n int, segmentBytes int64) *fixture {
	cfg := *topicconfig.Resolve()
	cfg.SegmentBytes, cfg.SegmentAge = segmentBytes, never
	f := newFixture(t, &cfg)
	for range n {
		f.send(1, strings.Repeat("x", 1000))
		f.finish(1, false)
		f.replicate()
	}
	return f
}

func TestAFetchListsOnlyTheAbortsThatItReaches(t *testing.T) {
	f := manyAborts(t, 300, 1<<20)
	_, result := f.fetch(ReadRequest{Offset: 101, Isolation: ToLastStable, MaxBytes: 2000})
	expect(t, "aborts", result.Aborted, []Aborted{{1, 100, 101}, {1, 102, 103}, {1, 104, 105}})
	_, result = f.fetch(ReadRequest{Offset: 101, Isolation: ToHighWatermark, MaxBytes: 2000})
	expect(t, "aborts for read_uncommitted", result.Aborted, nil)
}

func TestACleanStartReadsNoSegmentForItsAborts(t *testing.T) {
	reads := func(f *fixture) (n int) {
		for _, op := range f.operations(func() { f.open() }) {
			if op.Kind == memfs.OpRead && strings.HasSuffix(op.Path, logSuffix) {
				n++
			}
		}
		f.shutDown()
		return n
	}
	f := manyAborts(t, 1000, 400<<10).shutDown()
	clean := reads(f)
	f.replaceFile(f.fileNames(abortIndexSuffix)[0], nil)
	if rebuilding, again := reads(f), reads(f); clean*10 > rebuilding || again != clean {
		t.Fatalf("a clean start took %d reads, a rebuild %d, and the start after it %d", clean, rebuilding, again)
	}
}

func TestRetentionStopsAtTheLastStableOffset(t *testing.T) {
	cfg := smallSegments()
	cfg.RetentionBytes = 0
	f := newFixture(t, cfg)
	f.write(0, 4)
	f.send(3, "late")
	committed := f.interleave()
	must(t, f.ApplyRetention(time.Now()))
	expect(t, "start", f.Bounds().Start, 4)
	f.finish(3, true)
	f.replicate().expectCommitted(append([]string{"late"}, committed...)...)

	must(t, f.ApplyRetention(time.Now()))
	expect(t, "indexes", f.fileNames(abortIndexSuffix), nil)
	expect(t, "aborts in memory", len(f.transactions.aborts), 0)
}

func TestATransactionStaysOpenBelowTheStart(t *testing.T) {
	f := newFixture(t, smallSegments())
	for range 10 {
		f.send(1, "x")
	}
	must(t, f.replicate().RaiseStart(9))
	expect(t, "last stable offset", f.lastStable(), 9)
	must(t, f.ApplyRetention(time.UnixMilli(0)))
	expect(t, "segments", len(f.segmentBases()), 1)
	expect(t, "last stable offset after a restart", f.shutDown().open().lastStable(), 9)
	f.expectCommitted()
	f.finish(1, false)
	f.send(1, "y")
	f.finish(1, true)
	f.replicate().expectCommitted("y")
}

func TestOnlyAProducerWithoutAnOpenTransactionExpires(t *testing.T) {
	f := newFixture(t, smallSegments())
	before := time.Now()
	must(t, f.offer(transactional(1, 0, 0, "open")))
	must(t, f.offer(transactional(2, 0, 0, "ended")))
	f.finish(2, true)
	must(t, f.replicate().Maintain(time.Now().Add(1000*time.Hour)))

	expect(t, "known", []bool{f.KnowsProducer(1), f.KnowsProducer(2)}, []bool{true, false})
	if began, open := f.OldestTransaction(); !open || began.Before(before) {
		t.Fatalf("the oldest transaction began at %v (open: %t)", began, open)
	}
	expectError(t, f.offer(transactional(1, 0, 7, "gap")), kerr.OutOfOrderSequenceNumber)
	must(t, f.offer(transactional(2, 0, 7, "any")))
}

func TestAFollowerTakesWhatALeaderWouldRefuse(t *testing.T) {
	f := newFixture(t, smallSegments())
	for i, b := range []record.Batch{
		transactional(1, 5, 0, "a"), transactional(1, 5, 40, "b"), transactional(1, 4, 3, "c"),
		record.Marker{ProducerID: 1, ProducerEpoch: 2, CoordinatorEpoch: 6, Commit: true}.Batch(77),
	} {
		b.Stamp(kafka.Offset(i), 0)
		f.follow(b)
	}
	f.replicate().expectCommitted("a", "b", "c")
	expect(t, "producers", f.shutDown().open().Producers(), []ProducerInfo{
		{ID: 1, Epoch: 2, LastSequence: -1, LastTimestamp: 77, CoordinatorEpoch: 6, TransactionStart: kafka.NoOffset},
	})
}

func TestWritesAndMarkersAreFencedAlikeAfterARestart(t *testing.T) {
	f := newFixture(t, smallSegments())
	marker := record.Marker{ProducerID: 1, ProducerEpoch: 4, CoordinatorEpoch: 9}
	refuses := func(want error, offer func() error) {
		t.Helper()
		end := f.end()
		expectError(t, offer(), want)
		f.shutDown().open()
		expectError(t, offer(), want)
		expect(t, "end", f.end(), end)
	}
	must(t, f.offer(transactional(1, 3, 0, "a")))
	plain := recordtest.Build(record.Builder{Producer: &record.Producer{ID: 1, Epoch: 3, Sequence: 1}}, "b")
	refuses(kerr.InvalidTxnState, func() error { return f.offer(plain) })

	must(t, f.offerMarker(marker, true))
	must(t, f.offerMarker(marker, true))
	refuses(kerr.InvalidProducerEpoch, func() error { return f.offer(transactional(1, 3, 1, "late")) })
	refuses(kerr.InvalidProducerEpoch, func() error { return f.offer(transactional(1, 3, -1, "late")) })
	refuses(kerr.OutOfOrderSequenceNumber, func() error { return f.offer(transactional(1, 4, 1, "gap")) })
	refuses(kerr.InvalidProducerEpoch, func() error {
		return f.offerMarker(record.Marker{ProducerID: 1, ProducerEpoch: 3, CoordinatorEpoch: 9}, false)
	})
	refuses(kerr.TransactionCoordinatorFenced, func() error {
		return f.offerMarker(record.Marker{ProducerID: 1, ProducerEpoch: 4, CoordinatorEpoch: 8}, false)
	})

	must(t, f.offer(transactional(1, 4, 0, "c")))
	refuses(kerr.InvalidProducerEpoch, func() error { return f.offerMarker(marker, true) })
	expect(t, "open", []bool{f.InTransaction(1, 3), f.InTransaction(1, 4)}, []bool{false, true})

	// A marker of the same epoch lets the sequence go on.
	must(t, f.offerMarker(marker, false))
	refuses(kerr.OutOfOrderSequenceNumber, func() error { return f.offer(transactional(1, 4, 2, "gap")) })
	must(t, f.offer(transactional(1, 4, 1, "d")))
}

func TestACrashAtAnyStepOfASwapLeavesTheAbortsRight(t *testing.T) {
	cfg := smallSegments()
	cfg.Compact = true
	f := newFixture(t, cfg)
	committed := f.interleave()
	f.send(1, "d")
	f.finish(1, true)
	f.send(4, "aborted")
	f.finish(4, false)
	committed = append(committed, "d")
	must(t, f.replicate().rollAt(f.Bounds().End))
	cfg.SegmentBytes *= 3

	c, err := f.BeginCleaning(time.Now())
	must(t, err)
	killed := f.killedAtEachStep(func() {
		must(t, c.Rewrite(c.Limit, func(b record.Batch) (record.Batch, error) {
			if b.ProducerID() == 1 && b.BaseOffset() < 15 {
				return nil, nil
			}
			return b, nil
		}))
	})
	aborts, err := f.AbortedBetween(0, endOfTime)
	must(t, err)
	expect(t, "aborts", aborts, []Aborted{{4, 17, 18}})
	for _, k := range append(killed, f.shutDown()) {
		for _, after := range k.afterPowerCuts()[:4] {
			after.open().expectCommitted(committed...)
		}
	}

	// An older snapshot would hold open a transaction whose marker is gone.
	f.replaceFile(nameAt(c.Limit, snapshotSuffix), nil)
	f.open().expectCommitted(committed...)
	expect(t, "last stable offset", f.lastStable(), f.end())
}

func BenchmarkFetchAmongAborts(b *testing.B) {
	f := manyAborts(b, 10_000, 1<<30)
	buffer := make([]byte, 1<<20)
	for name, isolation := range map[string]Isolation{"plain": ToHighWatermark, "committed": ToLastStable} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				result, err := f.Read(ReadRequest{Offset: kafka.Offset(i * 997 % 18_000), Isolation: isolation, MaxBytes: len(buffer)})
				must(b, err)
				must(b, result.Records.ReadInto(buffer))
				result.Records.Release()
			}
		})
	}
}
