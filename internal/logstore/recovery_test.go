package logstore

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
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

// writeEpochs writes n numbered batches, three to an epoch.
func (f *fixture) writeEpochs(n int) {
	for range n {
		f.write(kafka.LeaderEpoch(f.end()/3), 1)
	}
}

// expectPrefix checks everything that a log derives from the first n batches
// of writeEpochs, and that it takes the next.
func (f *fixture) expectPrefix(n int) {
	f.t.Helper()
	expect(f.t, "end", f.end(), kafka.Offset(n))
	for i := range n {
		offset, epoch, want := kafka.Offset(i), kafka.LeaderEpoch(i/3), numbered(i)
		want.Stamp(offset, epoch)
		got, _ := f.fetch(ReadRequest{Offset: offset, AtLeastOne: true})
		expectBytes(f.t, "batch", got, want)
		found, _, err := f.OffsetForTime(int64(1000+i), endOfTime)
		must(f.t, err)
		if found.Offset != offset || f.EpochAt(offset) != epoch {
			f.t.Fatalf("record %d is found by time at %d, and has epoch %d", i, found.Offset, f.EpochAt(offset))
		}
	}
	expect(f.t, "last epoch", f.LastEpoch(), kafka.LeaderEpoch((n+2)/3-1))
	for i := max(0, n-5); i <= n; i++ {
		got, err := f.AppendAsLeader(numbered(i), kafka.LeaderEpoch(n/3))
		must(f.t, err)
		if got.First != kafka.Offset(i) || got.Duplicate != (i < n) {
			f.t.Fatalf("batch %d, sent to a log of %d, gave %+v", i, n, got)
		}
	}
}

func expectDamage(t *testing.T, err error, name string, position int) {
	t.Helper()
	damage, ok := errors.AsType[*DamageError](err)
	if !ok || filepath.Base(damage.Path) != name || damage.Position != Position(position) {
		t.Fatalf("got %v, want damage to %s at %d", err, name, position)
	}
	expect(t, "code", kafka.ErrorCode(err), kerr.KafkaStorageError.Code)
}

func TestATailTornAtAnyByteLeavesItsWholeBatches(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.writeEpochs(5)
	must(t, f.Sync())
	f.takeCheckpoint()
	f.writeEpochs(3)
	must(t, f.Close()) // Leaves side files that describe what will be lost.
	name := nameAt(4, logSuffix)
	whole := f.readFile(name)
	for size := batchSize; size < len(whole); size++ {
		zeroed := append(slices.Clone(whole[:size]), make([]byte, len(whole)-size)...)
		for _, torn := range [][]byte{whole[:size], zeroed} {
			intact := 0
			for intact < 4 && bytes.HasPrefix(torn, whole[:(intact+1)*batchSize]) {
				intact++
			}
			after := f.on(f.mem().Clone())
			after.replaceFile(name, torn)
			after.open().expectPrefix(4 + intact)
		}
	}
}

func TestBatchesMissingFromARolledSegmentEndTheLog(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.writeEpochs(14)
	name := nameAt(4, logSuffix)
	for kept := -1; kept < 4; kept++ {
		after := f.on(f.mem().Clone())
		if kept < 0 {
			after.replaceFile(name, nil)
		} else {
			after.replaceFile(name, f.readFile(name)[:kept*batchSize])
		}
		after.open().expectPrefix(4 + max(kept, 0))
	}
}

func TestOnlyASyncMovesTheRecoveryPoint(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.writeEpochs(9)
	expect(t, "after two rolls", f.RecoveryPoint(), 0)
	recovered := f.on(f.mem().Clone()).open()
	expect(t, "after recovery", recovered.SyncedEnd().Offset, 0)
	must(t, recovered.Sync())
	expect(t, "after a sync", recovered.RecoveryPoint(), 9)
	recovered.takeCheckpoint()
	recovered.on(recovered.mem().PowerCut()).open().expectPrefix(9)
}

func TestBadSideFilesAreNoticedAndRebuilt(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.writeEpochs(11)
	f.shutDown()
	for _, name := range f.fileNames("") {
		if strings.HasSuffix(name, logSuffix) || name == metadataFileName {
			continue
		}
		sound := f.readFile(name)
		versions := [][]byte{nil, make([]byte, len(sound)), append(slices.Clone(sound), make([]byte, 24)...)}
		for at := range sound {
			flipped := slices.Clone(sound)
			flipped[at] ^= 1
			versions = append(versions, flipped, sound[:at])
			if strings.HasSuffix(name, snapshotSuffix) && at > 12 {
				break // The rest is all under the checksum.
			}
		}
		for _, version := range versions {
			after := f.on(f.mem().Clone())
			after.t = labelled{t, fmt.Sprintf("with %s as %q", name, version)}
			after.replaceFile(name, version)
			after.open().expectPrefix(11)
		}
	}
}

// labelled says which of many cases failed.
type labelled struct {
	*testing.T
	label string
}

func (l labelled) Fatalf(format string, args ...any) {
	l.Helper()
	l.T.Fatalf("%s: %s", l.label, fmt.Sprintf(format, args...))
}

func TestMaintenanceRewritesWhatWasFoundWrong(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.writeEpochs(11)
	f.shutDown()
	for _, name := range []string{nameAt(4, offsetIndexSuffix), nameAt(4, timeIndexSuffix), epochFileName} {
		after := f.on(f.mem().Clone())
		wrong := f.readFile(name)
		wrong[7] ^= 1
		after.replaceFile(name, wrong)
		after.open().expectPrefix(11)
		must(t, after.Maintain(time.Now()))
		must(t, after.Sync())
		expectBytes(t, name, after.readFile(name), f.readFile(name))
	}
}

func TestACleanStartReadsNoSegmentThrough(t *testing.T) {
	cfg := *topicconfig.Resolve()
	cfg.SegmentBytes = 1 << 20
	f := newFixture(t, &cfg)
	for n := range 3900 {
		b := record.Builder{Producer: &record.Producer{ID: 1, Sequence: int32(n)}}
		b.Append(1000, nil, make([]byte, 1000))
		_, err := f.AppendAsLeader(b.Build(), kafka.LeaderEpoch(n/1500))
		must(t, err)
	}
	_, err := f.FollowHighWatermark(2000)
	must(t, err)
	before := f.Bounds()
	f.shutDown()
	read := 0
	for _, op := range f.operations(func() { f.open() }) {
		if read += op.Bytes; op.Kind.Mutates() {
			t.Errorf("a clean start changes a file: %+v", op)
		}
	}
	if read > int(cfg.SegmentBytes)/10 {
		t.Errorf("read %d bytes to open a log of %d", read, f.Size())
	}
	expect(t, "bounds", f.Bounds(), before)
}

func TestCreationSyncsNothingYetSyncedRecordsAlwaysHaveTheirTopicID(t *testing.T) {
	f := newFixture(t, smallSegments())
	for _, op := range f.operations(func() {
		other, err := Create(f.newEnv(), "/data/topic-1", testTopicID, f.cfg)
		must(t, err)
		must(t, errors.Join(other.BeginEpoch(0), other.Sync(), other.Close()))
	}) {
		if op.Kind == memfs.OpSync || op.Kind == memfs.OpSyncDir {
			t.Errorf("an empty log syncs: %+v", op)
		}
	}
	must(t, f.disk.SyncDir("/data"))
	expectError(t, f.on(f.mem().PowerCut()).tryOpen(), ErrIncomplete)

	f.write(0, 1)
	for _, killed := range f.killedAtEachStep(func() { must(t, f.Sync()) }) {
		for _, after := range killed.afterPowerCuts() {
			if err := after.tryOpen(); !errors.Is(err, ErrIncomplete) {
				must(t, err)
				expect(t, "topic id", after.TopicID(), testTopicID)
			}
		}
	}
	for seed := range uint64(50) {
		after := f.on(f.mem().PowerCutRandom(rand.New(rand.NewPCG(seed, 0))))
		expect(t, "topic id", after.open().TopicID(), testTopicID)
	}
	_, err := Create(f.newEnv(), f.dir, kafka.NewUUID(), f.cfg)
	expectError(t, err, fs.ErrExist)
	f.replaceFile(metadataFileName, nil)
	expectDamage(t, f.on(f.disk).tryOpen(), metadataFileName, 0)
}

func TestALostSegmentNeverPassesForAGapInOffsets(t *testing.T) {
	cfg := smallSegments()
	cfg.SegmentBytes = 1
	f := newFixture(t, cfg)
	f.follow(fetched(0, 0, "a"))
	must(t, f.Sync())
	values := []string{"a", "b", "c", "d", "e", "f"}
	random := rand.New(rand.NewPCG(1, 2))
	f.mem().SetHook(func(op memfs.Op) error {
		for n := 0; n < 10 && op.Kind.Mutates(); n++ {
			got := recordtest.Values(f.on(f.mem().PowerCutRandom(random)).open().contents(ToEnd))
			expect(t, "values", got, values[:len(got)])
		}
		return nil
	})
	for i, offset := range []kafka.Offset{1 << 31, 1<<31 + 1, 1 << 40, 1<<40 + 1, 1<<40 + 2} {
		f.follow(fetched(offset, 0, values[i+1]))
	}
	must(t, f.TruncateTo(1))
}
