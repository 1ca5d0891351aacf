package logstore

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func expect[T any](t tester, what string, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return // Much quicker than a diff.
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(epochStart{})); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func expectBytes(t tester, what string, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("%s: got %d bytes %q, want %d bytes %q", what, len(got), got, len(want), want)
	}
}

func expectError(t tester, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

var testTopicID = kafka.UUID{1, 2, 3}

// fixture is a log together with its directory's part: the checkpoint.
type fixture struct {
	*Log
	t          tester
	disk       vfs.FS
	dir        string
	cfg        *topicconfig.Config
	checkpoint Checkpoint
	failures   []error
	rolls      int
}

// smallSegments hold four of the batches that write makes, and index each.
func smallSegments() *topicconfig.Config {
	cfg := *topicconfig.Resolve()
	cfg.SegmentBytes, cfg.IndexIntervalBytes = int64(4*batchSize), 1
	return &cfg
}

var batchSize = len(numbered(0))

// numbered returns a batch of one record, the nth of producer 7, with a
// timestamp of 1000 + n.
func numbered(n int) record.Batch {
	b := record.Builder{Producer: &record.Producer{ID: 7, Sequence: int32(n)}}
	b.Append(int64(1000+n), nil, []byte("value"))
	return b.Build()
}

// fetched returns a batch as a leader would send it.
func fetched(offset kafka.Offset, epoch kafka.LeaderEpoch, values ...string) record.Batch {
	return recordtest.Build(record.Builder{BaseOffset: offset, LeaderEpoch: epoch}, values...)
}

func newFixture(t tester, cfg *topicconfig.Config) *fixture {
	t.Helper()
	return newFixtureOn(t, memfs.New(), "/data", cfg)
}

func newFixtureOn(t tester, disk vfs.FS, parent string, cfg *topicconfig.Config) *fixture {
	t.Helper()
	f := &fixture{t: t, disk: disk, dir: filepath.Join(parent, "topic-0"), cfg: cfg}
	must(t, disk.MkdirAll(parent))
	must(t, disk.SyncDir(filepath.Dir(parent)))
	var err error
	f.Log, err = Create(f.newEnv(), f.dir, testTopicID, cfg)
	must(t, err)
	return f
}

func (f *fixture) newEnv() Env {
	return Env{
		FS: f.disk, Handles: NewHandleCache(4), ProducerExpiry: time.Hour,
		OnFailure:      func(err error) { f.failures = append(f.failures, err) },
		OnRoll:         func(*Log) { f.rolls++ },
		SaveCheckpoint: func(*Log) error { f.takeCheckpoint(); return nil },
	}
}

func (f *fixture) mem() *memfs.FS { return f.disk.(*memfs.FS) }

func (f *fixture) takeCheckpoint() {
	b := f.Bounds()
	f.checkpoint = Checkpoint{RecoveryPoint: f.RecoveryPoint(), Start: b.Start, HighWatermark: b.HighWatermark.Offset}
}

// on returns the fixture as a node would find it on another disk, not yet open.
func (f *fixture) on(disk vfs.FS) *fixture {
	return &fixture{t: f.t, disk: disk, dir: f.dir, cfg: f.cfg, checkpoint: f.checkpoint}
}

func (f *fixture) tryOpen() (err error) {
	f.Log, err = Open(f.newEnv(), f.dir, f.checkpoint, f.cfg)
	f.checkpoint.Clean = false
	return err
}

func (f *fixture) open() *fixture {
	f.t.Helper()
	must(f.t, f.tryOpen())
	return f
}

func (f *fixture) shutDown() *fixture {
	f.t.Helper()
	must(f.t, f.Close())
	f.takeCheckpoint()
	f.checkpoint.Clean = true
	return f
}

func (f *fixture) end() kafka.Offset { return f.Bounds().End.Offset }

// write appends n numbered batches as leader.
func (f *fixture) write(epoch kafka.LeaderEpoch, n int) {
	f.t.Helper()
	for range n {
		_, err := f.AppendAsLeader(numbered(int(f.end())), epoch)
		must(f.t, err)
	}
}

func (f *fixture) follow(batches ...[]byte) {
	f.t.Helper()
	data := bytes.Join(batches, nil)
	n, err := f.AppendAsFollower(data, 1<<30)
	must(f.t, err)
	expect(f.t, "bytes appended", n, len(data))
}

func (f *fixture) fetch(req ReadRequest) ([]byte, ReadResult) {
	f.t.Helper()
	result, err := f.Read(req)
	must(f.t, err)
	defer result.Records.Release()
	data := make([]byte, result.Records.Len())
	must(f.t, result.Records.ReadInto(data))
	return data, result
}

// contents returns every batch from the log's start to the isolation's limit.
func (f *fixture) contents(isolation Isolation) (all []byte) {
	f.t.Helper()
	for offset := f.Bounds().Start; ; {
		data, _ := f.fetch(ReadRequest{Offset: offset, Isolation: isolation, MaxBytes: 1 << 30})
		if len(data) == 0 {
			return all
		}
		all = append(all, data...)
		for len(data) > 0 {
			b, rest, err := record.Next(data)
			must(f.t, err)
			offset, data = b.LastOffset()+1, rest
		}
	}
}

func (f *fixture) readFile(name string) []byte {
	f.t.Helper()
	data, err := vfs.ReadFile(f.disk, filepath.Join(f.dir, name))
	must(f.t, err)
	return data
}

// replaceFile removes the file if data is nil.
func (f *fixture) replaceFile(name string, data []byte) {
	f.t.Helper()
	if path := filepath.Join(f.dir, name); data == nil {
		must(f.t, f.disk.Remove(path))
	} else {
		must(f.t, writeFile(f.disk, path, data))
	}
}

func (f *fixture) fileNames(suffix string) (names []string) {
	f.t.Helper()
	entries, err := f.disk.List(f.dir)
	must(f.t, err)
	for _, e := range entries {
		if strings.HasSuffix(e.Name, suffix) {
			names = append(names, e.Name)
		}
	}
	return names
}

func (f *fixture) segmentBases() (bases []kafka.Offset) {
	for _, name := range f.fileNames(logSuffix) {
		base, _, _ := parseName(name)
		bases = append(bases, base)
	}
	return bases
}

// operations returns the file operations that do performs.
func (f *fixture) operations(do func()) (ops []memfs.Op) {
	f.mem().SetHook(func(op memfs.Op) error { ops = append(ops, op); return nil })
	defer f.mem().SetHook(nil)
	do()
	return ops
}

var errDisk = &os.PathError{Op: "test", Path: "disk", Err: errors.New("input/output error")}
