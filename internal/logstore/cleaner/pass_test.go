package cleaner

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
)

func TestCleaningStaysBelowTheLastStableOffsetAndTheActiveSegment(t *testing.T) {
	r := newReplica(t, compacted())
	r.write("a=0", "a=1", "b=0", "b=1")
	for _, text := range []string{"a=2", "a=3", "a=4"} {
		r.offer(record.Builder{}, text)
	}
	r.clean()
	r.want("1:a=1 2:b=0 3:b=1 4:a=2 5:a=3 6:a=4")
	r.commit()
	r.clean()
	r.want("3:b=1 5:a=3 6:a=4")
}

func TestAProducersLastBatchIsKeptEvenIfEmpty(t *testing.T) {
	r := newReplica(t, compacted())
	from := func(sequence int32) record.Builder {
		return record.Builder{Producer: &record.Producer{ID: 7, Sequence: sequence}}
	}
	r.write("z=0")
	r.offer(from(0), "a=0")
	r.write("z=1")
	r.offer(from(1), "a=1", "a=2")
	r.write("a=3")
	r.seal()
	r.clean()
	r.want("2:z=1 5:a=3")

	successor := newReplica(t, compacted())
	successor.follow(r)
	retried := successor.offer(from(1), "a=1", "a=2")
	expect(t, "the retry", retried, logstore.Appended{First: 3, Last: 4, Timestamp: dawn.UnixMilli(), Duplicate: true})
}

func TestACopyOfACompactedLogKnowsWhereEachEpochEnds(t *testing.T) {
	r := newReplica(t, compacted())
	r.write("a=0")
	r.epoch = 1
	r.write("b=0", "b=1", "b=2")
	r.seal()
	r.clean()
	r.restart()
	successor := newReplica(t, compacted())
	successor.follow(r)
	successor.restart()
	successor.want("0:a=0 3:b=2")
	for _, log := range []*replica{r, successor} {
		expect(t, "the end of epoch 0", log.EndOfEpoch(0), kafka.EpochEnd{Epoch: 0, End: 1})
	}
}

func TestATombstoneLastsUntilTheHorizonInItsBatch(t *testing.T) {
	r := newReplica(t, compacted())
	r.write("a=0", "b=0", "a")
	r.seal()
	r.now = dawn.Add(30 * day) // Neither the record's age nor the file's counts.
	r.clean()
	r.want("1:b=0 2:a")
	batches := r.batches()
	expect(t, "horizon", batches[len(batches)-1].DeleteHorizon(), r.now.Add(day).UnixMilli())
	expect(t, "timestamp", r.recordsOf(batches)[1].timestamp, dawn.UnixMilli())

	r.restart()
	r.commit()
	r.now = r.now.Add(day - time.Millisecond)
	r.clean()
	r.want("1:b=0 2:a")
	r.now = r.now.Add(time.Millisecond)
	r.clean()
	r.want("1:b=0")
}

func TestATombstoneStaysUntilEveryReplicaHasIt(t *testing.T) {
	leader, lagging := newReplica(t, compacted()), newReplica(t, compacted())
	leader.write("a=0", "b=0")
	lagging.follow(leader)
	leader.write("a")
	leader.SetFullyReplicated(lagging.end())
	leader.seal()
	leader.clean()
	leader.now = dawn.Add(30 * day)
	leader.clean()
	leader.want("1:b=0 2:a")

	// The tombstone arrives expired. Whoever has just read the value from this
	// replica must still get the time to reach it.
	lagging.follow(leader)
	lagging.now = leader.now
	lagging.seal()
	lagging.clean()
	lagging.want("1:b=0 2:a")
	lagging.now = leader.now.Add(day - time.Millisecond)
	lagging.clean()
	lagging.want("1:b=0 2:a")
	lagging.now = leader.now.Add(day)
	lagging.clean()
	lagging.want("1:b=0")
}

func TestAConsumersFetchInAGapMovesOnToRecords(t *testing.T) {
	r := newReplica(t, compacted())
	for i := range 20 {
		r.offer(record.Builder{}, "a=x", fmt.Sprint("a=", i))
	}
	r.commit()
	r.seal()
	r.clean()
	for offset := range r.end() {
		batches := r.split(r.fetch(offset, logstore.ToHighWatermark))
		expect(t, "the first batch's offsets", []kafka.Offset{batches[0].BaseOffset(), batches[0].LastOffset()}, []kafka.Offset{38, 39})
		expect(t, "its records", r.recordsOf(batches[:1]), []stored{{39, dawn.UnixMilli(), "a=19"}})
	}
}

func TestSmallSegmentsAreMerged(t *testing.T) {
	r := newReplica(t, compacted(func(c *topicconfig.Config) { c.SegmentBytes = 300 }))
	for i := range 60 {
		r.write(fmt.Sprint("a=", i%10))
	}
	r.seal()
	for range 4 {
		r.clean()
	}
	r.want("59:a=9")
	expect(t, "segments", len(r.files(".log")), 2)
	expect(t, "indexes", len(r.files("index")), 4)
	expect(t, "snapshots", len(r.files(".snapshot")), 1)
}

func TestTimeSearchesPassOverEmptiedBatches(t *testing.T) {
	r := newReplica(t, compacted())
	r.now = dawn.Add(time.Hour)
	r.write("a=0")
	r.now = dawn
	r.write("a=1")
	r.seal()
	r.clean()
	found, _, err := r.GreatestTimestamp(r.end())
	must(t, err)
	expect(t, "greatest", found, logstore.TimedOffset{Offset: 1, Timestamp: dawn.UnixMilli()})
}

func TestASegmentOfEmptiedBatchesStillExpires(t *testing.T) {
	r := newReplica(t, compacted(func(c *topicconfig.Config) { c.Delete, c.Retention = true, time.Hour }))
	r.write("a=0", "a=1", "a=2")
	r.now = dawn.Add(time.Minute)
	r.write("a=3", "b=0", "c=0", "d=0")
	r.clean()
	for at, start := range []kafka.Offset{0, 3} {
		must(t, r.ApplyRetention(dawn.Add(time.Hour+time.Duration(at)*time.Second)))
		expect(t, "start", r.Bounds().Start, start)
	}
}

func TestYoungRecordsAreNotCompacted(t *testing.T) {
	r := newReplica(t, compacted(func(c *topicconfig.Config) { c.MinCompactionLag = time.Hour }))
	r.write("a=0", "a=1", "a=2")
	r.now = dawn.Add(time.Hour)
	r.write("a=3", "a=4")
	r.seal()
	r.clean()
	r.want("2:a=2 3:a=3 4:a=4")
	r.now = dawn.Add(2 * time.Hour)
	r.clean()
	r.want("4:a=4")
}

func TestTheCleanedOffsetIsStoredAndFallsWithATruncation(t *testing.T) {
	r := newReplica(t, compacted())
	r.write("a=0", "b=0", "c=0", "d=0")
	r.seal()
	r.clean()
	text, err := vfs.ReadFile(r.disk.PowerCut(), "/data/cleaner-offset-checkpoint")
	must(t, err)
	expect(t, "the file", string(text), "0\n1\nt 0 4\n")
	expect(t, "after a power cut", r.on(r.disk.PowerCut()).Cleaned(), 4)
	must(t, r.TruncateTo(2))
	r.write("a=1", "a=2")
	expect(t, "after a truncation", r.on(r.disk.Clone()).Cleaned(), 2)
}

func TestNothingIsRemovedOrCleanedUnderTheBrokersDefaults(t *testing.T) {
	r := newReplica(t, compacted())
	r.write("a=0", "a=1", "a=2", "a=3")
	must(t, r.dirs.Close(1))
	r.load()
	must(t, r.ApplyRetention(dawn.Add(365*day)))
	expect(t, "cleaning refused", errors.Is(r.tryClean(), logstore.ErrInterrupted), true)
	r.want("0:a=0 1:a=1 2:a=2 3:a=3")
	r.SetConfig(r.cfg)
	r.clean()
	r.want("2:a=2 3:a=3")
}

func TestAKeyLargerThanTheBufferIsAnError(t *testing.T) {
	r := newReplica(t, compacted())
	r.settings.BufferBytes = 64
	r.write(fmt.Sprintf("%064d=0", 0))
	r.seal()
	expect(t, "error", fmt.Sprint(r.tryClean()), "the key at offset 0 does not fit in log.cleaner.dedupe.buffer.size")
}
