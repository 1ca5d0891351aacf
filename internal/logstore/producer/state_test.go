package producer

import (
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// pair returns a batch of two records with the timestamp 1000.
func pair(id int64, epoch int16, sequence int32, offset kafka.Offset) record.Batch {
	b := record.Builder{BaseOffset: offset, Producer: &record.Producer{ID: id, Epoch: epoch, Sequence: sequence}}
	b.Append(1000, nil, nil)
	b.Append(1000, nil, nil)
	return b.Build()
}

func TestSequencesAndEpochsAreCheckedAlikeAfterASnapshot(t *testing.T) {
	var live State
	for n := range 6 {
		live.Apply(pair(1, 3, int32(2*n), kafka.Offset(100+2*n)), 0)
	}
	live.Apply(pair(2, 0, math.MaxInt32, 200), 0)
	live.Apply(pair(3, 0, math.MaxInt32-1, 300), 0)
	live.Apply(pair(4, 0, 0, 400), 0)
	live.Apply(pair(4, 1, 0, 402), 0)
	restored, _, err := Restore(live.Snapshot(nil))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		batch    record.Batch
		original kafka.Offset // 0 unless it is a retry
		err      error
	}{
		"the next batch":             {batch: pair(1, 3, 12, 0)},
		"the last batch again":       {batch: pair(1, 3, 10, 0), original: 110},
		"the fifth last again":       {batch: pair(1, 3, 2, 0), original: 102},
		"the sixth last again":       {batch: pair(1, 3, 0, 0), err: kerr.OutOfOrderSequenceNumber},
		"an overlap":                 {batch: pair(1, 3, 11, 0), err: kerr.OutOfOrderSequenceNumber},
		"a gap":                      {batch: pair(1, 3, 13, 0), err: kerr.OutOfOrderSequenceNumber},
		"an old epoch":               {batch: pair(1, 2, 10, 0), err: kerr.InvalidProducerEpoch},
		"a new epoch from 0":         {batch: pair(1, 4, 0, 0)},
		"a new epoch from elsewhere": {batch: pair(1, 4, 12, 0), err: kerr.OutOfOrderSequenceNumber},
		"a retry in a new epoch":     {batch: pair(4, 1, 0, 0), original: 402},
		"an unknown producer":        {batch: pair(9, 5, 77, 0)},
		"after a wrap in a batch":    {batch: pair(2, 0, 1, 0)},
		"a batch that wraps, again":  {batch: pair(2, 0, math.MaxInt32, 0), original: 200},
		"a wrap between batches":     {batch: pair(3, 0, 0, 0)},
	} {
		for _, s := range []*State{&live, &restored} {
			original, duplicate, err := s.Check(c.batch)
			if !errors.Is(err, c.err) || original.First != c.original || duplicate != (c.original != 0) {
				t.Errorf("%s (restored: %t): got %+v, %t, %v", name, s == &restored, original, duplicate, err)
			}
		}
	}
}

func TestAProducerExpiresByWhenItLastWrote(t *testing.T) {
	var s State
	s.Apply(pair(1, 0, 0, 0), 5000)
	if s.Expire(4999); s.Len() != 1 {
		t.Fatal("a producer expired because its records are old")
	}
	if s.Expire(5000); s.Len() != 0 {
		t.Fatal("a silent producer is still remembered")
	}
}

func TestTheLongestSilentProducersMakeRoom(t *testing.T) {
	var s State
	for id := range int64(MaxProducers + 1) {
		s.touch(id, 0, kafka.Offset(id), 0, 0)
	}
	if s.Len() > MaxProducers || s.producers[0] != nil || s.producers[MaxProducers/10] == nil {
		t.Fatalf("%d producers are left, and not the latest", s.Len())
	}
}

func TestSnapshotsHaveKafkasLayoutAndRevealAnyDamage(t *testing.T) {
	var s State
	s.Apply(pair(7, 2, 4, 16), 0)
	data := s.Snapshot(nil)
	const want = "00000001" + "0000000000000007" + "0002" + "00000005" + "0000000000000011" +
		"00000001" + "00000000000003e8" + "ffffffff" + "ffffffffffffffff"
	if got := hex.EncodeToString(data); got[:4] != "0001" || got[12:] != want {
		t.Fatalf("got %s, want 0001, a checksum and %s", got, want)
	}
	for at := range data {
		flipped := slices.Clone(data)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{flipped, data[:at]} {
			if _, _, err := Restore(damaged); err == nil {
				t.Errorf("accepted %x", damaged)
			}
		}
	}
}
