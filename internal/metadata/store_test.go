package metadata_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/metadata/metadatatest"
	"highwater/internal/topicconfig"
	"highwater/test/property"
)

// view is all that can be read from an image.
type view struct {
	Index, Revision, ConfigVersion uint64
	FormatLevel                    format.Level
	NextProducerID                 int64
	Brokers                        []*metadata.Broker
	Topics, ByID                   []*metadata.Topic
	Deleted                        []bool
	Configs                        map[metadata.Resource]map[string]string
}

func viewOf(im *metadata.Image, ids []kafka.UUID) view {
	v := view{
		Index: im.Index, Revision: im.Revision, ConfigVersion: im.ConfigVersion(), FormatLevel: im.FormatLevel,
		NextProducerID: im.NextProducerID, Brokers: im.Brokers(), Topics: slices.Collect(im.Topics()),
	}
	v.Configs = make(map[metadata.Resource]map[string]string)
	for _, r := range im.Configured() {
		v.Configs[r] = im.Config(r)
	}
	for _, id := range ids {
		v.ByID, v.Deleted = append(v.ByID, im.TopicByID(id)), append(v.Deleted, im.WasDeleted(id))
	}
	return v
}

func TestASnapshotRestoresAnEqualImage(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		c := metadatatest.New()
		var ids []kafka.UUID
		some := rapid.SliceOfNDistinct(rapid.Int32Range(1, 4), 1, 3, rapid.ID)
		t.Repeat(map[string]func(*rapid.T){
			"register": func(t *rapid.T) {
				id := rapid.Int32Range(1, 4).Draw(t, "broker")
				c.AddBroker(id, func(b *metadata.Broker) {
					b.Rack, b.DefaultMinISR = rapid.String().Draw(t, "rack"), rapid.IntRange(1, 3).Draw(t, "minISR")
					b.Directories = []kafka.UUID{kafka.NewUUID()}
				})
				if rapid.Bool().Draw(t, "fenced") {
					c.Fence(id)
				}
			},
			"topic": func(t *rapid.T) {
				name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "topic")
				switch topic := c.Image().Topic(name); {
				case topic == nil:
					ids = append(ids, c.AddTopic(name, map[string]string{"segment.ms": "9"}, some.Draw(t, "0"), some.Draw(t, "1")))
				case rapid.IntRange(0, 5).Draw(t, "delete") == 5:
					c.DeleteTopic(name)
				default:
					state := metadata.Partition{Replicas: some.Draw(t, "replicas"), ELR: some.Draw(t, "elr"), Candidates: some.Draw(t, "candidates"), Leader: -1}
					c.Apply(metadata.Record{ChangePartition: &metadata.PartitionChange{Topic: topic.ID, State: state, Cause: "chance", Time: time.Unix(7, 9)}})
				}
			},
			"settings": func(t *rapid.T) {
				resources := []metadata.Resource{metadata.AllBrokers, metadata.OneBroker(1), {Kind: metadata.GroupResource, Name: "g"}}
				for topic := range c.Image().Topics() {
					resources = append(resources, metadata.Resource{Kind: metadata.TopicResource, Name: topic.Name})
				}
				r, before := rapid.SampledFrom(resources).Draw(t, "resource"), c.Image()
				old := maps.Clone(before.Config(r))
				values := rapid.SampledFrom([]map[string]string{nil, {topicconfig.MinISRKey: "2"}, {"flush.ms": "7"}}).Draw(t, "values")
				c.Apply(metadata.Record{SetConfig: &metadata.ConfigChange{Resource: r, Values: values}})
				if !maps.Equal(c.Image().Config(r), values) || !maps.Equal(before.Config(r), old) {
					t.Fatalf("%v has %v, and had %v before", r, c.Image().Config(r), before.Config(r))
				}
			},
			"grow": func(t *rapid.T) {
				if topic := c.Image().Topic("a"); topic != nil {
					added := []*metadata.Partition{{Replicas: some.Draw(t, "added")}}
					c.Apply(metadata.Record{AddPartitions: &metadata.PartitionAddition{Topic: topic.ID, Partitions: added}})
				}
			},
			"producers": func(*rapid.T) {
				c.Apply(metadata.Record{ReserveProducerIDs: new(c.Image().NextProducerID + 1<<54 + 1)})
			},
			"raft's own": func(t *rapid.T) {
				if err := c.Store.Apply(c.Image().Index+1, nil); err != nil {
					t.Fatal(err)
				}
			},
		})
		snapshot, err := c.Store.Snapshot()
		restored := metadata.NewStore()
		if err == nil {
			err = restored.Restore(c.Image().Index, snapshot)
		}
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(viewOf(c.Image(), ids), viewOf(restored.Image(), ids), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAnEntryDecidedOnAnOutdatedImageIsSkipped(t *testing.T) {
	store := metadata.NewStore()
	reserve := func(below int64) []byte {
		data, err := metadata.Entry{Base: 0, Records: []metadata.Record{{ReserveProducerIDs: &below}}}.Encode()
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	// Raft's own entry outdates nothing.
	for i, data := range [][]byte{nil, reserve(10), reserve(20)} {
		if err := store.Apply(uint64(i+1), data); err != nil {
			t.Fatal(err)
		}
	}
	if im := store.Image(); im.NextProducerID != 10 || im.Index != 3 || im.Revision != 2 {
		t.Errorf("image = %+v", im)
	}
	got := []metadata.Outcome{store.Outcome(2), store.Outcome(3), store.Outcome(66)}
	if want := []metadata.Outcome{metadata.Applied, metadata.Skipped, metadata.Forgotten}; !slices.Equal(got, want) {
		t.Errorf("outcomes = %v, want %v", got, want)
	}
}

func TestWhatIsNotUnderstoodIsAnErrorAndChangesNothing(t *testing.T) {
	entry := func(base int64, records ...string) string {
		data := binary.AppendVarint(binary.AppendVarint([]byte{1}, base), int64(len(records)))
		for _, r := range records {
			data = append(binary.AppendVarint(append(data, 0), int64(len(r))), r...)
		}
		return string(data)
	}
	for data, want := range map[string]string{
		"\x02{}":                                       "version 2",
		"\x01\x00\x02\x04":                             "2 stands where 0 to 1 may",
		entry(0, `{"createACL":{}}`):                   "createACL",
		entry(9, `{"createACL":{}}`):                   "createACL",
		entry(0, `{"registerBroker":{"colour":1}}`):    "colour",
		entry(0, `{"reserveProducerIDs":5}`, `{}`):     "no known kind",
		entry(0, `{"setFormatLevel":99}`):              "format level 99",
		entry(0, `{"changeBroker":{"id":1}}`):          "not registered",
		entry(0, `{"changePartition":{"index":1}}`):    "no partition",
		entry(0, `{"reserveProducerIDs":5}{"more":1}`): "follow",
	} {
		store := metadata.NewStore()
		before := store.Image()
		for _, err := range []error{store.Apply(1, []byte(data)), store.Restore(1, []byte(data))} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want an error that says %q", data, err, want)
			}
		}
		if store.Image() != before || before.NextProducerID != 0 {
			t.Errorf("%q changed the image", data)
		}
	}
}

func TestAChangeSharesTheRestAndLeavesOldImagesAlone(t *testing.T) {
	c := metadatatest.New()
	c.AddTopic("a", nil, []int32{1, 2}, []int32{2, 1})
	c.AddTopic("b", nil, []int32{1})
	before := c.Image()
	c.Change(kafka.TopicPartition{Topic: "a"}, func(p *metadata.Partition) { p.Leader = 2 })
	after := c.Image()
	c.DeleteTopic("b")

	if before.Topic("a").Partitions[0].Leader != 1 || after.Topic("a").Partitions[0].Leader != 2 {
		t.Error("the change should show in the new image alone")
	}
	if before.Topic("b") == nil || after.Topic("b") != before.Topic("b") || after.Topic("a").Partitions[1] != before.Topic("a").Partitions[1] {
		t.Error("what did not change should keep its pointer")
	}
	if id := before.Topic("b").ID; after.WasDeleted(id) || !c.Image().WasDeleted(id) {
		t.Error("the tombstone should show in the last image alone")
	}
}

func TestHistoryKeepsTheLastFewChanges(t *testing.T) {
	c := metadatatest.New()
	id := c.AddTopic("a", nil, []int32{1})
	for i := range 9 {
		c.Apply(metadata.Record{ChangePartition: &metadata.PartitionChange{Topic: id, Cause: fmt.Sprint(i)}})
	}
	if h := c.Image().Topic("a").Partitions[0].History; len(h) != 4 || h[0].Cause != "5" || h[3].Cause != "8" {
		t.Errorf("history = %v", h)
	}
}

func TestMinISRComesFromTheImageAlone(t *testing.T) {
	c := metadatatest.New()
	c.AddTopic("plain", nil, []int32{1})
	c.AddTopic("own", map[string]string{topicconfig.MinISRKey: "1"}, []int32{1})
	version := c.Image().ConfigVersion()
	c.AddBroker(1, func(b *metadata.Broker) { b.DefaultMinISR = 2 })
	c.AddBroker(2)

	im, static := c.Image(), map[string]string{topicconfig.MinISRKey: "5", "max.message.bytes": "77"}
	if got := im.TopicConfig(im.Topic("plain"), 1, static); got.MinISR != 2 || got.MaxMessageBytes != 77 {
		t.Errorf("config = %+v", got)
	}
	if got := im.TopicConfig(im.Topic("own"), 1, static).MinISR; got != 1 {
		t.Errorf("the topic's own min ISR became %d", got)
	}
	if im.ConfigVersion() == version {
		t.Error("the config version did not change")
	}
}

func BenchmarkOneChangeAmongManyTopics(b *testing.B) {
	for _, topics := range []int{10, 10_000} {
		b.Run(fmt.Sprint(topics), func(b *testing.B) {
			c := metadatatest.New()
			for i := range topics {
				c.AddTopic(fmt.Sprint(i), nil, []int32{1, 2, 3})
			}
			for b.Loop() {
				c.Change(kafka.TopicPartition{Topic: "5"}, func(*metadata.Partition) {})
			}
		})
	}
}
