package logstore

import (
	"math/rand/v2"
	"testing"

	"highwater/internal/kafka"
	"highwater/internal/record/recordtest"
	"highwater/internal/vfs/memfs"
)

// killedAtEachStep returns the node as kill -9 would leave it before each
// change that do makes to the disk.
func (f *fixture) killedAtEachStep(do func()) (killed []*fixture) {
	f.mem().SetHook(func(op memfs.Op) error {
		if op.Kind.Mutates() {
			killed = append(killed, f.on(f.mem().Clone()))
		}
		return nil
	})
	defer f.mem().SetHook(nil)
	do()
	return killed
}

// afterPowerCuts returns the node as various power cuts would leave it.
func (f *fixture) afterPowerCuts() []*fixture {
	cut := []*fixture{f.on(f.mem().Clone()), f.on(f.mem().PowerCut())}
	for seed := range uint64(10) {
		cut = append(cut, f.on(f.mem().PowerCutRandom(rand.New(rand.NewPCG(seed, 0)))))
	}
	return cut
}

func TestACrashWhileRecoveryDropsDeletedRecordsIsNotTakenForDamage(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.writeEpochs(14)
	must(t, f.Sync())
	f.writeEpochs(2)
	f.RaiseHighWatermark(f.Bounds().End)
	must(t, f.RaiseStart(16))
	f.takeCheckpoint()

	f = f.on(f.mem().PowerCut())
	for _, killed := range f.killedAtEachStep(func() { f.open() }) {
		for _, after := range killed.afterPowerCuts() {
			bounds := after.open().Bounds()
			expect(t, "extent", []kafka.Offset{bounds.Start, bounds.End.Offset}, []kafka.Offset{16, 16})
		}
	}
}

func TestWhatAKilledTruncationRemovedStaysRemoved(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.writeEpochs(14)
	must(t, f.Sync())
	f.takeCheckpoint()
	for _, killed := range f.killedAtEachStep(func() { must(t, f.TruncateTo(2)) }) {
		end := int(killed.open().end())
		for _, after := range append(killed.afterPowerCuts(), killed.shutDown().afterPowerCuts()...) {
			after.open().expectPrefix(end)
		}
	}
}

func TestDeletedRecordsOfALaterEpochDoNotBlockAFollower(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(5, 3)
	f.RaiseHighWatermark(f.Bounds().End)
	must(t, f.RaiseStart(2))

	// After an unclean election, the leader has an earlier epoch at our start.
	must(t, f.TruncateTo(f.EndOfEpoch(3).End))
	f.follow(fetched(2, 3, "a"), fetched(3, 6, "b"))
	expect(t, "values", recordtest.Values(f.shutDown().open().contents(ToEnd)), []string{"a", "b"})
	expect(t, "start", f.Bounds().Start, 2)
}
