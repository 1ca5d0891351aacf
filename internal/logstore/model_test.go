package logstore

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/logstore/producer"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
	"highwater/test/property"
)

// model is a log as a plain list of batches, beside the real one.
type model struct {
	*fixture
	batches              []record.Batch
	start, highWatermark kafka.Offset
	synced               kafka.Offset
	epoch                kafka.LeaderEpoch
	lostPower            bool // which can damage an index that was not yet synced
}

func TestLogAgreesWithAListOfBatches(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		cfg := *topicconfig.Resolve()
		cfg.SegmentBytes = rapid.SampledFrom([]int64{1, 250, 700, 1 << 20}).Draw(t, "segment bytes")
		cfg.IndexIntervalBytes = rapid.SampledFrom([]int{0, 150, 4096}).Draw(t, "index interval")
		cfg.SegmentIndexBytes = rapid.SampledFrom([]int{4, 48, 1 << 20}).Draw(t, "index bytes")
		m := &model{fixture: newFixture(t, &cfg)}
		t.Repeat(map[string]func(*rapid.T){
			"": m.compare, "lead": m.lead, "lead again": m.lead, "follow": m.fetchFromLeader,
			"commit": m.commit, "raise start": m.raiseStart, "truncate": m.truncate, "reset": m.reset,
			"sync": m.sync, "restart": m.restart, "crash": m.crash,
		})
		m.Discard()
		expect(t, "open files", m.mem().OpenFiles(), 0)
	})
}

func drawBatch(t *rapid.T, b record.Builder) record.Batch {
	for _, timestamp := range rapid.SliceOfN(rapid.Int64Range(0, 50), 1, 3).Draw(t, "timestamps") {
		b.Append(timestamp, nil, make([]byte, timestamp))
	}
	return b.Build()
}

// drawOffset favours the places where something changes.
func (m *model) drawOffset(t *rapid.T) kafka.Offset {
	near := []kafka.Offset{m.end(), m.start}
	for _, b := range slices.Backward(m.batches) {
		near = append(near, b.BaseOffset())
	}
	return max(0, rapid.SampledFrom(near).Draw(t, "near")+kafka.Offset(rapid.IntRange(-1, 1).Draw(t, "by")))
}

// lastOfProducer returns the batches whose retries must be recognised.
func (m *model) lastOfProducer() []record.Batch {
	own := slices.DeleteFunc(slices.Clone(m.batches), func(b record.Batch) bool { return b.ProducerID() < 0 })
	return own[max(0, len(own)-producer.Window):]
}

func (m *model) lead(t *rapid.T) {
	m.epoch += kafka.LeaderEpoch(rapid.IntRange(0, 1).Draw(t, "new epoch"))
	must(t, m.BeginEpoch(m.epoch))
	for range rapid.IntRange(0, 4).Draw(t, "batches") {
		next := record.Producer{ID: 1}
		if own := m.lastOfProducer(); len(own) > 0 {
			next.Sequence = own[len(own)-1].LastSequence() + 1
		}
		b, end := drawBatch(t, record.Builder{Producer: &next}), m.end()
		got, err := m.AppendAsLeader(b, m.epoch)
		must(t, err)
		expect(t, "appended", got, Appended{First: end, Last: end + kafka.Offset(b.Count()) - 1, Timestamp: b.MaxTimestamp()})
		m.batches = append(m.batches, b)
	}
}

func (m *model) fetchFromLeader(t *rapid.T) {
	var data []byte
	next := m.end()
	for range rapid.IntRange(1, 5).Draw(t, "batches") {
		m.epoch += kafka.LeaderEpoch(rapid.IntRange(0, 1).Draw(t, "new epoch"))
		next += rapid.SampledFrom([]kafka.Offset{0, 0, 0, 0, 3, 1 << 30, 1<<31 - 1, 1 << 33}).Draw(t, "gap")
		b := drawBatch(t, record.Builder{BaseOffset: next, LeaderEpoch: m.epoch})
		m.batches, data, next = append(m.batches, b), append(data, b...), b.LastOffset()+1
	}
	m.follow(data)
}

func (m *model) commit(t *rapid.T) {
	offset := m.drawOffset(t)
	want := min(max(offset, m.start), m.end())
	if rapid.Bool().Draw(t, "as leader") {
		_, read := m.fetch(ReadRequest{Offset: want})
		expect(t, "raised", m.RaiseHighWatermark(read.From), want > m.highWatermark)
		m.highWatermark = max(m.highWatermark, want)
		return
	}
	changed, err := m.FollowHighWatermark(offset)
	must(t, err)
	expect(t, "changed", changed, want != m.highWatermark)
	m.highWatermark = want
	m.takeCheckpoint()
}

func (m *model) raiseStart(t *rapid.T) {
	offset := m.drawOffset(t)
	must(t, m.RaiseStart(offset))
	m.start = max(m.start, min(offset, m.highWatermark))
}

func (m *model) keepBelow(offset kafka.Offset) {
	m.batches = slices.DeleteFunc(m.batches, func(b record.Batch) bool { return b.LastOffset() >= offset })
}

func (m *model) truncate(t *rapid.T) {
	offset := m.drawOffset(t)
	must(t, m.TruncateTo(offset))
	if offset < m.start {
		m.emptyAt(offset)
		return
	}
	m.keepBelow(offset)
	end := m.end()
	if end > offset {
		t.Fatalf("the log ends at %d after a cut at %d", end, offset)
	}
	m.start, m.highWatermark, m.synced = min(m.start, end), min(m.highWatermark, end), min(m.synced, end)
}

func (m *model) reset(t *rapid.T) {
	if rapid.IntRange(0, 3).Draw(t, "rarely") == 3 {
		offset := m.drawOffset(t)
		must(t, m.ResetTo(offset))
		m.emptyAt(offset)
	}
}

func (m *model) emptyAt(offset kafka.Offset) {
	m.batches, m.start, m.highWatermark, m.synced = nil, offset, offset, offset
}

func (m *model) sync(t *rapid.T) {
	if rapid.Bool().Draw(t, "only chores") {
		must(t, m.Maintain(time.Now().Add(tidyInterval)))
	} else {
		must(t, m.Sync())
		m.synced = m.end()
		expect(t, "synced end", m.SyncedEnd(), m.Bounds().End)
	}
	if rapid.Bool().Draw(t, "checkpoint") {
		m.takeCheckpoint()
	}
}

func (m *model) restart(*rapid.T) {
	m.synced = m.end()
	m.shutDown().open()
}

func (m *model) crash(t *rapid.T) {
	disk, survives := m.mem().Clone(), m.end()
	seed := rapid.Uint64Range(0, 50).Draw(t, "seed")
	switch seed {
	case 0:
	case 1:
		disk, survives = disk.PowerCut(), m.synced
	default:
		disk, survives = disk.PowerCutRandom(rand.New(rand.NewPCG(seed, 0))), m.synced
	}
	m.lostPower = m.lostPower || seed > 0
	mustKeep := len(m.batches) > 0 && m.batches[0].LastOffset() < survives
	from := m.checkpoint
	m.fixture = m.on(disk)
	if err := m.tryOpen(); !mustKeep && (errors.Is(err, ErrIncomplete) || errors.Is(err, fs.ErrNotExist)) {
		m.fixture = newFixtureOn(t, memfs.New(), "/data", m.cfg)
		m.emptyAt(0)
		return
	} else if err != nil {
		t.Fatalf("recovery failed: %v", err)
	}

	firstBase := m.segmentBases()[0]
	if m.end() < survives {
		t.Fatalf("the log ends at %d, but %d had to survive", m.end(), survives)
	}
	if len(m.batches) > 0 && m.batches[0].BaseOffset() < firstBase {
		// Only records that were deleted, or never synced, can go from the front.
		if mustKeep && firstBase > from.Start {
			t.Fatalf("the log lost its records below %d", firstBase)
		}
		m.batches = slices.DeleteFunc(m.batches, func(b record.Batch) bool { return b.BaseOffset() < firstBase })
	}
	m.keepBelow(m.end())
	m.start = max(from.Start, firstBase)
	m.highWatermark = min(max(from.HighWatermark, m.start), m.end())
}

// pointOf works out a point from the names of the files alone.
func (m *model) pointOf(offset kafka.Offset) Point {
	p := Point{Offset: offset}
	for _, base := range m.segmentBases() {
		if base <= offset {
			p.SegmentBase = base
		}
	}
	for _, b := range m.batches {
		if b.BaseOffset() >= p.SegmentBase && b.LastOffset() < offset {
			p.Position += Position(len(b))
		}
	}
	return p
}

func (m *model) between(from, limit kafka.Offset) (data []byte) {
	for _, b := range m.batches {
		if from <= b.LastOffset() && b.LastOffset() < limit {
			data = append(data, b...)
		}
	}
	return data
}

func (m *model) compare(t *rapid.T) {
	m.scrubAll()
	expect(t, "damage", m.Damage(), nil)
	end, lastEpoch := slices.Max(m.segmentBases()), kafka.NoEpoch
	if n := len(m.batches); n > 0 {
		end, lastEpoch = max(end, m.batches[n-1].LastOffset()+1), m.batches[n-1].LeaderEpoch()
	}
	committed := m.pointOf(m.highWatermark)
	expect(t, "bounds", m.Bounds(), Bounds{Start: m.start, LastStable: committed, HighWatermark: committed, End: m.pointOf(end)})
	expect(t, "last batch's epoch", m.LastBatchEpoch(), lastEpoch)
	expect(t, "size", m.Size(), int64(len(m.between(0, end))))
	expectBytes(t, "contents", m.contents(ToEnd), m.between(m.start, end))
	expectBytes(t, "committed contents", m.contents(ToHighWatermark), m.between(m.start, m.highWatermark))
	for _, b := range m.batches {
		if b.LastOffset() >= m.start {
			expect(t, "epoch of a batch", m.EpochAt(b.LastOffset()), b.LeaderEpoch())
		}
	}
	for _, b := range m.lastOfProducer() {
		got, err := m.AppendAsLeader(slices.Clone(b), m.epoch)
		must(t, err)
		expect(t, "retry", got, Appended{First: b.BaseOffset(), Last: b.LastOffset(), Timestamp: b.MaxTimestamp(), Duplicate: true})
	}
	m.compareRead(t)
	m.compareTimeSearch(t)
	if m.needsRepair && !m.lostPower {
		t.Fatalf("an index is wrong, though nothing damaged it")
	}
}

func (m *model) compareRead(t *rapid.T) {
	req := ReadRequest{Offset: m.drawOffset(t), MaxBytes: rapid.IntRange(0, 400).Draw(t, "max bytes"), AtLeastOne: true}
	if req.Offset < m.start || req.Offset > m.end() {
		result, err := m.Read(req)
		expectError(t, err, kerr.OffsetOutOfRange)
		expect(t, "bounds beside the error", result.Bounds, m.Bounds())
		return
	}
	got, result := m.fetch(req)
	expect(t, "point of the read", result.From, m.pointOf(req.Offset))
	want, first := m.between(req.Offset, m.end()), 0
	if len(want) > 0 {
		first = record.Batch(want).Size()
	}
	if !bytes.HasPrefix(want, got) || len(got) < first || len(got) > max(first, req.MaxBytes) {
		t.Fatalf("%+v gave %d bytes of %d, whose first batch has %d", req, len(got), len(want), first)
	}
}

func (m *model) compareTimeSearch(t *rapid.T) {
	timestamp, limit := rapid.Int64Range(0, 51).Draw(t, "timestamp"), m.drawOffset(t)
	first, greatest := noTimedOffset, noTimedOffset
	for _, b := range m.batches {
		must(t, b.Each(func(r record.Record) bool {
			if found := (TimedOffset{r.Offset, r.Timestamp, b.LeaderEpoch()}); m.start <= r.Offset && r.Offset < limit {
				if first == noTimedOffset && r.Timestamp >= timestamp {
					first = found
				}
				if r.Timestamp > greatest.Timestamp {
					greatest = found
				}
			}
			return true
		}))
	}
	got, _, err := m.OffsetForTime(timestamp, limit)
	must(t, err)
	expect(t, "offset for time", got, first)
	got, _, err = m.GreatestTimestamp(limit)
	must(t, err)
	expect(t, "greatest timestamp", got, greatest)
}
