package controller

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/topicconfig"
)

const (
	// maxPartitionsPerRequest bounds the size of one entry.
	maxPartitionsPerRequest = 10_000
	// reservedTopic is the name under which Kafka's tools know the metadata log.
	reservedTopic = "__cluster_metadata"
)

// creation is what became of one topic in a request.
type creation struct {
	name  string
	given map[string]*string // its settings, as the request spelt them
	topic *metadata.Topic
	err   error
}

// topicPlanner carries what one request's topics must know of each other.
type topicPlanner struct {
	*draft
	placer *placer
	// names maps a metricName to the topic that has it.
	names            map[string]string
	existing, adding int // partitions
}

func (d *draft) newTopicPlanner() *topicPlanner {
	planner := &topicPlanner{draft: d, placer: newPlacer(d.image), names: make(map[string]string)}
	for t := range d.image.Topics() {
		planner.names[metricName(t.Name)] = t.Name
		planner.existing += len(t.Partitions)
	}
	return planner
}

// createTopics returns one result per distinct name.
func (d *draft) createTopics(req *kmsg.CreateTopicsRequest, newID func() kafka.UUID) []creation {
	planner := d.newTopicPlanner()
	mentions := make(map[string]int)
	for _, asked := range req.Topics {
		mentions[asked.Topic]++
	}
	var results []creation
	for _, asked := range req.Topics {
		result := creation{name: asked.Topic, given: lastValues(asked.Configs)}
		switch mentions[asked.Topic] {
		case 0:
			continue // Answered already.
		case 1:
			result.topic, result.err = planner.plan(asked, req.ValidateOnly)
		default:
			result.err = kafka.Errorf(kerr.InvalidRequest, "the request names this topic more than once")
		}
		delete(mentions, asked.Topic)
		if result.topic != nil {
			result.topic.ID = newID()
		}
		if t := result.topic; t != nil && !req.ValidateOnly {
			d.add(metadata.Record{CreateTopic: t})
			d.log(zap.DebugLevel, "created a topic", zap.String("topic", t.Name), zap.Stringer("id", t.ID), zap.Int("partitions", len(t.Partitions)))
		}
		results = append(results, result)
	}
	return results
}

// metricName is the same for names that Kafka's metrics cannot tell apart.
func metricName(topic string) string { return strings.ReplaceAll(topic, ".", "_") }

func (tp *topicPlanner) plan(asked kmsg.CreateTopicsRequestTopic, validateOnly bool) (*metadata.Topic, error) {
	if err := tp.checkName(asked.Topic); err != nil {
		return nil, err
	}
	config, err := readConfig(asked.Configs)
	if err != nil {
		return nil, err
	}
	assign := tp.placeReplicas
	if len(asked.ReplicaAssignment) > 0 {
		assign = tp.readAssignment
	}
	assignment, err := assign(asked)
	if err == nil && !validateOnly {
		err = tp.admit(asked.Topic, len(assignment))
	}
	if err != nil {
		return nil, err
	}
	tp.names[metricName(asked.Topic)] = asked.Topic
	return &metadata.Topic{Name: asked.Topic, Config: config, Partitions: tp.newPartitions(assignment, "the topic was created")}, nil
}

// newPartitions counts them against the request's limit.
func (tp *topicPlanner) newPartitions(assignment [][]int32, cause string) (made []*metadata.Partition) {
	for _, replicas := range assignment {
		isr := slices.DeleteFunc(slices.Clone(replicas), tp.inactive)
		made = append(made, &metadata.Partition{
			Replicas: replicas, ISR: isr, Leader: isr[0],
			History: []metadata.Change{{Cause: cause, Time: tp.now.UTC(), Leader: isr[0], ISR: isr}},
		})
	}
	tp.adding += len(made)
	return made
}

func (tp *topicPlanner) checkName(name string) error {
	if err := kafka.ValidateTopicName(name); err != nil {
		return err
	}
	switch other, taken := tp.names[metricName(name)]; {
	case name == reservedTopic:
		return kafka.Errorf(kerr.InvalidRequest, "the name %s is reserved", name)
	case other == name:
		// Scripts match this wording, which is Kafka's.
		return kafka.Errorf(kerr.TopicAlreadyExists, "Topic '%s' already exists.", name)
	case taken:
		return kafka.Errorf(kerr.InvalidTopicException, "topic %s collides with topic %s: '.' and '_' count as the same", name, other)
	}
	return nil
}

func lastValues(entries []kmsg.CreateTopicsRequestTopicConfig) map[string]*string {
	values := make(map[string]*string)
	for _, entry := range entries {
		values[entry.Name] = entry.Value
	}
	return values
}

func readConfig(entries []kmsg.CreateTopicsRequestTopicConfig) (map[string]string, error) {
	config, given := make(map[string]string), lastValues(entries)
	for _, entry := range entries {
		if entry.Value == nil {
			return nil, kafka.Errorf(kerr.InvalidConfig, "topic setting %s has no value", entry.Name)
		}
		if given[entry.Name] != entry.Value {
			continue // A later one replaces it.
		}
		if err := topicconfig.Validate(entry.Name, *entry.Value); err != nil {
			return nil, err
		}
		setting, _ := topicconfig.Lookup(entry.Name)
		config[entry.Name] = setting.Canonical(*entry.Value)
	}
	return config, topicconfig.ValidateRelations(config)
}

// checkRoom spares internal topics, without which groups and transactions could
// not be served.
func (tp *topicPlanner) checkRoom(topic string, partitions int) error {
	had := 0
	if t := tp.image.Topic(topic); t != nil {
		had = len(t.Partitions)
	}
	switch perTopic, inAll := tp.settings.MaxTopicPartitions, tp.settings.MaxPartitions; {
	case partitions > maxPartitionsPerRequest-tp.adding:
		return kafka.Errorf(kerr.PolicyViolation, "one request may create at most %d partitions", maxPartitionsPerRequest)
	case kafka.IsInternalTopic(topic):
	case perTopic > 0 && had+partitions > perTopic:
		return kafka.Errorf(kerr.PolicyViolation, "the topic would pass highwater.max.partitions.per.topic, which is %d", perTopic)
	case inAll > 0 && tp.existing+tp.adding+partitions > inAll:
		return kafka.Errorf(kerr.PolicyViolation, "the cluster would pass highwater.max.partitions, which is %d", inAll)
	}
	return nil
}

func (tp *topicPlanner) placeReplicas(asked kmsg.CreateTopicsRequestTopic) ([][]int32, error) {
	partitions := int(orDefault(asked.NumPartitions, tp.settings.DefaultPartitions))
	factor := int(orDefault(asked.ReplicationFactor, tp.settings.DefaultReplicationFactor))
	switch {
	case factor < 1:
		return nil, kafka.Errorf(kerr.InvalidReplicationFactor, "the replication factor must be at least 1, or -1 for the default")
	case partitions < 1:
		return nil, kafka.Errorf(kerr.InvalidPartitions, "the number of partitions must be at least 1, or -1 for the default")
	}
	if err := tp.checkBrokers(factor); err != nil {
		return nil, err
	}
	if err := tp.checkRoom(asked.Topic, partitions); err != nil {
		return nil, err
	}
	return tp.placer.place(partitions, factor), nil
}

func (d *draft) checkBrokers(factor int) error {
	switch brokers := d.image.Brokers(); {
	case factor > len(brokers):
		return kafka.Errorf(kerr.InvalidReplicationFactor, "replication factor %d needs more brokers than the %d registered", factor, len(brokers))
	case !slices.ContainsFunc(brokers, (*metadata.Broker).Active):
		return kafka.Errorf(kerr.InvalidReplicationFactor, "every broker is fenced")
	}
	return nil
}

func orDefault[N int16 | int32](asked, fallback N) N {
	if asked == -1 {
		return fallback
	}
	return asked
}

func (tp *topicPlanner) readAssignment(asked kmsg.CreateTopicsRequestTopic) ([][]int32, error) {
	if asked.NumPartitions != -1 || asked.ReplicationFactor != -1 {
		return nil, kafka.Errorf(kerr.InvalidRequest, "with an assignment, the partition count and the replication factor must be -1")
	}
	if err := tp.checkRoom(asked.Topic, len(asked.ReplicaAssignment)); err != nil {
		return nil, err
	}
	assignment := make([][]int32, len(asked.ReplicaAssignment))
	for _, a := range asked.ReplicaAssignment {
		if a.Partition < 0 || int(a.Partition) >= len(assignment) || assignment[a.Partition] != nil {
			return nil, kafka.Errorf(kerr.InvalidReplicaAssignment, "the partitions must be 0 to %d, each once", len(assignment)-1)
		}
		if fault := tp.faultIn(a.Replicas, len(asked.ReplicaAssignment[0].Replicas)); fault != "" {
			return nil, kafka.Errorf(kerr.InvalidReplicaAssignment, "partition %d %s", a.Partition, fault)
		}
		assignment[a.Partition] = a.Replicas
	}
	for _, replicas := range assignment {
		tp.placer.count(replicas)
	}
	return assignment, nil
}

// faultInReplicas says why no partition can have these replicas, if none can.
func (d *draft) faultInReplicas(replicas []int32) string {
	switch {
	case len(replicas) == 0:
		return "has no replicas"
	case hasDuplicates(replicas):
		return "names a broker twice"
	}
	for _, id := range replicas {
		if d.image.Broker(id) == nil {
			return fmt.Sprintf("names broker %d, which is not registered", id)
		}
	}
	return ""
}

// faultIn says what is wrong with a new partition's replicas, if anything.
func (d *draft) faultIn(replicas []int32, factor int) string {
	switch fault := d.faultInReplicas(replicas); {
	case fault != "":
		return fault
	case len(replicas) != factor:
		return "does not have as many replicas as the others"
	case !slices.ContainsFunc(replicas, func(id int32) bool { return !d.inactive(id) }):
		return "has only fenced brokers"
	}
	return ""
}
