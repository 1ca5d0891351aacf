package cleaner

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/dirs"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func expect[T any](t tester, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

var (
	partition = kafka.TopicPartition{Topic: "t"}
	// dawn is where fake time starts too.
	dawn     = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	settings = Settings{Threads: 1, BufferBytes: 64 << 10, LoadFactor: 0.9, Backoff: time.Second}
)

const day = 24 * time.Hour // the default delete.retention.ms

// compacted returns a topic whose segments hold three batches of one record.
func compacted(changes ...func(*topicconfig.Config)) *topicconfig.Config {
	cfg := topicconfig.Resolve(map[string]string{"cleanup.policy": "compact"})
	cfg.SegmentBytes, cfg.IndexIntervalBytes = 230, 1
	for _, change := range changes {
		change(cfg)
	}
	return cfg
}

// replica is a log in a real directory manager, on a clock that the test moves.
type replica struct {
	*logstore.Log
	t        tester
	disk     *memfs.FS
	dirs     *dirs.Manager
	cfg      *topicconfig.Config
	settings Settings
	now      time.Time
	epoch    kafka.LeaderEpoch
}

func newReplica(t tester, cfg *topicconfig.Config) *replica {
	r := &replica{t: t, disk: memfs.New(), cfg: cfg, settings: settings, now: dawn}
	r.load()
	return r.sibling(partition.Topic)
}

// sibling creates another log in the same directory.
func (r *replica) sibling(topic string) *replica {
	other := *r
	var err error
	other.Log, err = r.dirs.Create(kafka.TopicPartition{Topic: topic}, kafka.NewUUID(), r.cfg)
	must(r.t, err)
	return &other
}

// load leaves the log with the broker's defaults, which here ask for the worst.
func (r *replica) load() {
	r.t.Helper()
	defaults := compacted(func(c *topicconfig.Config) { c.Delete, c.RetentionBytes = true, 0 })
	m, err := dirs.Claim(r.disk, dirs.Settings{NodeID: 1, LogDirs: []string{"/data"}, Defaults: defaults, MaxOpenFiles: 4}, zap.NewNop())
	must(r.t, err)
	r.t.Cleanup(func() { _ = m.Close(1) })
	must(r.t, m.SetClusterID("blue"))
	must(r.t, m.Load())
	r.dirs, r.Log = m, m.Log(partition)
}

// on returns the replica as a start on disk finds it.
func (r replica) on(disk *memfs.FS) *replica {
	r.t.Helper()
	r.disk = disk
	if r.load(); r.Log == nil { // A log that was never synced may be gone.
		return r.sibling(partition.Topic)
	}
	r.SetConfig(r.cfg)
	return &r
}

func (r *replica) restart() {
	must(r.t, r.dirs.Close(1))
	*r = *r.on(r.disk)
}

func (r *replica) end() kafka.Offset { return r.Bounds().End.Offset }

// offer appends one batch of "key=value", or just "key" for a tombstone.
func (r *replica) offer(builder record.Builder, records ...string) logstore.Appended {
	r.t.Helper()
	for _, text := range records {
		key, value, hasValue := bytes.Cut([]byte(text), []byte("="))
		if !hasValue {
			value = nil
		}
		builder.Append(r.now.UnixMilli(), key, value)
	}
	appended, err := r.AppendAsLeader(builder.Build(), r.epoch)
	must(r.t, err)
	return appended
}

// write commits a batch for each record, on every replica.
func (r *replica) write(records ...string) {
	r.t.Helper()
	for _, text := range records {
		r.offer(record.Builder{}, text)
	}
	r.commit()
}

func (r *replica) commit() {
	r.RaiseHighWatermark(r.Bounds().End)
	r.SetFullyReplicated(r.end())
}

// seal rolls the active segment.
func (r *replica) seal() {
	hasty := *r.cfg
	hasty.MaxCompactionLag = 0
	r.SetConfig(&hasty)
	must(r.t, r.RollIfOverdue(r.now.AddDate(250, 0, 0))) // Markers bear the real time.
	r.SetConfig(r.cfg)
}

func (r *replica) tryClean() error {
	p := pass{settings: r.settings, throttle: new(throttle)}
	return p.run(context.Background(), r.Log, r.now)
}

func (r *replica) clean() { r.t.Helper(); must(r.t, r.tryClean()) }

func (r *replica) fetch(offset kafka.Offset, isolation logstore.Isolation) []byte {
	r.t.Helper()
	result, err := r.Read(logstore.ReadRequest{Offset: offset, Isolation: isolation, MaxBytes: 1 << 20})
	must(r.t, err)
	defer result.Records.Release()
	data := make([]byte, result.Records.Len())
	must(r.t, result.Records.ReadInto(data))
	return data
}

func (r *replica) split(data []byte) (batches []record.Batch) {
	for len(data) > 0 {
		b, rest, err := record.Next(data)
		must(r.t, err)
		must(r.t, b.CheckCRC())
		batches, data = append(batches, b), rest
	}
	return batches
}

func (r *replica) batches() (all []record.Batch) {
	r.t.Helper()
	for offset := r.Bounds().Start; offset < r.end(); offset = all[len(all)-1].LastOffset() + 1 {
		batches := r.split(r.fetch(offset, logstore.ToEnd))
		if len(batches) == 0 {
			r.t.Fatalf("a fetch at %d finds nothing before the end, %d", offset, r.end())
		}
		all = append(all, batches...)
	}
	return all
}

// stored is a record in the notation of offer.
type stored struct {
	offset    kafka.Offset
	timestamp int64
	text      string
}

func (s stored) key() string       { key, _, _ := strings.Cut(s.text, "="); return key }
func (s stored) isTombstone() bool { return s.text == s.key() }

func (r *replica) recordsOf(batches []record.Batch) (all []stored) {
	for _, b := range batches {
		if b.IsControl() {
			continue
		}
		must(r.t, b.Each(func(rec record.Record) bool {
			text := string(rec.Key)
			if rec.Value != nil {
				text += "=" + string(rec.Value)
			}
			all = append(all, stored{rec.Offset, rec.Timestamp, text})
			return true
		}))
	}
	return all
}

func (r *replica) String() string { return list(r.recordsOf(r.batches())) }

// list writes records as "offset:key=value".
func list(records []stored) string {
	var texts []string
	for _, s := range records {
		texts = append(texts, fmt.Sprint(s.offset, ":", s.text))
	}
	return strings.Join(texts, " ")
}

func (r *replica) want(records string) { r.t.Helper(); expect(r.t, "records", r.String(), records) }

func (r *replica) files(suffix string) (names []string) {
	entries, err := r.disk.List(r.Path())
	must(r.t, err)
	for _, e := range entries {
		if strings.HasSuffix(e.Name, suffix) {
			names = append(names, e.Name)
		}
	}
	return names
}

// follow copies what the leader has beyond the replica's end.
func (r *replica) follow(leader *replica) {
	for r.end() < leader.end() {
		_, err := r.AppendAsFollower(leader.fetch(r.end(), logstore.ToEnd), leader.epoch)
		must(r.t, err)
	}
	r.commit()
}
