package interop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

type saramaLoop struct {
	spec     loopSpec
	producer sarama.SyncProducer
	group    sarama.ConsumerGroup
	feed     *saramaFeed
}

func (s saramaClient) openLoop(_ context.Context, spec loopSpec) (loop, error) {
	config := s.config()
	config.Producer.Transaction.ID = spec.Name
	config.Producer.Idempotent, config.Net.MaxOpenRequests = true, 1
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.MaxWaitTime = millis(100) // ending a session waits for the last fetch
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Enable = false
	config.Consumer.Group.Session.Timeout = millis(spec.SessionMs)
	config.Consumer.Group.Heartbeat.Interval = millis(spec.HeartbeatMs)
	producer, err := sarama.NewSyncProducer(s.bootstrap, config)
	if err != nil {
		return nil, err
	}
	group, err := sarama.NewConsumerGroup(s.bootstrap, spec.Name, config)
	if err != nil {
		return nil, errors.Join(err, producer.Close())
	}
	return &saramaLoop{spec, producer, group, startSaramaFeed(group, spec)}, nil
}

func (l *saramaLoop) transform(_ context.Context, label string) (int, error) {
	input, err := l.feed.poll()
	if len(input) == 0 {
		return 0, err
	}
	var output []*sarama.ProducerMessage
	var offsets []*sarama.PartitionOffsetMetadata
	for _, m := range input {
		value := sarama.ByteEncoder(transformed(m.Value, label))
		output = append(output, &sarama.ProducerMessage{Topic: l.spec.Output, Partition: m.Partition, Value: value})
		offsets = append(offsets, &sarama.PartitionOffsetMetadata{Partition: m.Partition, Offset: m.Offset + 1, LeaderEpoch: -1})
	}
	if err := l.producer.BeginTxn(); err != nil {
		return 0, err
	}
	if err := l.producer.SendMessages(output); err != nil {
		return 0, err
	}
	byTopic := map[string][]*sarama.PartitionOffsetMetadata{l.spec.Input: offsets}
	return len(output), l.producer.AddOffsetsToTxnWithGroupMetadata(byTopic, l.feed.member)
}

func (l *saramaLoop) commit(context.Context) error { return l.producer.CommitTxn() }

func (l *saramaLoop) abort(context.Context) error {
	if err := l.producer.AbortTxn(); err != nil {
		return err
	}
	l.feed.stop()
	l.feed = startSaramaFeed(l.group, l.spec)
	return nil
}

func (l *saramaLoop) close(context.Context) error {
	l.feed.stop()
	return errors.Join(l.group.Close(), l.producer.Close())
}

// saramaFeed hands over the messages of one session of a group, which begins
// at the committed offsets.
type saramaFeed struct {
	spec     loopSpec
	member   *sarama.ConsumerGroupMetadata // set before the first message
	messages chan *sarama.ConsumerMessage
	cancel   context.CancelFunc
	ended    chan struct{}
	err      error // set before ended closes
}

func startSaramaFeed(group sarama.ConsumerGroup, spec loopSpec) *saramaFeed {
	ctx, cancel := context.WithCancel(context.Background())
	f := &saramaFeed{spec: spec, messages: make(chan *sarama.ConsumerMessage), cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(f.ended)
		f.err = group.Consume(ctx, []string{spec.Input}, f)
	}()
	return f
}

func (f *saramaFeed) poll() (batch []*sarama.ConsumerMessage, err error) {
	for timeout := time.After(millis(f.spec.HeartbeatMs)); len(batch) < f.spec.Batch; {
		select {
		case message := <-f.messages:
			batch = append(batch, message)
		case <-timeout:
			return batch, nil
		case <-f.ended:
			return nil, errors.Join(fmt.Errorf("the session of %s has ended", f.spec.Name), f.err)
		}
	}
	return batch, nil
}

func (f *saramaFeed) stop() {
	f.cancel()
	<-f.ended
}

func (f *saramaFeed) Setup(session sarama.ConsumerGroupSession) error {
	f.member = sarama.NewConsumerGroupMetadataFromSession(session, f.spec.Name, nil)
	return nil
}

func (f *saramaFeed) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (f *saramaFeed) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		select {
		case f.messages <- message:
		case <-session.Context().Done():
			return nil
		}
	}
	return nil
}
