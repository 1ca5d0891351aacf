package logstore

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

// writeKiB appends n batches of about 1 KiB, from one producer, 100 to an epoch.
func (f *fixture) writeKiB(n int, timestamp func(kafka.Offset) int64) {
	for range n {
		_, err := f.AppendAsLeader(kibBatch(f.end(), timestamp(f.end())), kafka.LeaderEpoch(f.end()/100))
		must(f.t, err)
	}
}

func kibBatch(sequence kafka.Offset, timestamp int64) record.Batch {
	b := record.Builder{Producer: &record.Producer{ID: 7, Sequence: int32(sequence)}}
	b.Append(timestamp, nil, make([]byte, 1000))
	return b.Build()
}

func rising(offset kafka.Offset) int64 { return 1000 + int64(offset) }

func (f *fixture) letAMinutePass() { must(f.t, f.Maintain(time.Now().Add(maxUnsyncedAge))) }

func (f *fixture) bytesReadByOpen() (read int) {
	for _, op := range f.operations(func() { f.open() }) {
		if op.Kind == memfs.OpRead {
			read += op.Bytes
		}
	}
	return read
}

func TestRecoveryReadsOnlyTheTailOfALargeActiveSegment(t *testing.T) {
	for name, c := range map[string]struct {
		flushMessages string
		timestamp     func(kafka.Offset) int64
	}{
		"unsynced":           {"1000000", rising},
		"synced at once":     {"1", rising},
		"falling timestamps": {"1000000", func(offset kafka.Offset) int64 { return 1e6 - int64(offset) }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, topicconfig.Resolve(map[string]string{"flush.messages": c.flushMessages}))
			for range 800 {
				for range 10 {
					_, err := f.AppendAsLeader(kibBatch(f.end(), c.timestamp(f.end())), 0)
					must(t, err)
				}
				must(t, f.Maintain(time.Now()))
			}
			f.letAMinutePass()
			f.takeCheckpoint()
			f.writeKiB(50, c.timestamp)
			for end, disk := range map[kafka.Offset]*memfs.FS{8050: f.mem().Clone(), 8000: f.mem().PowerCut()} {
				after := f.on(disk)
				if read := after.bytesReadByOpen(); read > 250<<10 {
					t.Errorf("read %d bytes of %d to recover offsets 8000 to %d", read, f.Size(), end)
				}
				expect(t, "end", after.end(), end)
			}
		})
	}
}

// expectKiB checks all that a log derives from the batches of writeKiB.
func (f *fixture) expectKiB(timestamp func(kafka.Offset) int64) {
	f.t.Helper()
	f.writeKiB(10, timestamp)
	end, newest := f.end(), kafka.NoTimestamp
	for offset := range end {
		if timestamp(offset) <= newest {
			continue
		}
		found, _, err := f.OffsetForTime(newest+2, endOfTime)
		must(f.t, err)
		if timestamp(offset) > newest+1 {
			expect(f.t, "offset for a time", found.Offset, offset)
		}
		newest = timestamp(offset)
	}
	for offset := kafka.Offset(0); offset < end; offset += 33 {
		got, _ := f.fetch(ReadRequest{Offset: offset, AtLeastOne: true})
		expect(f.t, "offset", record.Batch(got).BaseOffset(), offset)
		expect(f.t, "epoch", f.EpochAt(offset), kafka.LeaderEpoch(offset/100))
	}
}

func TestRecoveryFromWithinASegmentAgreesWithTheLogAtEveryCrash(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	times := make([]int64, 300)
	for i := range times {
		times[i] = int64(10*i + random.IntN(500))
	}
	for _, spike := range []int64{0, 3200} {
		times[40] += spike // The greatest timestamp then lies in what recovery passes over.
		timestamp := func(offset kafka.Offset) int64 { return times[offset] }
		f := newFixture(t, topicconfig.Resolve())
		f.writeKiB(120, timestamp)
		f.letAMinutePass()
		f.writeKiB(90, timestamp)
		must(t, f.Sync())
		f.takeCheckpoint()
		f.writeKiB(30, timestamp)
		for _, killed := range f.killedAtEachStep(f.letAMinutePass) {
			for _, after := range killed.afterPowerCuts()[:5] {
				if after.open().end() < 210 {
					t.Fatalf("the log ends at %d, but was synced to 210", after.end())
				}
				retry, err := after.AppendAsLeader(kibBatch(after.end()-1, 0), 2)
				must(t, err)
				expect(t, "a retry is recognised", retry.Duplicate, true)
				after.expectKiB(timestamp)
			}
		}
	}
}

func TestRecoveryWithinASegmentTrustsNoSideFile(t *testing.T) {
	timestamp := func(offset kafka.Offset) int64 { return 10 * int64(offset%150) }
	f := newFixture(t, topicconfig.Resolve())
	f.writeKiB(220, timestamp)
	f.letAMinutePass()
	f.takeCheckpoint()
	f.writeKiB(20, timestamp)
	for _, name := range f.fileNames("") {
		if strings.HasSuffix(name, logSuffix) || name == metadataFileName {
			continue
		}
		sound := f.readFile(name)
		versions := [][]byte{nil, {}, make([]byte, len(sound)), sound[:len(sound)/48*24]}
		for back := 1; back <= 12; back++ {
			flipped := slices.Clone(sound)
			flipped[len(sound)-back] ^= 1
			versions = append(versions, flipped)
		}
		for _, version := range versions {
			after := f.on(f.mem().Clone())
			after.t = labelled{t, name}
			after.replaceFile(name, version)
			expect(after.t, "end", after.open().end(), 240)
			after.expectKiB(timestamp)
		}
	}
}

func TestNoAppendSyncsOrWaitsForASync(t *testing.T) {
	cfg := *topicconfig.Resolve()
	cfg.SegmentBytes = 2 * minSkippedBytes
	f := newFixture(t, &cfg)
	// Each sync is held while a segment's worth is appended, which would deadlock
	// if an append waited for it, and recur if one synced.
	appending, syncs := true, 0
	f.mem().SetHook(func(op memfs.Op) error {
		if op.Kind != memfs.OpSync && op.Kind != memfs.OpSyncDir {
			return nil
		}
		if appending {
			t.Fatalf("an append syncs: %+v", op)
		}
		appending, syncs = true, syncs+1
		f.writeKiB(130, rising)
		appending = false
		return nil
	})
	f.writeKiB(200, rising)
	appending = false
	f.letAMinutePass()
	if syncs == 0 || f.rolls <= syncs {
		t.Fatalf("%d rolls during %d syncs", f.rolls, syncs)
	}
}

func TestThePurgedOffsetSurvivesAPowerCutAndErrsHighIfDamaged(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(0, 9)
	must(t, f.Sync())
	must(t, f.RaisePurged(5))
	must(t, f.RaisePurged(3))
	f = f.on(f.mem().PowerCut()).open()
	expect(t, "after a power cut", f.Purged(), 5)
	f.shutDown().replaceFile(purgedFileName, []byte("0\n"))
	expect(t, "after damage", f.open().Purged(), 9)
}
