package logstore

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/test/property"
)

// story has a step for each offset: a record, or else a marker.
type story []storyStep

type storyStep struct {
	producer int64
	value    string
	commit   bool
}

// outcome returns what a consumer may see from start on, and where it must stop.
func (s story) outcome(start, highWatermark kafka.Offset) (values []string, stable kafka.Offset) {
	for offset, step := range s[:highWatermark] {
		marker := offset
		for marker < int(highWatermark) && (s[marker].producer != step.producer || s[marker].value != "") {
			marker++
		}
		if marker == int(highWatermark) {
			return values, max(start, kafka.Offset(offset))
		}
		if step.value != "" && s[marker].commit && offset >= int(start) {
			values = append(values, step.value)
		}
	}
	return values, highWatermark
}

func (f *fixture) expectStory(s story) {
	f.t.Helper()
	bounds := f.Bounds()
	values, stable := s.outcome(bounds.Start, bounds.HighWatermark.Offset)
	expect(f.t, "last stable offset", bounds.LastStable.Offset, stable)
	f.expectCommitted(values...)
}

func TestRandomTransactionsReadAsAModelSays(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		cfg := smallSegments()
		cfg.SegmentBytes *= rapid.Int64Range(1, 4).Draw(t, "segment size")
		cfg.IndexIntervalBytes = rapid.IntRange(1, 300).Draw(t, "index interval")
		f, s := newFixture(t, cfg), story{}
		between := func(t *rapid.T, low, high kafka.Offset) kafka.Offset {
			return kafka.Offset(rapid.Int64Range(int64(low), int64(high)).Draw(t, "offset"))
		}
		write := func(t *rapid.T) {
			for range rapid.IntRange(1, 6).Draw(t, "batches") {
				step := storyStep{producer: rapid.Int64Range(1, 3).Draw(t, "producer"), commit: rapid.Bool().Draw(t, "commit")}
				b := record.Marker{ProducerID: step.producer, Commit: step.commit}.Batch(0)
				if rapid.Bool().Draw(t, "record") {
					step.value = strconv.Itoa(len(s))
					b = transactional(step.producer, 0, -1, step.value)
				}
				switch {
				case rapid.Bool().Draw(t, "as follower"):
					b.Stamp(f.end(), 0)
					f.follow(b)
				case step.value == "":
					f.finish(step.producer, step.commit)
				default:
					f.send(step.producer, step.value)
				}
				s = append(s, step)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": write, "write more": write,
			"replicate": func(t *rapid.T) {
				_, err := f.FollowHighWatermark(between(t, f.Bounds().HighWatermark.Offset, f.end()))
				must(t, err)
			},
			"truncate": func(t *rapid.T) {
				s = s[:between(t, max(f.Bounds().Start, f.end()-8), f.end())]
				must(t, f.TruncateTo(kafka.Offset(len(s))))
			},
			"delete records": func(t *rapid.T) {
				must(t, f.RaiseStart(between(t, 0, f.Bounds().HighWatermark.Offset)))
				must(t, f.ApplyRetention(time.UnixMilli(0)))
			},
			"restart": func(t *rapid.T) {
				if names := f.shutDown().fileNames(abortIndexSuffix); len(names) > 0 && rapid.Bool().Draw(t, "lose an index") {
					f.replaceFile(rapid.SampledFrom(names).Draw(t, "index"), nil)
				}
				f.open()
			},
			"cut the power": func(t *rapid.T) {
				f.takeCheckpoint()
				highWatermark := f.Bounds().HighWatermark.Offset
				after := f.on(f.mem().PowerCutRandom(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))))
				// A log that lost its creation, or all above its start, begins anew.
				if f.SyncedEnd().Offset > 0 && after.open().end() > after.Bounds().Start {
					expect(t, "high watermark", after.Bounds().HighWatermark.Offset, min(highWatermark, after.end()))
					f, s = after, s[:after.end()]
				}
			},
			"": func(*rapid.T) { f.expectStory(s) },
		})
	})
}

func TestAResetForgetsEveryTransaction(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.interleave()
	f.send(1, "open")
	must(t, f.ResetTo(0))
	_, open := f.OldestTransaction()
	expect(t, "open", open, false)
	expect(t, "indexes", f.fileNames(abortIndexSuffix), nil)
	f.send(1, "a")
	f.finish(1, true)
	f.replicate().expectCommitted("a")
}
