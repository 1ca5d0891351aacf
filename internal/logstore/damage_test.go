package logstore

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

// harm changes a file's contents; nil removes it.
type harm func([]byte) []byte

func flipAt(at int) harm   { return func(data []byte) []byte { data[at] ^= 0x40; return data } }
func cutTo(size int) harm  { return func(data []byte) []byte { return data[:size] } }
func remove([]byte) []byte { return nil }

// harm works in place, so that open handles see it.
func (f *fixture) harm(base kafka.Offset, do harm) []byte {
	f.t.Helper()
	name := nameAt(base, logSuffix)
	data := do(f.readFile(name))
	f.replaceFile(name, data)
	return data
}

func (f *fixture) scrubAll() {
	f.t.Helper()
	for _, u := range f.Unchecked(time.Now().Add(time.Hour)) {
		must(f.t, u.Check(func(int) error { return nil }))
	}
}

func (f *fixture) lost() (spans [][2]kafka.Offset) {
	for _, d := range f.Damage() {
		spans = append(spans, [2]kafka.Offset{d.From, d.To})
	}
	return spans
}

// expectAllBut checks a log of n batches from writeEpochs that has lost some.
func (f *fixture) expectAllBut(n int, from, to kafka.Offset) {
	f.t.Helper()
	expect(f.t, "damage", f.lost(), [][2]kafka.Offset{{from, to}})
	expect(f.t, "start", f.Bounds().Start, 0)
	expect(f.t, "end", f.end(), kafka.Offset(n))
	for offset := range kafka.Offset(n) {
		expect(f.t, "epoch", f.EpochAt(offset), kafka.LeaderEpoch(offset/3))
		if from <= offset && offset < to {
			_, err := f.Read(ReadRequest{Offset: offset, AtLeastOne: true})
			expectError(f.t, err, kerr.KafkaStorageError)
			continue
		}
		data, _ := f.fetch(ReadRequest{Offset: offset, MaxBytes: 1 << 20})
		var want []byte
		for next := offset; len(want) == 0 || len(want) < len(data); next++ {
			b := numbered(int(next))
			b.Stamp(next, kafka.LeaderEpoch(next/3))
			want = append(want, b...)
		}
		expectBytes(f.t, "batches", data, want)
	}
	expect(f.t, "last epoch", f.LastBatchEpoch(), kafka.LeaderEpoch((n-1)/3))
	expect(f.t, "failures", f.failures, nil)
}

// followEpochs is writeEpochs for a log that may have lost its producer's last sequence.
func (f *fixture) followEpochs(n int) {
	for range n {
		b := numbered(int(f.end()))
		b.Stamp(f.end(), kafka.LeaderEpoch(f.end()/3))
		f.follow(b)
	}
}

// elevenSynced has segments at 0, 4 and 8.
func elevenSynced(t *testing.T) *fixture {
	f := newFixture(t, smallSegments())
	f.writeEpochs(11)
	f.RaiseHighWatermark(f.Bounds().End)
	must(t, f.Sync())
	f.takeCheckpoint()
	return f
}

var harms = map[string]struct {
	base     kafka.Offset
	do       harm
	from, to kafka.Offset
	atOpen   bool // any start sees it
}{
	"a value":                     {8, flipAt(2*batchSize - 3), 9, 10, false},
	"an offset":                   {8, flipAt(batchSize + 7), 9, 10, false},
	"the last offset":             {8, flipAt(2*batchSize + 7), 10, 11, true},
	"a length":                    {8, flipAt(batchSize + 10), 9, 10, false},
	"half a batch gone":           {8, cutTo(batchSize + 30), 9, 11, true},
	"a whole batch gone":          {8, cutTo(2 * batchSize), 10, 11, true},
	"the last segment, emptied":   {8, cutTo(0), 8, 11, true},
	"the last segment, removed":   {8, remove, 8, 11, true},
	"a sealed value":              {4, flipAt(batchSize - 3), 4, 5, false},
	"a sealed epoch":              {4, flipAt(15), 4, 5, false},
	"a sealed format version":     {0, flipAt(batchSize + 16), 1, 2, false},
	"a sealed segment, short":     {4, cutTo(3 * batchSize), 7, 8, true},
	"a sealed segment, torn":      {4, cutTo(4*batchSize - 1), 7, 8, true},
	"a sealed segment, emptied":   {4, cutTo(0), 4, 8, true},
	"a sealed segment, removed":   {4, remove, 4, 8, true},
	"the first segment, emptied":  {0, cutTo(0), 0, 4, true},
	"the first segment, removed":  {0, remove, 0, 4, true},
	"the first segment, its head": {0, flipAt(7), 0, 1, false},
}

func TestDamageToSyncedDataIsNeverCutAway(t *testing.T) {
	for name, c := range harms {
		for _, when := range []string{"after a crash", "after a stop", "in service"} {
			t.Run(name+" "+when, func(t *testing.T) {
				f := elevenSynced(t)
				switch when {
				case "after a crash":
					f = f.on(f.mem().Clone())
				case "after a stop":
					f.shutDown()
				}
				damaged := f.harm(c.base, c.do)
				if when != "in service" {
					f.open()
				}
				if when == "in service" || !c.atOpen {
					f.scrubAll()
				}
				f.expectAllBut(11, c.from, c.to)
				expect(t, "file", filepath.Base(f.Damage()[0].Path), nameAt(c.base, logSuffix))
				if damaged != nil {
					expectBytes(t, "the damaged file", f.readFile(nameAt(c.base, logSuffix)), damaged)
				}

				// No scrub is needed again, even if no checkpoint was taken since.
				f.on(f.mem().Clone()).open().expectAllBut(11, c.from, c.to)
				f.followEpochs(6)
				must(t, f.Maintain(time.Now()))
				f.shutDown().open().expectAllBut(17, c.from, c.to)
				appended, err := f.AppendAsLeader(numbered(17), 5)
				must(t, err)
				expect(t, "the next offset", appended.First, 17)
			})
		}
	}
}

func TestEveryFlippedByteCostsOnlyItsBatch(t *testing.T) {
	f := elevenSynced(t)
	for at := range 4 * batchSize {
		for _, bit := range []byte{1, 0x80} {
			after := f.on(f.mem().Clone()).open()
			after.t = labelled{t, fmt.Sprintf("with bit %#x of byte %d flipped", bit, at)}
			after.harm(4, func(data []byte) []byte { data[at] ^= bit; return data })
			after.scrubAll()
			lost := kafka.Offset(4 + at/batchSize)
			after.expectAllBut(11, lost, lost+1)
		}
	}
}

func TestALogWithoutAnySegmentKeepsItsBounds(t *testing.T) {
	f := elevenSynced(t).shutDown()
	for _, name := range f.fileNames("") {
		if _, _, ok := parseName(name); ok {
			f.replaceFile(name, nil)
		}
	}
	f.open().expectAllBut(11, 0, 11)
	expect(t, "end of an epoch", f.EndOfEpoch(2), kafka.EpochEnd{Epoch: 2, End: 9})
}

func TestSideFilesAreRebuiltPastDamage(t *testing.T) {
	f := elevenSynced(t).shutDown()
	f.harm(4, flipAt(batchSize+16))
	for _, name := range f.fileNames("") {
		if filepath.Ext(name) != logSuffix && name != metadataFileName {
			f.replaceFile(name, nil)
		}
	}
	f.open().expectAllBut(11, 5, 6)
	retry, err := f.AppendAsLeader(numbered(10), 3)
	must(t, err)
	expect(t, "a retry is a duplicate", retry.Duplicate, true)
}

func TestARestoredFileClearsTheDamage(t *testing.T) {
	for name, c := range harms {
		t.Run(name, func(t *testing.T) {
			f := elevenSynced(t).shutDown()
			sound := f.readFile(nameAt(c.base, logSuffix))
			f.harm(c.base, c.do)
			f.open().scrubAll()
			f.shutDown().replaceFile(nameAt(c.base, logSuffix), sound)
			f.open().scrubAll()
			expect(t, "damage", f.Damage(), nil)
			expect(t, "marks", f.fileNames(damagedSuffix), nil)
			f.expectPrefix(11)
		})
	}
}

func TestAFirstSegmentThatBeganBelowTheStartCanBeRestored(t *testing.T) {
	f := elevenSynced(t)
	must(t, f.RaiseStart(2))
	sound := f.shutDown().readFile(nameAt(0, logSuffix))
	f.harm(0, remove)
	expect(t, "damage", f.open().lost(), [][2]kafka.Offset{{2, 4}})
	f.shutDown().replaceFile(nameAt(0, logSuffix), sound)
	expect(t, "damage", f.open().Damage(), nil)
	expect(t, "bytes", len(f.contents(ToEnd)), 9*batchSize)
}

func TestACutOrARaisedStartClearsTheDamage(t *testing.T) {
	for name, c := range harms {
		t.Run(name, func(t *testing.T) {
			f, changes := elevenSynced(t), 0
			f.harm(c.base, c.do)
			f.scrubAll()
			cut := f.on(f.mem().Clone()).open()
			must(t, cut.TruncateTo(c.to-1))
			expect(t, "damage after a cut", cut.Damage(), nil)
			cut.on(cut.mem().Clone()).open().expectPrefix(int(c.from))

			f.env.OnDamage = func(*Log) { changes++ }
			must(t, f.RaiseStart(c.to))
			expect(t, "damage below the start", f.Damage(), nil)
			expect(t, "changes", changes, 1)
			expect(t, "damage after a restart", f.shutDown().open().Damage(), nil)
			must(t, f.RaiseStart(11))
			must(t, f.ApplyRetention(time.Now()))
			expect(t, "marks", f.fileNames(damagedSuffix), nil)
		})
	}
}

func TestACutJustAboveDamageKeepsItsOffsets(t *testing.T) {
	f := elevenSynced(t)
	f.harm(4, flipAt(batchSize+16)) // Not known until the cut meets it.
	must(t, f.TruncateTo(6))
	f.expectAllBut(6, 5, 6)
	f.on(f.mem().Clone()).open().expectAllBut(6, 5, 6)
	f.followEpochs(3)
	f.shutDown().open().expectAllBut(9, 5, 6)
}

func TestRetentionKeepsLostOffsetsUntilTheyWouldHaveExpired(t *testing.T) {
	f := elevenSynced(t).shutDown()
	f.harm(0, remove)
	cfg := *f.cfg
	cfg.Retention = time.Second
	f.open().SetConfig(&cfg)
	must(t, f.ApplyRetention(time.UnixMilli(2000)))
	f.expectAllBut(11, 0, 4)
	must(t, f.ApplyRetention(time.UnixMilli(2005)))
	expect(t, "start", f.Bounds().Start, 4)
	expect(t, "damage", f.Damage(), nil)
}

func TestRetentionCutShortIsNoDamage(t *testing.T) {
	for _, full := range []bool{false, true} {
		f := elevenSynced(t)
		must(t, f.RaiseStart(8))
		f.mem().SetHook(func(op memfs.Op) error {
			expect(t, "after a kill", f.on(f.mem().Clone()).open().Damage(), nil)
			expect(t, "after a power cut", f.on(f.mem().PowerCut()).open().Damage(), nil)
			if full {
				return noRoom(op)
			}
			return nil
		})
		must(t, f.ApplyRetention(time.UnixMilli(0)))
		expect(t, "segments", f.segmentBases(), []kafka.Offset{8})
	}
}

func noRoom(op memfs.Op) error {
	if op.Kind == memfs.OpCreate || op.Kind == memfs.OpWrite {
		return &os.PathError{Op: "write", Path: op.Path, Err: syscall.ENOSPC}
	}
	return nil
}

func TestDamageOnAFullDiskFailsNothing(t *testing.T) {
	for _, base := range []kafka.Offset{4, 8} {
		f := elevenSynced(t)
		f.harm(base, flipAt(batchSize-3))
		f.mem().SetHook(noRoom)
		f.scrubAll()
		must(t, f.Maintain(time.Now()))
		f.expectAllBut(11, base, base+1)
	}
}

func TestACheckThatIsOvertakenFindsNothing(t *testing.T) {
	for name, overtake := range map[string]func(*fixture){
		"a cut":     func(f *fixture) { must(t, f.TruncateTo(1)); f.write(9, 8) },
		"a reset":   func(f *fixture) { must(t, f.ResetTo(0)); f.write(9, 2) },
		"retention": func(f *fixture) { must(t, f.RaiseStart(9)); must(t, f.ApplyRetention(time.Now())) },
		"a close":   func(f *fixture) { f.shutDown() },
		"a swap": func(f *fixture) {
			cfg := *f.cfg
			cfg.Compact, cfg.SegmentBytes = true, 1<<20
			f.SetConfig(&cfg)
			c, err := f.BeginCleaning(time.Now())
			must(t, err)
			must(t, c.Rewrite(c.Limit, func(record.Batch) (record.Batch, error) { return nil, nil }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, overtaken := elevenSynced(t), false
			for _, u := range f.Unchecked(time.Now()) {
				must(t, u.Check(func(int) error {
					if !overtaken {
						overtaken = true
						overtake(f)
					}
					return nil
				}))
			}
			f.scrubAll()
			expect(t, "overtaken", overtaken, true)
			expect(t, "damage", f.Damage(), nil)
			expect(t, "failures", f.failures, nil)
		})
	}
}

func TestADamagedLogIsNotCompacted(t *testing.T) {
	f := elevenSynced(t)
	cfg := *f.cfg
	cfg.Compact = true
	f.SetConfig(&cfg)
	f.harm(0, flipAt(batchSize-3))
	c, err := f.BeginCleaning(time.Now())
	must(t, err)
	expectError(t, c.ReadDirty(func(record.Batch) (bool, error) { return true, nil }), kerr.KafkaStorageError)
	must(t, f.CheckDoubts(t.Context()))
	f.expectAllBut(11, 0, 1)
	_, err = f.BeginCleaning(time.Now())
	expectError(t, err, ErrInterrupted)
}

func TestAReaderThatIsStuckHasItsBytesChecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, smallSegments())
		f.writeEpochs(11)
		f.harm(8, flipAt(2*batchSize-3)) // Active, and not even synced.
		for round := range 3 {
			expect(t, "damage", f.Damage(), nil)
			time.Sleep(time.Second)
			for offset := range kafka.Offset(8) { // Another reader gets on well.
				f.fetch(ReadRequest{Offset: offset, AtLeastOne: true})
			}
			f.fetch(ReadRequest{Offset: 9, AtLeastOne: true})
			if round == 2 {
				must(t, f.CheckDoubts(t.Context()))
			}
		}
		f.expectAllBut(11, 9, 10)
	})
}

func TestARegionOfAShortenedFileIsDamageButABadReadFailsTheLog(t *testing.T) {
	f := elevenSynced(t)
	result, err := f.Read(ReadRequest{Offset: 4, MaxBytes: 1 << 20})
	must(t, err)
	defer result.Records.Release()
	f.harm(4, cutTo(batchSize))
	expectError(t, result.Records.ReadInto(make([]byte, 4*batchSize)), kerr.KafkaStorageError)
	must(t, f.CheckDoubts(t.Context()))
	f.expectAllBut(11, 5, 8)

	expectError(t, result.Records.ReadFailed(fmt.Errorf("sendfile: %w", syscall.EIO)), kerr.KafkaStorageError)
	expect(t, "failures", len(f.failures), 1)
}

func TestAnUnreadableSectorIsDamageToAScrub(t *testing.T) {
	f := elevenSynced(t)
	f.mem().SetHook(func(op memfs.Op) error {
		if op.Kind == memfs.OpRead && filepath.Base(op.Path) == nameAt(4, logSuffix) {
			return &os.PathError{Op: "read", Path: op.Path, Err: syscall.EIO}
		}
		return nil
	})
	f.scrubAll()
	must(t, f.Maintain(time.Now()))
	f.expectAllBut(11, 4, 8)
}

func TestBatchesInsideAValueAreNotTakenForTheLogs(t *testing.T) {
	cfg := smallSegments()
	cfg.SegmentBytes = 1 << 20
	f := newFixture(t, cfg)
	inner := bytes.Join([][]byte{fetched(1, 0, "forged"), fetched(2, 0, "forged")}, nil)
	f.follow(fetched(0, 0, string(inner), "b", "c"), fetched(3, 0, "d"))
	must(t, f.Sync())
	f.harm(0, flipAt(9))
	f.scrubAll()
	expect(t, "damage", f.lost(), [][2]kafka.Offset{{0, 3}})
}

func TestALostAbortMarkerStillAborts(t *testing.T) {
	cfg := smallSegments()
	cfg.SegmentBytes = 1
	f := newFixture(t, cfg)
	b := record.Builder{Producer: &record.Producer{ID: 1}, Transactional: true}
	b.Append(1000, nil, []byte("aborted"))
	_, err := f.AppendAsLeader(b.Build(), 0)
	must(t, err)
	_, err = f.AppendMarker(record.Marker{ProducerID: 1}, false, 0)
	must(t, err)
	f.follow(fetched(2, 0, "plain"))
	f.RaiseHighWatermark(f.Bounds().End)
	f.shutDown().harm(1, remove)
	for range 2 {
		_, result := f.open().fetch(ReadRequest{Isolation: ToLastStable, AtLeastOne: true})
		expect(t, "aborted", result.Aborted, []Aborted{{ProducerID: 1, First: 0, Last: 1}})
		expect(t, "last stable offset", result.Bounds.LastStable.Offset, 3)
		for _, name := range f.shutDown().fileNames(snapshotSuffix) {
			f.replaceFile(name, nil)
		}
	}
}

func TestAScrubReadsRealFiles(t *testing.T) {
	cfg := smallSegments()
	cfg.SegmentBytes = 3 << 20
	f := newFixtureOn(t, vfs.OS, t.TempDir(), cfg)
	defer f.Discard()
	value := string(slices.Repeat([]byte("odd"), 33_331))
	for offset := range kafka.Offset(40) {
		f.follow(fetched(offset, 0, value))
	}
	must(t, f.Sync())
	f.scrubAll()
	expect(t, "damage", f.Damage(), nil)
	size := len(fetched(0, 0, value))
	f.harm(0, func(data []byte) []byte { clear(data[10*size+9 : 22*size-9]); return data })
	f.scrubAll()
	expect(t, "damage", f.lost(), [][2]kafka.Offset{{10, 22}})
}
