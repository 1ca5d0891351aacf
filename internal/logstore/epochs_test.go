package logstore

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/test/property"
)

func TestEpochCacheAgreesWithAnEpochPerOffset(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var cache epochCache
		var epochs []kafka.LeaderEpoch // by offset
		start, current := 0, kafka.LeaderEpoch(1)
		end := func() kafka.Offset { return kafka.Offset(len(epochs)) }
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				current += kafka.LeaderEpoch(rapid.IntRange(0, 2).Draw(t, "step"))
				if rapid.Bool().Draw(t, "after an empty later epoch") {
					cache.assign(current+5, end())
				}
				cache.assign(current, end())
				epochs = append(epochs, current)
			},
			"trim end": func(t *rapid.T) {
				epochs = epochs[:rapid.IntRange(start, len(epochs)).Draw(t, "end")]
				cache.trimEnd(end())
			},
			"trim start": func(t *rapid.T) {
				start = rapid.IntRange(start, max(start, len(epochs)-1)).Draw(t, "start")
				cache.trimStart(kafka.Offset(start))
			},
			"": func(t *rapid.T) {
				expect(t, "decoded file", decodeEpochs(cache.encode()), cache)
				live := epochs[start:]
				for i, epoch := range live {
					expect(t, "epoch at an offset", cache.at(kafka.Offset(start+i)), epoch)
				}
				for asked := kafka.NoEpoch; asked <= current+1; asked++ {
					want := kafka.NoEpochEnd
					if asked >= 0 && len(live) > 0 && asked <= slices.Max(live) {
						want = kafka.EpochEnd{Epoch: asked, End: kafka.Offset(start)}
						for i, epoch := range live {
							if epoch <= asked {
								want = kafka.EpochEnd{Epoch: epoch, End: kafka.Offset(start + i + 1)}
							}
						}
					}
					expect(t, "end of an epoch", cache.endOf(asked, end()), want)
				}
			},
		})
	})
}

func TestAlternatingLeadersConvergeByEpoch(t *testing.T) {
	a, b := newFixture(t, smallSegments()), newFixture(t, smallSegments())
	a.write(0, 2)
	b.follow(a.contents(ToEnd))
	a.write(1, 3)
	b.write(2, 1)
	a.write(3, 2)
	b.write(4, 6)
	must(t, a.BeginEpoch(5))
	must(t, b.BeginEpoch(6))

	var cuts []kafka.Offset
	for {
		leaders := b.EndOfEpoch(a.LastBatchEpoch())
		if leaders.Epoch == a.LastBatchEpoch() && leaders.End >= a.end() {
			break
		}
		must(t, a.TruncateTo(min(leaders.End, a.EndOfEpoch(leaders.Epoch).End)))
		cuts = append(cuts, a.end())
	}
	expect(t, "cuts", cuts, []kafka.Offset{3, 2})
	a.follow(b.contents(ToEnd)[2*batchSize:])
	expectBytes(t, "the follower's log", a.contents(ToEnd), b.contents(ToEnd))
}

func TestTruncationDropsAnEmptyEpochThoughNoRecordGoes(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(1, 2)
	expect(t, "I/O of a new epoch", f.operations(func() { must(t, f.BeginEpoch(4)) }), nil)
	expect(t, "last epoch", f.LastEpoch(), 4)
	expect(t, "end of the epoch before", f.EndOfEpoch(3), kafka.EpochEnd{Epoch: 1, End: 2})
	must(t, f.TruncateTo(2))
	expect(t, "last epoch", f.LastEpoch(), 1)
	expect(t, "end", f.end(), 2)
}

func TestALeaderCannotWriteBelowTheStoredEpoch(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(3, 1)
	expectError(t, f.BeginEpoch(2), kerr.FencedLeaderEpoch)
	got, err := f.AppendAsLeader(numbered(1), 2)
	expectError(t, err, kerr.FencedLeaderEpoch)
	expect(t, "result beside an error", got, Appended{First: -1, Last: -1, Timestamp: -1})
}
