package interop

import (
	"context"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

var (
	franzCodecs = map[string]kgo.CompressionCodec{
		"none":   kgo.NoCompression(),
		"gzip":   kgo.GzipCompression(),
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		"zstd":   kgo.ZstdCompression(),
	}
	franzAcks = map[string]kgo.Acks{"0": kgo.NoAck(), "1": kgo.LeaderAck(), "all": kgo.AllISRAcks()}
)

// franz makes a new franz-go client for each operation.
type franz struct{ route }

func connectFranz(_ *testing.T, r route) client { return franz{r} }

func (f franz) options(more ...kgo.Opt) []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(f.bootstrap...), kgo.AlwaysRetryEOF(), kgo.RecordPartitioner(kgo.ManualPartitioner())}
	if f.tls != nil {
		options = append(options, kgo.DialTLSConfig(f.tls))
	}
	switch f.mechanism {
	case "PLAIN":
		options = append(options, kgo.SASL(plain.Auth{User: f.user, Pass: f.password}.AsMechanism()))
	case "SCRAM-SHA-256":
		options = append(options, kgo.SASL(scram.Auth{User: f.user, Pass: f.password}.AsSha256Mechanism()))
	case "SCRAM-SHA-512":
		options = append(options, kgo.SASL(scram.Auth{User: f.user, Pass: f.password}.AsSha512Mechanism()))
	}
	return append(options, more...)
}

func (f franz) open(options ...kgo.Opt) (*kgo.Client, error) {
	readByEveryFamily := kgo.ProducerBatchCompression(kgo.NoCompression())
	return kgo.NewClient(append(f.options(readByEveryFamily), options...)...)
}

func (f franz) with(use func(*kgo.Client) error, options ...kgo.Opt) error {
	c, err := f.open(options...)
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}

func (f franz) produce(ctx context.Context, w write) error {
	options := []kgo.Opt{kgo.ProducerBatchCompression(franzCodecs[w.Codec]), kgo.RequiredAcks(franzAcks[w.Acks])}
	if w.Acks != "all" {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	var records []*kgo.Record
	for _, value := range w.Values {
		records = append(records, &kgo.Record{Topic: w.Topic, Partition: w.Partition, Value: []byte(value)})
	}
	return f.produceRecords(ctx, records, options...)
}

func (f franz) produceRecords(ctx context.Context, records []*kgo.Record, options ...kgo.Opt) error {
	return f.with(func(c *kgo.Client) error { return c.ProduceSync(ctx, records...).FirstErr() }, options...)
}

func (f franz) consume(ctx context.Context, r read) (records []record, err error) {
	from := kgo.NewOffset().At(r.Offset)
	if r.Time != 0 {
		from = kgo.NewOffset().AfterMilli(r.Time)
	}
	isolation := kgo.ReadUncommitted()
	if r.Committed {
		isolation = kgo.ReadCommitted()
	}
	err = f.with(func(c *kgo.Client) error {
		for len(records) < r.Count {
			fetches := c.PollRecords(ctx, r.Count-len(records))
			if err := fetches.Err(); err != nil {
				return err
			}
			fetches.EachRecord(func(got *kgo.Record) { records = append(records, record{got.Offset, string(got.Value)}) })
		}
		return nil
	}, kgo.FetchIsolationLevel(isolation), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.Topic: {r.Partition: from}}))
	return records, err
}

func (f franz) join(ctx context.Context, s subscription) (member, error) {
	m := &goMember{group: s.Group}
	gain := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) { m.gain(partitions[s.Topic]) }
	lose := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) { m.lose(partitions[s.Topic]) }
	options := []kgo.Opt{
		kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.Topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.SessionTimeout(millis(s.SessionMs)), kgo.HeartbeatInterval(millis(s.HeartbeatMs)),
		kgo.AutoCommitInterval(millis(s.CommitMs)), kgo.FetchMaxWait(millis(s.HeartbeatMs)),
		kgo.OnPartitionsAssigned(gain), kgo.OnPartitionsRevoked(lose), kgo.OnPartitionsLost(lose),
	}
	if s.Protocol == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	c, err := f.open(options...)
	if err != nil {
		return nil, err
	}
	m.start(ctx, c.Close, func(ctx context.Context) error {
		fetches := c.PollFetches(ctx)
		fetches.EachRecord(func(got *kgo.Record) { m.note(got.Partition, record{got.Offset, string(got.Value)}) })
		return fetches.Err()
	})
	return m, nil
}

func (f franz) describeCluster(ctx context.Context) (view clusterView, err error) {
	err = f.with(func(c *kgo.Client) error {
		reply, err := kmsg.NewPtrDescribeClusterRequest().RequestWith(ctx, c)
		if err != nil {
			return err
		}
		view = clusterView{reply.ControllerID, map[int32]string{}}
		for _, broker := range reply.Brokers {
			view.Brokers[broker.NodeID] = fmt.Sprintf("%s:%d", broker.Host, broker.Port)
		}
		return kerr.ErrorForCode(reply.ErrorCode)
	})
	return view, err
}

func (f franz) listTopics(ctx context.Context) (names []string, err error) {
	err = f.with(func(c *kgo.Client) error {
		topics, err := kadm.NewClient(c).ListTopics(ctx)
		names = topics.Names()
		return err
	})
	return names, err
}

func (f franz) createTopic(ctx context.Context, topic newTopic) error {
	return f.with(func(c *kgo.Client) error {
		_, err := kadm.NewClient(c).CreateTopic(ctx, int32(topic.Partitions), int16(topic.Replicas), nil, topic.Name)
		return err
	})
}

func (f franz) deleteTopic(ctx context.Context, name string) error {
	return f.with(func(c *kgo.Client) error {
		_, err := kadm.NewClient(c).DeleteTopic(ctx, name)
		return err
	})
}
