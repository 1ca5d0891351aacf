package metadata_test

import (
	"bytes"
	"testing"

	"highwater/internal/metadata"
	"highwater/internal/metadata/metadatatest"
)

// FuzzEntry takes each input as a snapshot and as an entry. An image that comes
// of either must survive a snapshot of its own.
func FuzzEntry(f *testing.F) {
	c := metadatatest.New()
	c.AddBroker(1)
	topic := c.AddTopic("t", map[string]string{"retention.ms": "1"}, []int32{1}, []int32{1})
	base, err := c.Store.Snapshot()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(base)
	f.Add(encode(f, fullEntry()))
	for _, r := range []metadata.Record{
		{DeleteTopic: &topic},
		{ChangeBroker: &metadata.BrokerChange{ID: 1, Fenced: true}},
		{ChangePartition: &metadata.PartitionChange{Topic: topic, State: *c.Image().Topic("t").Partitions[0], Cause: "a test"}},
		{AddPartitions: &metadata.PartitionAddition{Topic: topic, Partitions: c.Image().Topic("t").Partitions}},
	} {
		f.Add(encode(f, metadata.Entry{Base: c.Image().Revision, Records: []metadata.Record{r}}))
	}

	f.Fuzz(func(t *testing.T, data []byte) {
		store := metadata.NewStore()
		if store.Restore(100, data) == nil {
			survivesSnapshot(t, store)
		}
		if err := store.Restore(100, base); err != nil {
			t.Fatal(err)
		}
		if store.Apply(101, data) == nil {
			survivesSnapshot(t, store)
		}
	})
}

func survivesSnapshot(t *testing.T, store *metadata.Store) {
	first, err := store.Snapshot()
	if err == nil {
		err = store.Restore(200, first)
	}
	if err != nil {
		t.Fatal(err)
	}
	if second, err := store.Snapshot(); err != nil || !bytes.Equal(first, second) {
		t.Fatalf("the snapshot %q became %q: %v", first, second, err)
	}
}
