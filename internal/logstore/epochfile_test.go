package logstore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"highwater/internal/kafka"
	"highwater/internal/vfs/memfs"
)

// changeLeaders writes one batch in each of the epochs, and tidies after each.
func (f *fixture) changeLeaders(epochs ...kafka.LeaderEpoch) {
	for _, epoch := range epochs {
		must(f.t, f.BeginEpoch(epoch))
		f.write(epoch, 1)
		must(f.t, f.Maintain(f.lastTidy.Add(tidyInterval)))
	}
}

func TestNewEpochsCostNoSyncBeforeTheirRecordsAreSynced(t *testing.T) {
	for name, synced := range map[string]int{"a new log": 0, "a log that has rolled": 5} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, smallSegments())
			f.write(0, synced)
			must(t, f.Sync())

			for _, op := range f.operations(func() { f.changeLeaders(1, 2) }) {
				firstEntries := strings.HasSuffix(op.Path, "index") // Those make their files.
				if op.Kind == memfs.OpSync || op.Kind == memfs.OpSyncDir || op.Kind == memfs.OpCreate && !firstEntries {
					t.Errorf("a change of leader cost %v", op)
				}
			}

			f.letAMinutePass()
			expect(t, "stored epochs", decodeEpochs(f.readFile(epochFileName)), f.epochs)
		})
	}
}

func TestEpochsThatWereNotStoredYetAreFoundInTheRecordsThatSurvive(t *testing.T) {
	for _, synced := range []int{0, 1, 5} {
		f := newFixture(t, smallSegments())
		f.write(0, synced)
		must(t, f.Sync())
		f.takeCheckpoint()
		must(t, f.secureTopicID())
		must(t, f.disk.SyncDir("/data"))

		var disks []*memfs.FS
		random := rand.New(rand.NewPCG(1, uint64(synced)))
		for epoch := range kafka.LeaderEpoch(5) {
			f.changeLeaders(epoch + 1)
			disks = append(disks, f.mem().Clone(), f.mem().PowerCut())
			for range 20 {
				disks = append(disks, f.mem().PowerCutRandom(random))
			}
		}
		for i, disk := range disks {
			after := f.on(disk).open()
			want := slices.Clone(f.epochs)
			want.trimEnd(after.end())
			expect(t, fmt.Sprintf("epochs on disk %d, with %d records synced", i, synced), after.epochs, want)
			expect(t, "damage", after.Damage(), nil)
		}
	}
}

func TestARaisedStartReachesTheEpochFileOfALogThatOwesNoSync(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.changeLeaders(1, 2, 3)
	must(t, f.Sync())
	f.RaiseHighWatermark(f.Bounds().End)
	must(t, f.RaiseStart(1))
	must(t, f.Maintain(f.lastTidy.Add(tidyInterval)))
	expect(t, "stored epochs", decodeEpochs(f.readFile(epochFileName)), epochCache{{2, 1}, {3, 2}})
}
