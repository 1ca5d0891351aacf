package logstore

import (
	"errors"
	"testing"

	"highwater/internal/topicconfig"
)

func TestALogGetsItsIndexesWhenItOutgrowsOneRead(t *testing.T) {
	f := newFixture(t, topicconfig.Resolve())
	f.writeEpochs(3)
	f.shutDown().open().expectPrefix(3)
	f.shutDown()
	expect(t, "indexes of a small log", f.fileNames("index"), nil)

	f.open().writeEpochs(2 * maxUnindexedBytes / batchSize)
	end := int(f.end())
	must(t, f.Sync())
	f.takeCheckpoint()
	for _, killed := range f.killedAtEachStep(func() { f.shutDown() }) {
		for _, after := range killed.afterPowerCuts() {
			after.open().expectPrefix(end)
		}
	}
	expect(t, "bytes of offset index", len(f.readFile(nameAt(0, offsetIndexSuffix))), 2*offsetEntrySize)
	expect(t, "indexes", len(f.fileNames("index")), 2)

	// Their names were not synced, so even a clean stop may lose them.
	after := f.on(f.mem().PowerCut()).open()
	expect(t, "rebuilt", after.readFile(nameAt(0, offsetIndexSuffix)), f.readFile(nameAt(0, offsetIndexSuffix)))
	after.expectPrefix(end)
}

func TestAPowerCutAtAnyStepOfALogWithoutIndexesLeavesAllThatWasSynced(t *testing.T) {
	f := newFixture(t, topicconfig.Resolve())
	for _, step := range []struct {
		durable int // while it runs
		do      func()
	}{
		{0, func() { f.writeEpochs(5); f.letAMinutePass() }},
		{2, func() { must(t, f.TruncateTo(2)) }},
		{2, func() { f.writeEpochs(2); must(t, f.rollAt(f.Bounds().End)); must(t, f.Sync()) }},
		{4, func() { must(t, f.Close()) }},
	} {
		for _, killed := range f.killedAtEachStep(step.do) {
			for _, after := range killed.afterPowerCuts() {
				if _, err := after.disk.Stat(f.dir); err != nil && step.durable == 0 {
					continue
				}
				if err := after.tryOpen(); !errors.Is(err, ErrIncomplete) || step.durable > 0 {
					must(t, err)
					expect(t, "topic id", after.TopicID(), testTopicID)
					after.expectPrefix(max(int(after.end()), step.durable))
				}
			}
		}
		f.takeCheckpoint()
	}
}

// A block for each of many small logs is more than the ballast holds.
func TestASmallLogIsRecoveredOnAVolumeWithNoByteLeft(t *testing.T) {
	f := newFixture(t, topicconfig.Resolve())
	f.writeEpochs(3)
	f.shutDown().open()

	killed := f.on(f.mem().Clone())
	killed.mem().SetCapacity(1)
	killed.open()
	expect(t, "indexes", killed.fileNames("index"), nil)

	killed.mem().SetCapacity(0)
	killed.expectPrefix(3)
	must(t, killed.rollAt(killed.Bounds().End))
	killed.shutDown().open().expectPrefix(4)
}
