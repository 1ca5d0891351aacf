package logstore

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

func TestRealFilesHaveKafkasNamesAndFormats(t *testing.T) {
	f := newFixtureOn(t, vfs.OS, t.TempDir(), smallSegments())
	f.writeEpochs(9)
	must(t, f.TruncateTo(6))
	f.shutDown()
	expect(t, "files", f.fileNames(""), []string{
		"00000000000000000000.index", "00000000000000000000.log", "00000000000000000000.timeindex",
		"00000000000000000004.index", "00000000000000000004.log", "00000000000000000004.snapshot",
		"00000000000000000004.timeindex", "00000000000000000006.snapshot",
		"leader-epoch-checkpoint", "partition.metadata",
	})
	expect(t, "epochs", string(f.readFile(epochFileName)), "0\n2\n0 0\n1 3\n")
	expect(t, "metadata", string(f.readFile(metadataFileName)), "version: 0\ntopic_id: AQIDAAAAAAAAAAAAAAAAAA")
	expect(t, "index", hex.EncodeToString(f.readFile(nameAt(4, offsetIndexSuffix))), fmt.Sprintf("%08x%08x", 1, batchSize))
	expect(t, "time index", hex.EncodeToString(f.readFile(nameAt(4, timeIndexSuffix))), fmt.Sprintf("%016x%08x", 1005, 1))

	f.open().expectPrefix(6)
	f.Discard()
	f.open().expectPrefix(7)
	must(t, f.Close())
	_, err := f.Read(ReadRequest{})
	expectError(t, err, ErrClosed)
}

func TestSegmentsRoll(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*topicconfig.Config)
		bases  []kafka.Offset
	}{
		"by size":      {func(*topicconfig.Config) {}, []kafka.Offset{0, 4}},
		"by time":      {func(c *topicconfig.Config) { c.SegmentAge = 2 * time.Millisecond }, []kafka.Offset{0, 3, 6}},
		"by its index": {func(c *topicconfig.Config) { c.SegmentIndexBytes = 24 }, []kafka.Offset{0, 2, 4, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := smallSegments()
			c.change(cfg)
			leader, follower := newFixture(t, cfg), newFixture(t, cfg)
			leader.write(0, 7)
			follower.follow(leader.contents(ToEnd))
			expect(t, "the leader's segments", leader.segmentBases(), c.bases)
			expect(t, "the follower's segments", follower.segmentBases(), c.bases)
			expect(t, "rolls reported", leader.rolls, len(c.bases)-1)
		})
	}
	t.Run("by offset", func(t *testing.T) {
		f := newFixture(t, smallSegments())
		f.follow(fetched(0, 0, "a"), fetched(1<<31-1, 0, "b"), fetched(1<<31, 0, "c"), fetched(1<<40, 0, "d"))
		expect(t, "segments", f.segmentBases(), []kafka.Offset{0, 1 << 31, 1 << 40})
		expect(t, "values after a crash", recordtest.Values(f.on(f.mem().Clone()).open().contents(ToEnd)), []string{"a", "b", "c", "d"})
	})
}

func TestPointsStayRightAcrossRollsAndRestarts(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(0, 4)
	beforeRoll := f.Bounds().End
	expect(t, "end", beforeRoll, Point{Offset: 4, SegmentBase: 0, Position: Position(4 * batchSize)})
	f.write(0, 3)
	f.RaiseHighWatermark(beforeRoll)
	expect(t, "high watermark", f.Bounds().HighWatermark, Point{Offset: 4, SegmentBase: 4})

	_, read := f.fetch(ReadRequest{Offset: 6})
	f.RaiseHighWatermark(read.From)
	expect(t, "lowered", f.RaiseHighWatermark(beforeRoll), false)
	committed := Point{Offset: 6, SegmentBase: 4, Position: Position(2 * batchSize)}
	want := Bounds{LastStable: committed, HighWatermark: committed, End: Point{7, 4, Position(3 * batchSize)}}
	expect(t, "bounds", f.Bounds(), want)
	expect(t, "bounds after a restart", f.shutDown().open().Bounds(), want)
	expect(t, "bounds after a crash", f.on(f.mem().PowerCut()).open().Bounds(), want)
}

func TestNothingAtOrAboveTheHighWatermarkIsShown(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(0, 3)
	f.RaiseHighWatermark(f.Bounds().End)
	f.write(0, 7)
	for _, isolation := range []Isolation{ToHighWatermark, ToLastStable} {
		for offset := range 11 {
			data, _ := f.fetch(ReadRequest{Offset: kafka.Offset(offset), Isolation: isolation, MaxBytes: 1 << 20, AtLeastOne: true})
			expect(t, "bytes", len(data), max(0, 3-offset)*batchSize)
		}
	}
	_, found, err := f.OffsetForTime(1003, 3)
	must(t, err)
	expect(t, "found by time", found, false)
	greatest, _, err := f.GreatestTimestamp(3)
	must(t, err)
	expect(t, "greatest timestamp", greatest, TimedOffset{Offset: 2, Timestamp: 1002})
}

func TestTruncationLowersAnyHighWatermarkThatWasCheckpointed(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(0, 10)
	f.RaiseHighWatermark(f.Bounds().End)
	f.takeCheckpoint()
	_, err := f.FollowHighWatermark(5)
	must(t, err)
	must(t, f.TruncateTo(6))
	f.write(1, 4)
	expect(t, "high watermark after a crash", f.on(f.mem().Clone()).open().Bounds().HighWatermark.Offset, 5)
}

func TestASizeLimitSkipsNothing(t *testing.T) {
	f := newFixture(t, topicconfig.Resolve())
	large, small := fetched(0, 0, string(make([]byte, 500))), fetched(1, 0, "small")
	f.follow(large, small)
	data, _ := f.fetch(ReadRequest{MaxBytes: 100})
	expectBytes(t, "within the limit", data, nil)
	data, _ = f.fetch(ReadRequest{MaxBytes: 100, AtLeastOne: true})
	expectBytes(t, "at least one", data, large)
}

func TestALargeIndexFindsEveryOffset(t *testing.T) {
	cfg := smallSegments()
	cfg.SegmentBytes = 1 << 20
	f := newFixture(t, cfg)
	f.writeEpochs(2500)
	f.expectPrefix(2500)
	f.shutDown().open().expectPrefix(2501)
	expect(t, "index found wrong", f.needsRepair, false)
}

func TestARegionKnowsWhenItsBytesWereReplaced(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(0, 10)
	var regions []Region
	for _, offset := range []kafka.Offset{0, 4, 8} {
		result, err := f.Read(ReadRequest{Offset: offset, MaxBytes: 1 << 20})
		must(t, err)
		regions = append(regions, result.Records)
	}
	must(t, f.TruncateTo(5))
	f.write(1, 5)
	must(t, f.Close())

	data := make([]byte, 4*batchSize)
	must(t, regions[0].ReadInto(data))
	expectBytes(t, "an untouched region, after Close", data, f.readFile(nameAt(0, logSuffix)))
	for _, r := range regions[1:] {
		expect(t, "intact", r.Intact(), false)
		expectError(t, r.ReadInto(data), ErrTruncated)
	}
	for _, r := range regions {
		r.Release()
	}
	expect(t, "open files", f.mem().OpenFiles(), 0)
}

func TestAFollowerTakesOnlySoundBatchesOfItsEpoch(t *testing.T) {
	first, second := fetched(1, 2, "a"), fetched(2, 2, "b")
	corrupt := slices.Clone(second)
	corrupt[len(corrupt)-2]++
	oversize := fetched(9, 3, string(make([]byte, 2<<20)))
	for name, c := range map[string]struct {
		first, second []byte
		taken         int
		err           error
	}{
		"a gap and an oversize batch": {first, oversize, len(first) + len(oversize), nil},
		"a partial tail":              {first, second[:len(second)-1], len(first), nil},
		"a newer epoch":               {first, fetched(2, 4, "b"), len(first), nil},
		"a wrong CRC":                 {first, corrupt, 0, kerr.CorruptMessage},
		"a repeated offset":           {first, first, 0, kerr.CorruptMessage},
		"a falling epoch":             {first, fetched(2, 1, "b"), 0, kerr.CorruptMessage},
		"an offset below the end":     {fetched(0, 2, "a", "b"), nil, 0, kerr.CorruptMessage},
		"an epoch below the log's":    {fetched(1, 0, "a"), nil, 0, kerr.CorruptMessage},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, smallSegments())
			f.write(1, 1)
			data := bytes.Join([][]byte{c.first, c.second}, nil)
			taken, err := f.AppendAsFollower(data, 3)
			expectError(t, err, c.err)
			expect(t, "bytes taken", taken, c.taken)
			expectBytes(t, "stored", f.contents(ToEnd)[batchSize:], data[:c.taken])
		})
	}
}

func TestAnEmptyFollowerRestartsAtABatchThatStraddlesItsStart(t *testing.T) {
	f := newFixture(t, smallSegments())
	must(t, f.ResetTo(11))
	f.follow(fetched(10, 0, "a", "b", "c"))
	expect(t, "values", recordtest.Values(f.shutDown().open().contents(ToEnd)), []string{"a", "b", "c"})
	expect(t, "start", f.Bounds().Start, 10)
}

func TestRetriesAreRecognisedAfterFailoverTruncationAndRestart(t *testing.T) {
	leader, follower := newFixture(t, smallSegments()), newFixture(t, smallSegments())
	leader.writeEpochs(11)
	follower.follow(leader.contents(ToEnd))
	follower.expectPrefix(11)
	must(t, follower.TruncateTo(9))
	follower.expectPrefix(9)
	follower.shutDown().open().expectPrefix(10)
	_, err := follower.AppendAsLeader(numbered(5), 9)
	expectError(t, err, kerr.OutOfOrderSequenceNumber)
}

func TestMaintenanceSyncsExpiresAndThenRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, smallSegments())
		after := func(d time.Duration) kafka.Offset {
			time.Sleep(d)
			must(t, f.Maintain(time.Now()))
			return f.SyncedEnd().Offset
		}
		f.write(0, 1)
		expect(t, "synced after 59 s", after(59*time.Second), 0)
		expect(t, "synced after a minute", after(time.Second), 1)

		cfg := smallSegments()
		cfg.FlushMessages, cfg.FlushInterval = 2, 5*time.Second
		f.SetConfig(cfg)
		f.write(0, 1)
		expect(t, "synced before flush.ms", after(4*time.Second), 1)
		expect(t, "synced at flush.ms", after(time.Second), 2)
		f.write(0, 2)
		expect(t, "synced at flush.messages", after(0), 4)

		after(59 * time.Minute)
		_, err := f.AppendAsLeader(numbered(50), 0)
		expectError(t, err, kerr.OutOfOrderSequenceNumber)
		expect(t, "I/O of an idle log", f.operations(func() { after(expiryInterval) }), nil)
		expect(t, "buffers of an idle log", cap(f.recent)+cap(f.active().offsets.pending), 0)
		_, err = f.AppendAsLeader(numbered(50), 0)
		must(t, err)
	})
}

func TestLogsShareABoundedNumberOfOpenFiles(t *testing.T) {
	f := newFixture(t, smallSegments())
	env := f.newEnv()
	for n := range 20 {
		l, err := Create(env, fmt.Sprint("/data/many-", n), testTopicID, f.cfg)
		must(t, err)
		_, err = l.AppendAsLeader(numbered(0), 0)
		must(t, err)
	}
	expect(t, "open files", f.mem().OpenFiles(), 4)
}

func TestAnAppendIsOneWriteAndAReadNearTheEndIsNone(t *testing.T) {
	cfg := smallSegments()
	cfg.SegmentBytes = 1 << 20
	f := newFixture(t, cfg)
	f.write(0, 10)
	expect(t, "operations", f.operations(func() {
		f.write(0, 1)
		_, err := f.FollowHighWatermark(9)
		must(t, err)
		result, err := f.Read(ReadRequest{Offset: 8, MaxBytes: 1 << 20})
		must(t, err)
		result.Records.Release()
	}), []memfs.Op{{Kind: memfs.OpWrite, Path: f.pathAt(0, logSuffix), Bytes: batchSize}})
}

func TestTheSteadyStateAllocatesNothing(t *testing.T) {
	const warmUp, measured = 600, 2400
	cfg := smallSegments()
	cfg.SegmentBytes = 1 << 20
	f := newFixtureOn(t, vfs.OS, t.TempDir(), cfg)
	defer f.Discard()
	var batches [][]byte
	for n := range warmUp + measured {
		batches = append(batches, numbered(n))
	}
	run := func() {
		for range warmUp {
			appended, appendErr := f.AppendAsLeader(batches[f.end()], 0)
			f.RaiseHighWatermark(f.Bounds().End)
			result, readErr := f.Read(ReadRequest{Offset: appended.First, MaxBytes: 1 << 20})
			if appendErr != nil || readErr != nil {
				t.Fatal(appendErr, readErr)
			}
			result.Records.Release()
		}
	}
	run()
	// The count is the whole process's, and the runtime allocates now and then.
	expect(t, "allocations in 600 appends and reads", min(testing.AllocsPerRun(1, run), testing.AllocsPerRun(1, run)), 0)
}
