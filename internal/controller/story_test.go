package controller

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/metadata/metadatatest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// reporter is what testing.T and rapid.T share.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// story makes decisions one after another, with no driver.
type story struct {
	*metadatatest.Cluster
	t        reporter
	settings Settings
}

var storyTime = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func newStory(t reporter, brokers int32) *story {
	s := &story{Cluster: metadatatest.New(), t: t, settings: Settings{DefaultPartitions: 2, DefaultReplicationFactor: 1}}
	for id := int32(1); id <= brokers; id++ {
		s.restart(id, crashed)
		s.unfence(id)
	}
	return s
}

// replicated begins with partition t-0 on brokers 1, 2 and 3.
func replicated(t reporter, minISR int, config ...string) *story {
	s := newStory(t, 3)
	s.mustCreate(configured(assigned("t", []int32{1, 2, 3}), append(config, "min.insync.replicas", fmt.Sprint(minISR))...))
	return s
}

func (s *story) decide(decision func(*draft)) {
	d := &draft{image: s.Image(), now: storyTime, settings: &s.settings}
	if decision(d); len(d.records) > 0 {
		s.Apply(d.records...)
	}
}

// applicant has stopped cleanly, and its predecessor is known to be dead.
func (s *story) applicant(id int32, edits ...func(*applicant)) applicant {
	a := applicant{predecessor: dead, broker: metadata.Broker{
		ID: id, Incarnation: kafka.NewUUID(), Fenced: true, Directories: []kafka.UUID{{byte(id)}},
	}}
	if old := s.Image().Broker(id); old != nil {
		a.cleanEpoch, a.predecessorEpoch = old.Epoch, old.Epoch
	}
	for _, edit := range edits {
		edit(&a)
	}
	return a
}

func crashed(a *applicant) { a.cleanEpoch = kafka.NoBrokerEpoch }
func newDisk(a *applicant) { a.broker.Directories = []kafka.UUID{kafka.NewUUID()} }

func (s *story) register(a applicant) (epoch int64, err error) {
	s.decide(func(d *draft) { epoch, err = d.register(a) })
	return epoch, err
}

func (s *story) restart(id int32, edits ...func(*applicant)) {
	s.t.Helper()
	if _, err := s.register(s.applicant(id, edits...)); err != nil {
		s.t.Fatalf("registering broker %d: %v", id, err)
	}
}

func (s *story) fence(id int32) {
	s.decide(func(d *draft) { d.enforce([]verdict{{broker: id, fence: true, reason: "its session expired"}}) })
}

func (s *story) unfence(id int32) { s.decide(func(d *draft) { d.enforce([]verdict{{broker: id}}) }) }

func (s *story) leadersServe() {
	s.decide(func(d *draft) { d.forgetCandidates(func(partition) bool { return true }) })
}

func (s *story) partition() *metadata.Partition { return s.Image().Topic("t").Partitions[0] }

// proposal is the leader's request to make isr the ISR of t-0.
func (s *story) proposal(isr ...int32) *kmsg.AlterPartitionRequest {
	im, p := s.Image(), s.partition()
	change := kmsg.AlterPartitionRequestTopicPartition{LeaderEpoch: int32(p.LeaderEpoch), PartitionEpoch: p.PartitionEpoch}
	for _, id := range isr {
		change.NewEpochISR = append(change.NewEpochISR, kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: id, BrokerEpoch: im.Broker(id).Epoch})
	}
	return &kmsg.AlterPartitionRequest{Version: 3, BrokerID: p.Leader, BrokerEpoch: im.Broker(p.Leader).Epoch, Topics: []kmsg.AlterPartitionRequestTopic{
		{TopicID: im.Topic("t").ID, Partitions: []kmsg.AlterPartitionRequestTopicPartition{change}},
	}}
}

func (s *story) alter(req *kmsg.AlterPartitionRequest) (err error) {
	s.decide(func(d *draft) {
		var results []kmsg.AlterPartitionResponseTopic
		if results, err = d.alterPartitions(req); err == nil {
			err = kerr.ErrorForCode(results[0].Partitions[0].ErrorCode)
		}
	})
	return err
}

func (s *story) setISR(isr ...int32) {
	s.t.Helper()
	wantError(s.t, s.alter(s.proposal(isr...)), nil)
}

// report compares logs, given how each broker's ends.
func (s *story) report(ends map[int32]kafka.EpochEnd) {
	reports := make(map[replicaID]logReport)
	for id, end := range ends {
		reports[replicaID{kafka.PartitionID{Topic: s.Image().Topic("t").ID, Index: 0}, id}] = logReport{s.Image().Broker(id).Epoch, s.partition().LeaderEpoch, end}
	}
	s.decide(func(d *draft) { d.electGreatestLogs(reports) })
}

func (s *story) create(topics ...kmsg.CreateTopicsRequestTopic) (results []creation) {
	s.decide(func(d *draft) { results = d.createTopics(&kmsg.CreateTopicsRequest{Topics: topics}, kafka.NewUUID) })
	return results
}

func (s *story) mustCreate(topic kmsg.CreateTopicsRequestTopic) {
	s.t.Helper()
	wantError(s.t, s.create(topic)[0].err, nil)
}

func (s *story) expect(want string) {
	s.t.Helper()
	wantState(s.t, s.partition(), want)
}

func wantState(t reporter, p *metadata.Partition, want string) {
	t.Helper()
	got := fmt.Sprint("leader ", p.Leader)
	for i, ids := range [][]int32{p.ISR, p.ELR, p.Candidates} {
		if len(ids) > 0 {
			got += fmt.Sprint([]string{" isr ", " elr ", " candidates "}[i], slices.Sorted(slices.Values(ids)))
		}
	}
	if got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func wantError(t reporter, got, want error) {
	t.Helper()
	if kafka.ErrorCode(got) != kafka.ErrorCode(want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func sized(name string, partitions int32, factor int16) kmsg.CreateTopicsRequestTopic {
	return kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: factor}
}

func assigned(name string, replicas ...[]int32) kmsg.CreateTopicsRequestTopic {
	topic := sized(name, -1, -1)
	for i, ids := range replicas {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: ids})
	}
	return topic
}

func configured(topic kmsg.CreateTopicsRequestTopic, pairs ...string) kmsg.CreateTopicsRequestTopic {
	for pair := range slices.Chunk(pairs, 2) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: pair[0], Value: &pair[1]})
	}
	return topic
}
