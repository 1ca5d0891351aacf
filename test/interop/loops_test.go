package interop

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/proc"
)

const (
	loopPartitions = 2
	loopBatch      = 8
	lastValue      = "the end" // of each output, written outside any transaction
)

// transactionProtocols names the families that run loops, and the version of
// the transaction protocol that each chooses. The second is that of KIP-890.
var transactionProtocols = map[string]int{"java": 2, "franz-go": 2, "confluent-kafka": 1, "sarama": 1, "kafkajs": 1}

// loopStory is one family's application, and its two topics.
type loopStory struct {
	application
	client client
	helper franz
	end    int64 // of every partition of the input
}

func (s *loopStory) String() string { return s.spec.Name }

// Each kill finds every loop inside a transaction, and the node stays dead
// until all have caught up.
func TestLoopsTransformExactlyOnceWhileBrokersAreKilled(t *testing.T) {
	c := startCluster(t, 3)
	helper := franz{inTheClear(c)}
	connection, err := helper.open(kgo.MetadataMinAge(millis(heartbeatMs)))
	must(t, err)
	defer connection.Close()
	admin := kadm.NewClient(connection)
	coordinator := func() (id int32) {
		must(t, proc.Await(func() error {
			found := admin.FindTxnCoordinators(patiently(t), "any")["any"]
			id = found.NodeID
			return found.Err
		}))
		return id
	}

	// The leader of all the topics is not the coordinator, so each dies in its own turn.
	first := coordinator()
	leader, third := first%3+1, (first+1)%3+1
	var stories []*loopStory
	for _, f := range families {
		if transactionProtocols[f.name] == 0 {
			continue
		}
		client := f.connect(t, inTheClear(c))
		spec := loopSpec{f.name, f.name + "-input", f.name + "-output", loopBatch, sessionMs, heartbeatMs}
		for _, topic := range []string{spec.Input, spec.Output} {
			must(t, proc.Admin{Client: connection}.CreateTopic(topic, map[string]string{"min.insync.replicas": "2"},
				[]int32{leader, first, third}, []int32{leader, third, first}))
		}
		app := application{transactor: client.(transactor), spec: spec, offsets: admin, attempts: map[string]*attempt{}}
		stories = append(stories, &loopStory{application: app, client: client, helper: helper})
	}
	defer func() {
		for _, s := range stories {
			_ = s.stop(patiently(t)) // the checks are over
		}
	}()
	all := func(name string, step func(*testing.T, *loopStory)) {
		if !t.Run(name, func(t *testing.T) { together(t, stories, step) }) {
			t.FailNow()
		}
	}

	all("begin", beginRound)
	c.Node(leader).Kill()
	all("without the leader", finishRound)
	must(t, c.Node(leader).Start())
	all("begin again", beginRound)
	awaitAllInSync(t, admin)
	victim := c.Node(coordinator())
	victim.Kill()
	all("without the coordinator", finishRound)
	all("read committed", expectExactlyOnce)
	all("protocol", func(t *testing.T, s *loopStory) { s.expectMarkers(t, c.Node(victim.ID%3+1)) })
}

func awaitAllInSync(t *testing.T, admin *kadm.Client) {
	t.Helper()
	must(t, proc.Await(func() error {
		topics, err := admin.ListTopicsWithInternal(patiently(t))
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if len(p.ISR) < 3 {
				err = fmt.Errorf("%s-%d has the ISR %v", p.Topic, p.Partition, p.ISR)
			}
		})
		return err
	}))
}

func inputValue(partition int32, offset int64) string {
	return fmt.Sprintf("input-%d-%d", partition, offset)
}

// beginRound adds input for more transactions than abortEvery, and opens the first.
func beginRound(t *testing.T, s *loopStory) {
	var records []*kgo.Record
	for range abortEvery * loopBatch {
		for partition := range int32(loopPartitions) {
			records = append(records, &kgo.Record{Topic: s.spec.Input, Partition: partition, Value: []byte(inputValue(partition, s.end))})
		}
		s.end++
	}
	must(t, s.helper.produceRecords(patiently(t), records))
	s.begin(t)
}

func finishRound(t *testing.T, s *loopStory) { s.catchUp(t, s.end) }

// expectExactlyOnce reads the output with franz-go and with the family itself.
func expectExactlyOnce(t *testing.T, s *loopStory) {
	seen := map[string]int{}
	for partition := range int32(loopPartitions) {
		must(t, s.helper.produce(patiently(t), write{s.spec.Output, partition, "none", "all", []string{lastValue}}))
		var want, got []string
		for offset := range s.end {
			want = append(want, strings.ToUpper(inputValue(partition, offset)))
		}
		want = append(want, lastValue)

		whole := read{Topic: s.spec.Output, Partition: partition, Count: len(want), Committed: true}
		records, err := s.helper.consume(patiently(t), whole)
		for _, r := range records {
			value, number, labelled := strings.Cut(r.Value, " #")
			if got = append(got, value); labelled {
				seen["#"+number]++
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Fatalf("partition %d: %v (-want +got):\n%s", partition, err, diff)
		}
		own, err := s.client.consume(patiently(t), whole)
		if diff := cmp.Diff(records, own); diff != "" || err != nil {
			t.Errorf("partition %d: %v (-franz-go +%s):\n%s", partition, err, s, diff)
		}
	}
	for label, a := range s.attempts {
		allowed := map[outcome][]int{committed: {a.records}, aborted: {0}, unknown: {0, a.records}}[a.outcome]
		if !slices.Contains(allowed, seen[label]) {
			t.Errorf("%d records of transaction %s are visible, want one of %v", seen[label], label, allowed)
		}
	}
}

// expectMarkers checks that aborted records did reach the log, and tells the
// protocol from the commit markers: only the second gives them a higher epoch
// than their transaction.
func (s *loopStory) expectMarkers(t *testing.T, node *proc.Node) {
	const transactional, control = 0x10, 0x20
	var commits, aborts int
	for partition := range int32(loopPartitions) {
		stored, err := node.LogBytes(s.spec.Output, partition)
		must(t, err)
		epochs := map[int64]int16{} // of open transactions, by producer
		for len(stored) > 0 {
			var batch kmsg.RecordBatch
			must(t, batch.ReadFrom(stored))
			stored = stored[12+batch.Length:] // the offset and the length come first
			if batch.Attributes&(transactional|control) == transactional {
				epochs[batch.ProducerID] = batch.ProducerEpoch
			}
			epoch, open := epochs[batch.ProducerID]
			if batch.Attributes&control == 0 || !open {
				continue
			}
			delete(epochs, batch.ProducerID)
			var marker kmsg.Record
			must(t, marker.ReadFrom(batch.Records))
			if binary.BigEndian.Uint16(marker.Key[2:]) == 0 {
				aborts++
				continue
			}
			commits++
			if got, want := 1+int(batch.ProducerEpoch-epoch), transactionProtocols[s.String()]; got != want {
				t.Errorf("the commit at %d-%d is of protocol %d, want %d", partition, batch.FirstOffset, got, want)
			}
		}
	}
	if commits == 0 || aborts == 0 {
		t.Errorf("the output holds %d commits and %d aborts, want some of each", commits, aborts)
	}
}
