package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/history"
)

const (
	maxReplicas = 3
	// groupTopic is the topic that groups consume.
	groupTopic = "plain"
	neverFlush = "9223372036854775807"
)

// BrokerSettings returns settings, as "key=value", under which a minute is
// enough for groups to rebalance and logs to be compacted. Half the seeds sync
// the coordinators' logs.
func BrokerSettings(seed uint64) []string {
	settings := []string{
		"min.insync.replicas=2",
		"offsets.topic.num.partitions=1",
		"transaction.state.log.num.partitions=1",
		"group.initial.rebalance.delay.ms=500",
		"group.consumer.min.session.timeout.ms=10000",
		"group.consumer.session.timeout.ms=10000",
		"group.consumer.min.heartbeat.interval.ms=3000",
		"group.consumer.heartbeat.interval.ms=3000",
		"log.cleaner.backoff.ms=4000",
		"log.cleaner.dedupe.buffer.size=1048576",
	}
	if seed%2 == 0 {
		settings = append(settings, "log.flush.interval.messages=1")
	}
	return settings
}

type topic struct {
	history.Topic
	name       string
	partitions int32
}

func (w *Workload) replicationFactor() int { return min(maxReplicas, len(w.Brokers)) }

func (w *Workload) chooseTopics() []topic {
	random := w.random("topics")
	topics := []topic{
		{history.Topic{MinISR: 2}, groupTopic, 2},
		{history.Topic{MinISR: 2, Flushed: true}, "flushed", 1},
		{history.Topic{MinISR: 2, Flushed: random.IntN(2) == 0, Compacted: true}, "compacted", 1},
	}
	for _, minISR := range choose(random, w.Everything, 1, 3) {
		topics = append(topics, topic{history.Topic{MinISR: minISR, Flushed: random.IntN(2) == 0}, fmt.Sprintf("min%d", minISR), 1})
	}
	for i := range topics {
		topics[i].Flushed = topics[i].Flushed || w.Flushed
		topics[i].MinISR, topics[i].Brokers = min(topics[i].MinISR, w.replicationFactor()), w.Brokers
	}
	return topics
}

// partitions returns those of the topics that match.
func (w *Workload) partitions(matches func(topic) bool) (partitions []history.Partition) {
	for _, t := range w.topics {
		for index := range t.partitions {
			if matches(t) {
				partitions = append(partitions, history.Partition{Topic: t.name, Index: index})
			}
		}
	}
	return partitions
}

func anyTopic(topic) bool { return true }

func (w *Workload) topic(name string) topic {
	return w.topics[slices.IndexFunc(w.topics, func(t topic) bool { return t.name == name })]
}

func (w *Workload) topicNames() (names []string) {
	for _, t := range w.topics {
		names = append(names, t.name)
	}
	return names
}

// someBrokers returns n brokers in random order.
func (w *Workload) someBrokers(random *rand.Rand, n int) []int32 {
	brokers := slices.Clone(w.Brokers)
	random.Shuffle(len(brokers), func(i, j int) { brokers[i], brokers[j] = brokers[j], brokers[i] })
	return brokers[:n]
}

func (t topic) settings() map[string]string {
	settings := map[string]string{"min.insync.replicas": strconv.Itoa(t.MinISR), "flush.messages": neverFlush, "segment.ms": "20000"}
	if t.Flushed {
		settings["flush.messages"] = "1"
	}
	if t.Compacted {
		settings["cleanup.policy"], settings["segment.ms"] = "compact", "5000"
		settings["min.cleanable.dirty.ratio"], settings["delete.retention.ms"] = "0.01", "8000"
	}
	return settings
}

func (w *Workload) createTopics(ctx context.Context) error {
	client := w.newClient(ctx, "creator")
	defer client.Close()
	random := w.random("placement")
	request := kmsg.NewPtrCreateTopicsRequest()
	for _, t := range w.topics {
		create := kmsg.CreateTopicsRequestTopic{Topic: t.name, NumPartitions: -1, ReplicationFactor: -1}
		for index := range t.partitions {
			create.ReplicaAssignment = append(create.ReplicaAssignment,
				kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: index, Replicas: w.someBrokers(random, w.replicationFactor())})
		}
		for key, value := range t.settings() {
			create.Configs = append(create.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
		}
		request.Topics = append(request.Topics, create)
		w.History.Describe(t.name, t.Topic)
	}
	reply, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, created := range reply.Topics {
		if err := kerr.ErrorForCode(created.ErrorCode); err != nil {
			return fmt.Errorf("%s: %w", created.Topic, err)
		}
	}
	return retry(ctx, func(ctx context.Context) error { return w.describeInternalTopics(ctx, client) })
}

// describeInternalTopics has the coordinators' topics created, and learns what
// the brokers' settings promise for them.
func (w *Workload) describeInternalTopics(ctx context.Context, client *kgo.Client) error {
	admin := kadm.NewClient(client)
	if err := errors.Join(admin.FindGroupCoordinators(ctx, "any").Error(), admin.FindTxnCoordinators(ctx, "any").Error()); err != nil {
		return err
	}
	described, err := admin.DescribeTopicConfigs(ctx, history.OffsetsTopic, history.TransactionsTopic)
	if err != nil {
		return err
	}
	placed, err := admin.ListTopicsWithInternal(ctx, history.OffsetsTopic, history.TransactionsTopic)
	if err := cmp.Or(err, placed.Error()); err != nil {
		return err
	}
	for _, resource := range described {
		settings := map[string]string{}
		for _, config := range resource.Configs {
			settings[config.Key] = config.MaybeValue()
		}
		minISR, err := strconv.Atoi(settings["min.insync.replicas"])
		if err != nil {
			return fmt.Errorf("describing %s: %w", resource.Name, cmp.Or(resource.Err, err))
		}
		w.History.Describe(resource.Name, history.Topic{
			MinISR:  min(minISR, placed[resource.Name].Partitions.NumReplicas()),
			Flushed: settings["flush.messages"] == "1", Compacted: true, Brokers: w.Brokers,
		})
	}
	return nil
}
