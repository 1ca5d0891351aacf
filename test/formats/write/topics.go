package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
	"highwater/test/formats"
	"highwater/test/proc"
)

func (w *writer) createTopic(name string, settings ...string) {
	configs := map[string]*string{"retention.ms": new("-1")}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	_, err := w.admin.CreateTopic(w.ctx, 1, 1, configs, name)
	w.check(err)
}

func (w *writer) produce(client *kgo.Client, records ...*kgo.Record) {
	w.check(client.ProduceSync(w.ctx, records...).FirstErr())
}

// orders has a batch in each codec in partition 0, and in partition 1 several
// segments with indexes, and a start that was raised.
func (w *writer) orders() {
	w.createTopic("orders", "segment.ms=10000")
	added, err := w.admin.CreatePartitions(w.ctx, 1, "orders")
	w.check(err, added.Error())

	codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	for i, name := range proc.Codecs {
		w.produce(w.connect(kgo.ProducerBatchCompression(codecs[i])), &kgo.Record{
			Topic: "orders", Key: []byte(name), Value: []byte(strings.Repeat(name, 50)), Timestamp: formats.Stamp(i),
			Headers: []kgo.RecordHeader{{Key: "codec", Value: []byte(name)}},
		})
	}
	plain := w.connect(kgo.ProducerBatchCompression(kgo.NoCompression()))
	for i := range 30 {
		w.produce(plain, &kgo.Record{Topic: "orders", Partition: 1, Value: fmt.Appendf(nil, "%0600d", i), Timestamp: formats.Stamp(i)})
	}
	var start kadm.Offsets
	start.AddOffset("orders", 1, 3, -1)
	deleted, err := w.admin.DeleteRecords(w.ctx, start)
	w.check(err, deleted.Error())
}

// prices is compacted until a tombstone has come and gone, and then gets another.
func (w *writer) prices() {
	w.createTopic("prices", "cleanup.policy=compact", "segment.ms=1", "delete.retention.ms=1", "min.cleanable.dirty.ratio=0")
	price := func(key, value string, second int) {
		r := &kgo.Record{Topic: "prices", Key: []byte(key), Timestamp: formats.Stamp(second)}
		if value != "" {
			r.Value = []byte(value)
		}
		w.produce(w.client, r)
	}
	for i, pair := range [][2]string{{"apple", "1"}, {"pear", "2"}, {"apple", "3"}, {"pear", ""}, {"plum", "5"}, {"fig", "6"}} {
		price(pair[0], pair[1], i)
	}
	w.check(proc.Await(func() error {
		if n, err := w.count("prices"); err != nil || n != 3 {
			return fmt.Errorf("prices has %d records: %w", n, err)
		}
		return nil
	}))
	// From here on the cleaner leaves it alone.
	w.set(kmsg.ConfigResourceTypeTopic, "prices", "min.compaction.lag.ms", fmt.Sprint((100 * 365 * 24 * time.Hour).Milliseconds()))
	price("plum", "", 6)
}

func (w *writer) count(topic string) (records int32, err error) {
	request := kmsg.NewPtrFetchRequest()
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 1 << 20
	topics, err := w.admin.ListTopics(w.ctx, topic)
	if err != nil {
		return 0, err
	}
	for {
		request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, TopicID: topics[topic].ID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
		reply, err := request.RequestWith(w.ctx, w.client.Broker(1))
		if err != nil {
			return 0, err
		}
		data := reply.Topics[0].Partitions[0].RecordBatches
		if len(data) == 0 {
			return records, nil
		}
		for len(data) > 0 {
			var batch record.Batch
			if batch, data, err = record.Next(data); err != nil {
				return 0, err
			}
			records, partition.FetchOffset = records+batch.Count(), int64(batch.LastOffset())+1
		}
	}
}

func (w *writer) deletedTopic() {
	w.createTopic("gone")
	_, err := w.admin.DeleteTopic(w.ctx, "gone")
	w.check(err)
}
