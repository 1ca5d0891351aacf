package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

// stage is a running cluster with a client of every family.
type stage struct {
	*proc.Cluster
	clients map[string]client
	helper  franz // prepares what a scenario is not about
}

var scenarios = []struct {
	name string
	run  func(*testing.T, *stage, family)
}{
	{"describes the cluster", describesTheCluster},
	{"administers topics", administersTopics},
	{"writes what every family reads", writesWhatEveryFamilyReads},
	{"reads from an offset and from a time", readsFromAnOffsetAndFromATime},
}

func TestOneNode(t *testing.T)    { runScenarios(t, 1) }
func TestThreeNodes(t *testing.T) { runScenarios(t, 3) }

func runScenarios(t *testing.T, nodes int) {
	t.Parallel()
	c := startCluster(t, nodes)
	s := &stage{Cluster: c, clients: map[string]client{}, helper: franz{inTheClear(c)}}
	for _, f := range families {
		// One address is enough: clients must learn of the others.
		s.clients[f.name] = f.connect(t, inTheClear(c).through(len(c.Brokers)-1))
	}
	together(t, families, func(t *testing.T, f family) {
		for _, scenario := range scenarios {
			t.Run(scenario.name, func(t *testing.T) { scenario.run(t, s, f) })
		}
	})
}

// createTopic puts a replica of each partition on every broker.
func (s *stage) createTopic(t *testing.T, name string, partitions int) {
	must(t, s.helper.createTopic(patiently(t), newTopic{name, partitions, len(s.Brokers)}))
}

func describesTheCluster(t *testing.T, s *stage, f family) {
	want := map[int32]string{}
	for _, node := range s.Brokers {
		want[node.ID] = node.ClientAddress
	}
	view, err := s.clients[f.name].describeCluster(patiently(t))
	must(t, err)
	if !cmp.Equal(view.Brokers, want) || want[view.Controller] == "" {
		t.Errorf("got %+v, want the brokers %v, one of them as controller", view, want)
	}
}

func administersTopics(t *testing.T, s *stage, f family) {
	c, ctx := s.clients[f.name], patiently(t)
	admin, ok := c.(topicAdmin)
	if !ok {
		admin = s.helper // the family can still watch
	}
	topic := newTopic{f.name + "-administered", 2, len(s.Brokers)}
	awaitListed := func(want bool) {
		t.Helper()
		must(t, proc.Await(func() error {
			names, err := c.listTopics(ctx)
			if err == nil && slices.Contains(names, topic.Name) != want {
				err = fmt.Errorf("the topics are %v", names)
			}
			return err
		}))
	}

	must(t, admin.createTopic(ctx, topic))
	awaitListed(true)
	if err := admin.createTopic(ctx, topic); !strings.Contains(strings.ToLower(fmt.Sprint(err)), "exists") {
		t.Errorf("creating the topic again gave %v", err)
	}
	must(t, admin.deleteTopic(ctx, topic.Name))
	awaitListed(false)
}

// Each codec has a partition, which takes a write at every level of acks.
func writesWhatEveryFamilyReads(t *testing.T, s *stage, f family) {
	topic := f.name + "-written"
	s.createTopic(t, topic, len(f.codecs))
	for partition, codec := range f.codecs {
		t.Run(codec, func(t *testing.T) {
			all := read{Topic: topic, Partition: int32(partition)}
			var values []string
			for _, acks := range []string{"0", "1", "all"} {
				w := write{topic, all.Partition, codec, acks, compressibleValues(codec+" "+acks, 100)}
				must(t, s.clients[f.name].produce(patiently(t), w))
				values = append(values, w.Values...)
				all.Count = len(values)
				expectRead(t, s.helper, all, values, 0) // or the next write could overtake this one
			}
			readers := slices.DeleteFunc(slices.Clone(families), func(f family) bool { return !slices.Contains(f.codecs, codec) })
			together(t, readers, func(t *testing.T, reader family) { expectRead(t, s.clients[reader.name], all, values, 0) })
			for _, node := range s.Brokers {
				stored, err := node.StoredCodecs(topic, all.Partition)
				must(t, err)
				if !slices.Equal(stored, []string{codec}) {
					t.Errorf("node %d stores batches in %v", node.ID, stored)
				}
			}
		})
	}
}

func readsFromAnOffsetAndFromATime(t *testing.T, s *stage, f family) {
	const batches, perBatch, spacing = 4, 10, time.Second
	topic := f.name + "-sought"
	s.createTopic(t, topic, 1)
	values := compressibleValues(topic, batches*perBatch)
	start := time.Now().Add(-time.Hour)
	timeOf := func(offset int) time.Time { return start.Add(time.Duration(offset) * spacing) }
	var records []*kgo.Record
	for offset, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(value), Timestamp: timeOf(offset)})
	}
	for batch := range slices.Chunk(records, perBatch) {
		must(t, s.helper.produceRecords(patiently(t), batch))
	}

	for _, first := range []int{0, perBatch, 2*perBatch + 3, len(values) - 1} {
		exactly := timeOf(first)
		for _, r := range []read{
			{Offset: int64(first)},
			{Time: exactly.UnixMilli()},
			{Time: exactly.Add(-spacing / 2).UnixMilli()},
		} {
			r.Topic, r.Count = topic, len(values)-first
			expectRead(t, s.clients[f.name], r, values, first)
		}
	}
}

// expectRead checks that r gives a partition's values from the offset first on.
func expectRead(t *testing.T, reader client, r read, values []string, first int) {
	t.Helper()
	var want []record
	for offset := first; offset < len(values); offset++ {
		want = append(want, record{int64(offset), values[offset]})
	}
	got, err := reader.consume(patiently(t), r)
	if err != nil {
		t.Fatalf("reading %+v: %v", r, err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("reading %+v (-want +got):\n%s", r, diff)
	}
}

// compressibleValues shrink even alone, for some clients send a batch plain if
// it does not.
func compressibleValues(label string, count int) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf("%s %d%s", label, i, strings.Repeat(" é and so on", 30))
	}
	return values
}
