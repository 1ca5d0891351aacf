package interop

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

var saramaAcks = map[string]sarama.RequiredAcks{"0": sarama.NoResponse, "1": sarama.WaitForLocal, "all": sarama.WaitForAll}

// saramaClient makes a new client for each operation. It leaves the Kafka
// release at sarama's default, as most applications do.
type saramaClient struct{ route }

func connectSarama(_ *testing.T, r route) client { return saramaClient{r} }

func (s saramaClient) config() *sarama.Config {
	config := sarama.NewConfig()
	config.Net.TLS.Enable, config.Net.TLS.Config = s.tls != nil, s.tls
	login := &config.Net.SASL
	login.Enable, login.Mechanism, login.User, login.Password = s.mechanism != "", sarama.SASLMechanism(s.mechanism), s.user, s.password
	login.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient {
		if login.Mechanism == sarama.SASLTypeSCRAMSHA512 {
			return &saramaSCRAM{hash: scram.SHA512}
		}
		return &saramaSCRAM{hash: scram.SHA256}
	}
	return config
}

// saramaSCRAM is the part of SCRAM that sarama leaves to the application.
type saramaSCRAM struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

func (s *saramaSCRAM) Begin(user, password, actingAs string) error {
	c, err := s.hash.NewClient(user, password, actingAs)
	if err == nil {
		s.ClientConversation = c.NewConversation()
	}
	return err
}

func (s saramaClient) produce(_ context.Context, w write) error {
	config := s.config()
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.RequiredAcks = saramaAcks[w.Acks]
	if w.Acks == "all" {
		config.Producer.Idempotent, config.Net.MaxOpenRequests = true, 1
	}
	if err := config.Producer.Compression.UnmarshalText([]byte(w.Codec)); err != nil {
		return err
	}
	producer, err := sarama.NewSyncProducer(s.bootstrap, config)
	if err != nil {
		return err
	}
	var messages []*sarama.ProducerMessage
	for _, value := range w.Values {
		messages = append(messages, &sarama.ProducerMessage{Topic: w.Topic, Partition: w.Partition, Value: sarama.StringEncoder(value)})
	}
	err = producer.SendMessages(messages)
	if failed, ok := errors.AsType[sarama.ProducerErrors](err); ok {
		err = failed[0] // The whole only counts them.
	}
	return errors.Join(err, producer.Close())
}

func (s saramaClient) consume(ctx context.Context, r read) (records []record, err error) {
	config := s.config()
	config.Consumer.Return.Errors = true
	config.Consumer.MaxWaitTime = millis(10) // closing waits for the last fetch
	if r.Committed {
		config.Consumer.IsolationLevel = sarama.ReadCommitted
	}
	c, err := sarama.NewClient(s.bootstrap, config)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if r.Time != 0 {
		if r.Offset, err = c.GetOffset(r.Topic, r.Partition, r.Time); err != nil {
			return nil, err
		}
	}
	consumer, err := sarama.NewConsumerFromClient(c)
	if err != nil {
		return nil, err
	}
	partition, err := consumer.ConsumePartition(r.Topic, r.Partition, r.Offset)
	if err != nil {
		return nil, err
	}
	defer partition.Close()
	for len(records) < r.Count {
		select {
		case message := <-partition.Messages():
			records = append(records, record{message.Offset, string(message.Value)})
		case err := <-partition.Errors():
			return nil, err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return records, nil
}

func (s saramaClient) join(ctx context.Context, sub subscription) (member, error) {
	config := s.config()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = millis(sub.CommitMs)
	config.Consumer.Group.Session.Timeout = millis(sub.SessionMs)
	config.Consumer.Group.Heartbeat.Interval = millis(sub.HeartbeatMs)
	group, err := sarama.NewConsumerGroup(s.bootstrap, sub.Group, config)
	if err != nil {
		return nil, err
	}
	m := &goMember{group: sub.Group}
	m.start(ctx, func() { _ = group.Close() }, func(ctx context.Context) error {
		return group.Consume(ctx, []string{sub.Topic}, saramaHandler{m, sub.Topic})
	})
	return m, nil
}

type saramaHandler struct {
	member *goMember
	topic  string
}

func (h saramaHandler) Setup(session sarama.ConsumerGroupSession) error {
	h.member.gain(session.Claims()[h.topic])
	return nil
}

func (h saramaHandler) Cleanup(session sarama.ConsumerGroupSession) error {
	h.member.lose(session.Claims()[h.topic])
	return nil
}

func (h saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		h.member.note(message.Partition, record{message.Offset, string(message.Value)})
		session.MarkMessage(message, "")
	}
	return nil
}

func (s saramaClient) withAdmin(use func(sarama.ClusterAdmin) error) error {
	admin, err := sarama.NewClusterAdmin(s.bootstrap, s.config())
	if err != nil {
		return err
	}
	return errors.Join(use(admin), admin.Close())
}

func (s saramaClient) describeCluster(context.Context) (view clusterView, err error) {
	err = s.withAdmin(func(admin sarama.ClusterAdmin) error {
		brokers, controller, err := admin.DescribeCluster()
		view = clusterView{controller, map[int32]string{}}
		for _, broker := range brokers {
			view.Brokers[broker.ID()] = broker.Addr()
		}
		return err
	})
	return view, err
}

func (s saramaClient) listTopics(context.Context) (names []string, err error) {
	err = s.withAdmin(func(admin sarama.ClusterAdmin) error {
		topics, err := admin.ListTopics()
		names = slices.Collect(maps.Keys(topics))
		return err
	})
	return names, err
}

func (s saramaClient) createTopic(_ context.Context, topic newTopic) error {
	detail := &sarama.TopicDetail{NumPartitions: int32(topic.Partitions), ReplicationFactor: int16(topic.Replicas)}
	return s.withAdmin(func(admin sarama.ClusterAdmin) error { return admin.CreateTopic(topic.Name, detail, false) })
}

func (s saramaClient) deleteTopic(_ context.Context, name string) error {
	return s.withAdmin(func(admin sarama.ClusterAdmin) error { return admin.DeleteTopic(name) })
}
