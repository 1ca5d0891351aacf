package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

// Topic is a topic of one partition, and a ledger of what clients were told about it.
type Topic struct {
	Name string
	ID   kafka.UUID
	c    *Cluster

	mu       sync.Mutex
	promised map[kafka.Offset]string // acknowledged with acks=all, or read
}

// CreateTopic makes a topic led by its first replica, with settings as "key=value".
func (c *Cluster) CreateTopic(name string, replicas []int32, settings ...string) *Topic {
	c.t.Helper()
	reply := Ask[*kmsg.CreateTopicsResponse](c, c.anyBroker(), CreateRequest(name, replicas, settings...))
	c.must(kerr.ErrorForCode(reply.Topics[0].ErrorCode))
	return c.Track(name)
}

// CreateRequest returns the request that CreateTopic sends.
func CreateRequest(name string, replicas []int32, settings ...string) *kmsg.CreateTopicsRequest {
	topic := kmsg.CreateTopicsRequestTopic{
		Topic: name, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: replicas}},
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 30_000, Topics: []kmsg.CreateTopicsRequestTopic{topic}}
}

// Track adds partition 0 of an existing topic to the final checks.
func (c *Cluster) Track(name string) *Topic {
	c.t.Helper()
	topic := c.Watch(name)
	c.topics = append(c.topics, topic)
	return topic
}

// Watch is Track without the final checks, for a topic that clients cannot write to.
func (c *Cluster) Watch(name string) *Topic {
	c.t.Helper()
	c.Await("topic "+name, func() bool { return c.Image().Topic(name) != nil })
	return &Topic{Name: name, ID: c.Image().Topic(name).ID, c: c, promised: map[kafka.Offset]string{}}
}

// Delete deletes the topic.
func (t *Topic) Delete() {
	t.c.t.Helper()
	request := &kmsg.DeleteTopicsRequest{Version: 6, TimeoutMillis: 30_000, Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: t.ID}}}
	t.c.must(kerr.ErrorForCode(Ask[*kmsg.DeleteTopicsResponse](t.c, t.c.anyBroker(), request).Topics[0].ErrorCode))
}

// Partition returns what the controller has decided.
func (t *Topic) Partition() *metadata.Partition {
	if p := t.c.Image().TopicByID(t.ID).Partition(0); p != nil {
		return p
	}
	return leaderless
}

// AwaitLeader waits until the controller has elected id, or nobody for -1.
func (t *Topic) AwaitLeader(id int32) {
	t.c.t.Helper()
	t.c.Await(fmt.Sprint(t.Name, " to be led by ", id), func() bool { return t.Partition().Leader == id })
}

// AwaitISR waits until the committed ISR is ids, given in rising order.
func (t *Topic) AwaitISR(ids ...int32) {
	t.c.t.Helper()
	t.c.Await(fmt.Sprint(t.Name, " to have ISR ", ids), func() bool {
		return slices.Equal(slices.Sorted(slices.Values(t.Partition().ISR)), ids)
	})
}

// Write is a write on its way, or done.
type Write struct {
	c      *Cluster
	done   chan struct{}
	offset kafka.Offset
	err    error
}

// Pending reports whether the write is still unanswered.
func (w *Write) Pending() bool {
	select {
	case <-w.done:
		return false
	default:
		return true
	}
}

// Result waits for the answer.
func (w *Write) Result() (kafka.Offset, error) {
	<-w.done
	return w.offset, w.err
}

// Want waits for the answer, and fails the test unless its error is want.
func (w *Write) Want(want error) kafka.Offset {
	w.c.t.Helper()
	if _, err := w.Result(); !errors.Is(err, want) {
		w.c.t.Fatalf("the write got %v, want %v", err, want)
	}
	return w.offset
}

// Offer sends one value to one broker, once, and does not wait.
func (t *Topic) Offer(broker int32, acks int16, value string) *Write {
	return t.OfferBatch(broker, acks, recordtest.Batch(value))
}

// OfferBatch is Offer for a batch.
func (t *Topic) OfferBatch(broker int32, acks int16, batch record.Batch) *Write {
	w := &Write{c: t.c, done: make(chan struct{})}
	address := t.c.nodes[broker].Address()
	request := &kmsg.ProduceRequest{Version: 12, Acks: acks, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: t.Name, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}},
	}}}
	t.c.ghosts.Go(func() {
		defer close(w.done)
		reply, err := t.c.Send(t.c.t.Context(), address, request)
		if w.err = err; err != nil {
			return
		}
		result := reply.(*kmsg.ProduceResponse).Topics[0].Partitions[0]
		w.offset, w.err = kafka.Offset(result.BaseOffset), kerr.ErrorForCode(result.ErrorCode)
		if w.err == nil && acks == -1 {
			for i, value := range recordtest.Values(batch) {
				t.promise(w.offset+kafka.Offset(i), value)
			}
		}
	})
	return w
}

// Write has each value acknowledged with acks=all, by whoever leads. It retries,
// so a value may be stored twice.
func (t *Topic) Write(values ...string) {
	t.c.t.Helper()
	for _, value := range values {
		t.withLeader("a write of "+value, func(leader int32) error {
			_, err := t.Offer(leader, -1, value).Result()
			return err
		})
	}
}

func (t *Topic) withLeader(what string, try func(leader int32) error) {
	t.c.t.Helper()
	err := errors.New("it has no leader")
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if leader := t.Partition().Leader; leader != kafka.NoNode {
			if err = try(leader); err == nil {
				return
			}
		}
	}
	t.c.t.Fatalf("%s on %s never succeeded: %v", what, t.Name, err)
}

func (t *Topic) promise(offset kafka.Offset, value string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if earlier, ok := t.promised[offset]; ok && earlier != value {
		t.c.t.Errorf("offset %d of %s was %.40q, and is now %.40q", offset, t.Name, earlier, value)
	}
	t.promised[offset] = value
}

// AllowLoss forgets what clients were told so far, for a story in which the
// settings do not promise to keep it.
func (t *Topic) AllowLoss() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.promised)
}
