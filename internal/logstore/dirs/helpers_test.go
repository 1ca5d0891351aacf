package dirs_test

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/dirs"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	orders   = kafka.TopicPartition{Topic: "orders"}
	payments = kafka.TopicPartition{Topic: "pay-ments.eu", Partition: 12}

	firstID, secondID = kafka.UUID{1}, kafka.UUID{2}
)

const (
	highWatermarkFile = "/a/replication-offset-checkpoint"
	recoveryPointFile = "/a/recovery-point-offset-checkpoint"
	logStartFile      = "/a/log-start-offset-checkpoint"
	cleanMarkFile     = "/a/.kafka_cleanshutdown"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func settings(logDirs ...string) dirs.Settings { return dirs.Settings{NodeID: 1, LogDirs: logDirs} }

func claim(t *testing.T, disk vfs.FS, s dirs.Settings) *dirs.Manager {
	t.Helper()
	m, err := dirs.Claim(disk, s, zap.NewNop())
	must(t, err)
	t.Cleanup(func() { _ = m.Close(kafka.NoBrokerEpoch) })
	return m
}

func start(t *testing.T, disk vfs.FS, logDirs ...string) *dirs.Manager {
	t.Helper()
	m := claim(t, disk, settings(logDirs...))
	must(t, m.SetClusterID("blue"), m.Load())
	return m
}

func create(t *testing.T, m *dirs.Manager, tp kafka.TopicPartition, id kafka.UUID) *logstore.Log {
	t.Helper()
	log, err := m.Create(tp, id, topicconfig.Resolve())
	must(t, err)
	return log
}

// add appends a batch for each letter of text.
func add(t *testing.T, log *logstore.Log, text string) {
	t.Helper()
	for _, letter := range text {
		_, err := log.AppendAsLeader(recordtest.Batch(string(letter)), 0)
		must(t, err)
	}
}

// commit is add, with the batches then synced and below the high watermark.
func commit(t *testing.T, log *logstore.Log, text string) {
	t.Helper()
	add(t, log, text)
	must(t, log.Sync())
	log.RaiseHighWatermark(log.Bounds().End)
}

func letters(t *testing.T, log *logstore.Log) string {
	t.Helper()
	result, err := log.Read(logstore.ReadRequest{Offset: log.Bounds().Start, Isolation: logstore.ToEnd, MaxBytes: 1 << 20})
	must(t, err)
	defer result.Records.Release()
	data := make([]byte, result.Records.Len())
	must(t, result.Records.ReadInto(data))
	return strings.Join(recordtest.Values(data), "")
}

// files returns the contents of everything under dir, by path.
func files(t *testing.T, disk vfs.FS, dir string) map[string]string {
	t.Helper()
	entries, err := disk.List(dir)
	must(t, err)
	found := map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name)
		if entry.IsDir {
			found[path] = ""
			maps.Copy(found, files(t, disk, path))
			continue
		}
		data, err := vfs.ReadFile(disk, path)
		must(t, err)
		found[path] = string(data)
	}
	return found
}

func pathsEndingIn(t *testing.T, disk vfs.FS, suffix string) []string {
	t.Helper()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files(t, disk, "/"))), func(path string) bool { return !strings.HasSuffix(path, suffix) })
}

func put(t *testing.T, disk vfs.FS, path, text string) {
	t.Helper()
	must(t, vfs.EnsureDir(disk, filepath.Dir(path)), vfs.ReplaceFile(disk, path, []byte(text)))
}

// failing makes one kind of operation fail on paths that contain part.
func failing(disk *memfs.FS, kind memfs.Kind, part string, err error) {
	disk.SetHook(func(op memfs.Op) error {
		if op.Kind == kind && strings.Contains(op.Path, part) {
			return err
		}
		return nil
	})
}
