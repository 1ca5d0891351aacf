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

// leaderless is what Partition returns for a topic that no running node knows.
var leaderless = &metadata.Partition{Leader: kafka.NoNode}
