package cleaner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
	"highwater/test/property"
)

// expectCompactionOf checks that the log holds only records of history, with
// each key's last among them. A last tombstone may be gone if its key is.
func (r *replica) expectCompactionOf(history []stored) {
	r.t.Helper()
	want, got := map[string]stored{}, map[string]stored{}
	for _, s := range history {
		want[s.key()] = s
	}
	for _, s := range r.recordsOf(r.batches()) {
		if got[s.key()] = s; !slices.Contains(history, s) {
			r.t.Fatalf("%v was never written", s)
		}
	}
	for key, last := range want {
		if found, ok := got[key]; found != last && (ok || !last.isTombstone()) {
			r.t.Fatalf("the last record of %q is %v, want %v", key, found, last)
		}
	}
}

func TestCompactionKeepsEachKeysLastValueAtItsOffset(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		r := newReplica(t, compacted(func(c *topicconfig.Config) {
			c.SegmentBytes = rapid.Int64Range(100, 1000).Draw(t, "segment bytes")
			c.IndexIntervalBytes = rapid.IntRange(1, 300).Draw(t, "index interval")
			c.DeleteRetention = time.Hour
		}))
		r.settings.BufferBytes = rapid.Int64Range(40, 300).Draw(t, "buffer bytes")
		codec := record.Codec(rapid.IntRange(0, int(record.Zstd)).Draw(t, "codec"))
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var history []stored

		crashTo := func(cut func() *memfs.FS) {
			// Before the cut, because a background sync may finish after it.
			durable, old := r.SyncedEnd().Offset, r.dirs
			r = r.on(cut())
			_ = old.Close(1)
			if r.end() < durable {
				t.Fatalf("the log ends at %d, but %d was synced", r.end(), durable)
			}
			history = slices.DeleteFunc(history, func(s stored) bool { return s.offset >= r.end() })
		}
		write := func(t *rapid.T) {
			for range rapid.IntRange(1, 4).Draw(t, "batches") {
				var texts []string
				for i := range kafka.Offset(1 + random.IntN(4)) {
					text := string(rune('a' + random.IntN(8)))
					if random.IntN(4) > 0 {
						text += fmt.Sprint("=", random.IntN(1000))
					}
					texts, history = append(texts, text), append(history, stored{r.end() + i, r.now.UnixMilli(), text})
				}
				r.offer(record.Builder{Codec: codec * record.Codec(random.IntN(2))}, texts...)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write":     write,
			"commit":    func(t *rapid.T) { write(t); r.commit() },
			"clean":     func(*rapid.T) { r.clean() },
			"wait":      func(*rapid.T) { r.now = r.now.Add(40 * time.Minute) },
			"new epoch": func(*rapid.T) { r.epoch++ },
			"restart":   func(*rapid.T) { r.restart() },
			"power cut": func(*rapid.T) { crashTo(func() *memfs.FS { return r.disk.PowerCutRandom(random) }) },
			"power cut while cleaning": func(t *rapid.T) {
				steps := rapid.IntRange(0, 60).Draw(t, "steps")
				must(t, r.Sync()) // So that nothing is due in the background.
				disk := r.disk.PowerCut()
				r.onEachStep(func() {
					if steps--; steps >= 0 {
						disk = r.disk.PowerCutRandom(random)
					}
				}, r.clean)
				crashTo(func() *memfs.FS { return disk })
			},
			"truncate": func(*rapid.T) {
				must(t, r.TruncateTo(r.Bounds().HighWatermark.Offset))
				history = slices.DeleteFunc(history, func(s stored) bool { return s.offset >= r.end() })
			},
			"": func(*rapid.T) {
				r.expectCompactionOf(history)
				for _, segment := range r.Unchecked(time.Now()) {
					must(t, segment.Check(func(int) error { return nil }))
				}
				expect(t, "places of damage", len(r.Damage()), 0)
			},
		})

		// In the end, exactly the last values are left.
		r.commit()
		r.seal()
		for r.Cleaned() < r.end() {
			r.clean()
		}
		r.now = r.now.Add(time.Hour)
		r.clean()
		var live []stored
		for i, s := range history {
			if !s.isTombstone() && !slices.ContainsFunc(history[i+1:], func(later stored) bool { return later.key() == s.key() }) {
				live = append(live, s)
			}
		}
		expect(t, "records", r.recordsOf(r.batches()), live)
	})
}

func TestTheKeyMapIsExactEvenIfEveryKeyCollides(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 4000).Draw(t, "buffer bytes")
		m := newKeyMap(make([]byte, size), rapid.Float64Range(minLoadFactor, 1).Draw(t, "load factor"))
		if rapid.Bool().Draw(t, "collide") {
			m.hash = func([]byte) uint64 { return 1<<64 - 1 }
		}
		want := map[string]kafka.Offset{}
		keys := rapid.SliceOfN(rapid.SliceOfN(rapid.ByteRange(0, 3), 0, 4), 50, 200).Draw(t, "keys")
		for i, key := range keys {
			if _, known := want[string(key)]; m.put(key, kafka.Offset(i)) {
				want[string(key)] = kafka.Offset(i)
			} else if known {
				t.Fatalf("no room to update %q", key)
			}
		}
		for _, key := range keys {
			offset, known := want[string(key)]
			if !known {
				offset = kafka.NoOffset
			}
			expect(t, "offset", m.get(key), offset)
		}
	})
}

func TestTheKeyMapUsesItsWholeBuffer(t *testing.T) {
	const size, keySize = 1 << 20, 8
	m, n := newKeyMap(make([]byte, size), 0.9), 0
	for m.put(fmt.Appendf(nil, "%0*d", keySize, n), kafka.Offset(n)) {
		n++
	}
	if least := size / (keySize + 18) * 9 / 10; n < least {
		t.Fatalf("%d keys fit, want at least %d", n, least)
	}
	for i := range n {
		expect(t, "offset", m.get(fmt.Appendf(nil, "%0*d", keySize, i)), kafka.Offset(i))
	}
}
