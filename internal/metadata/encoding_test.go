package metadata_test

import (
	"encoding/hex"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/test/property"
)

// fullEntry has a partition with a value of its own in every field.
func fullEntry() metadata.Entry {
	state := metadata.Partition{
		Replicas: []int32{1, 2, 300}, ISR: []int32{2}, ELR: []int32{3}, Candidates: []int32{4}, Behind: []int32{5},
		Offline: []int32{6}, Original: []int32{7}, Target: []int32{8}, Leader: -1, LeaderEpoch: 9, PartitionEpoch: 10,
		Directories: map[int32]kafka.UUID{2: {2}, 1: {1}}, Unfit: map[int32]metadata.Unfitness{3: metadata.Damaged},
		History: []metadata.Change{{Cause: "then", Time: time.Unix(11, 12), Leader: 13, ISR: []int32{14}}},
	}
	return metadata.Entry{Base: 15, Records: []metadata.Record{
		{ChangePartition: &metadata.PartitionChange{Topic: kafka.UUID{16}, Index: 17, State: state, Cause: "now", Time: time.Unix(18, 19)}},
		{AddPartitions: &metadata.PartitionAddition{Partitions: []*metadata.Partition{&state}}},
	}}
}

func encode(t interface{ Fatal(...any) }, e metadata.Entry) []byte {
	data, err := e.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func expectDecoded(t interface{ Fatal(...any) }, data []byte, want metadata.Entry) {
	got, err := metadata.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(diff)
	}
}

func TestEveryFieldOfAPartitionIsStoredAsItAlwaysWas(t *testing.T) {
	const stored = "011e0402002010000000000000000000000000000000220008066e6f7700042426011214000a060204d804000402040004020600040208" +
		"0004020a0004020c0004020e00040210004604020100000000000000000000000000000004020000000000000000000000000000000006" +
		"020604001602087468656e16181a021c008c017b22616464506172746974696f6e73223a7b22746f706963223a22414141414141414141" +
		"41414141414141414141414141222c22706172746974696f6e73223a6e756c6c7d7d02011214080a0c0e10121416181a1c"
	entry := fullEntry()
	change := entry.Records[0].ChangePartition
	for _, value := range []any{*change, change.State, change.State.History[0]} {
		for field, v := range reflect.ValueOf(value).Fields() {
			if v.IsZero() {
				t.Errorf("%T has a field %s, which must be packed and tested", value, field.Name)
			}
		}
	}
	data := encode(t, entry)
	if got := hex.EncodeToString(data); got != stored {
		t.Errorf("stored as %s", got)
	}
	expectDecoded(t, data, fullEntry())
}

func TestPartitionsThatShareValuesAreDecodedAsTheyWere(t *testing.T) {
	// Few values, so that they recur, also as equal bytes of different types.
	id := rapid.Int32Range(0, 2)
	ids := rapid.SliceOfN(id, 0, 2)
	state := rapid.Custom(func(t *rapid.T) metadata.Partition {
		return metadata.Partition{
			Replicas: ids.Draw(t, "replicas"), ISR: ids.Draw(t, "isr"), Target: ids.Draw(t, "target"), Leader: rapid.Int32().Draw(t, "leader"),
			Directories: rapid.MapOf(id, rapid.SampledFrom([]kafka.UUID{{}, {1}})).Draw(t, "directories"),
			Unfit:       rapid.MapOf(id, rapid.SampledFrom([]metadata.Unfitness{0, metadata.DiskFull})).Draw(t, "unfit"),
		}
	})
	property.Check(t, func(t *rapid.T) {
		var entry metadata.Entry
		for _, s := range rapid.SliceOfN(state, 0, 8).Draw(t, "states") {
			cause := rapid.SampledFrom([]string{"", "\x00", "\x02\x04"}).Draw(t, "cause")
			entry.Records = append(entry.Records,
				metadata.Record{ChangePartition: &metadata.PartitionChange{State: s, Cause: cause}},
				metadata.Record{CreateTopic: &metadata.Topic{Name: "a", Partitions: []*metadata.Partition{&s, &s}}})
		}
		expectDecoded(t, encode(t, entry), entry)
	})
}

func TestAPackedEntryThatIsCutOrExtendedIsRefused(t *testing.T) {
	data := encode(t, fullEntry())
	for n := range data {
		if _, err := metadata.Decode(data[:n]); err == nil {
			t.Errorf("the first %d of %d bytes passed for an entry", n, len(data))
		}
	}
	if _, err := metadata.Decode(append(data, 0)); err == nil {
		t.Error("a further byte went unnoticed")
	}
}

// The store's checksums notice such damage. Decode must only never panic on it.
func TestAChangedByteIsRefusedOrMakesAnotherEntry(t *testing.T) {
	data := encode(t, fullEntry())
	for at, sound := range data {
		for _, mask := range []byte{0x01, 0x02, 0x40, 0x80, 0xff} {
			data[at] = sound ^ mask
			if entry, err := metadata.Decode(data); err == nil {
				expectDecoded(t, encode(t, entry), entry)
			}
		}
		data[at] = sound
	}
}
