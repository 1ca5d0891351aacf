package formats

import (
	"fmt"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
	"highwater/test/secure"
)

// decompressor replaces franz-go's for zstd, whose finalizer would close a
// channel of a synctest bubble from outside it.
type decompressor struct{}

var zstdDecoder, _ = zstd.NewReader(nil) // It fails only on a bad option.

func (decompressor) Decompress(data []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if codec == kgo.CodecZstd {
		return zstdDecoder.DecodeAll(data, nil)
	}
	return kgo.DefaultDecompressor().Decompress(data, codec)
}

// read returns a partition's first n committed records, and any that come with them.
func (o opened) read(user, topic string, partition int32, n int) (records []*kgo.Record) {
	o.Helper()
	client := o.connect(user, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.WithDecompressor(decompressor{}),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().AtStart()}}))
	defer client.Close()
	for len(records) < n {
		fetches := client.PollFetches(o.ctx)
		if err := fetches.Err(); err != nil {
			o.Fatalf("after %d of %d records of %s-%d: %v", len(records), n, topic, partition, err)
		}
		records = append(records, fetches.Records()...)
	}
	return records
}

func (o opened) values(topic string, n int) (values []string) {
	o.Helper()
	for _, r := range o.read(secure.Admin, topic, 0, n) {
		values = append(values, string(r.Value))
	}
	return values
}

func (o opened) produce(topic, value string) *kgo.Record {
	o.Helper()
	r, err := o.client.ProduceSync(o.ctx, &kgo.Record{Topic: topic, Value: []byte(value)}).First()
	must(o.T, err)
	return r
}

func (o opened) findsTopics() {
	topics, err := o.admin.ListTopicsWithInternal(o.ctx)
	must(o.T, err, topics.Error())
	sizes := make(map[string]int)
	for name, topic := range topics {
		sizes[name] = len(topic.Partitions)
	}
	o.want("topics", sizes, map[string]int{"orders": 2, "prices": 1, "payments": 1, "__consumer_offsets": 1, "__transaction_state": 1})
}

func (o opened) findsOrders() {
	var got, want []string
	for _, r := range o.read(secure.Admin, "orders", 0, len(proc.Codecs)) {
		got = append(got, fmt.Sprintf("%d %d %s %s %s %s", r.Offset, r.Attrs.CompressionType(), r.Timestamp.UTC(), r.Key, r.Value, r.Headers))
	}
	for i, codec := range proc.Codecs {
		want = append(want, fmt.Sprintf("%d %d %s %s %s [{codec %[4]s}]", i, i, Stamp(i), codec, strings.Repeat(codec, 50)))
	}
	for _, r := range o.read(secure.Admin, "orders", 1, 27) {
		got = append(got, fmt.Sprintf("%d %s", r.Offset, r.Value))
	}
	for i := 3; i < 30; i++ {
		want = append(want, fmt.Sprintf("%d %0600d", i, i))
	}
	o.want("orders", got, want)

	found, err := o.admin.ListOffsetsAfterMilli(o.ctx, Stamp(19).UnixMilli(), "orders")
	must(o.T, err, found.Error())
	o.want("the offset of a time", found["orders"][1].Offset, int64(19))
}

func (o opened) findsPrices() {
	var got []string
	for _, r := range o.read(secure.Admin, "prices", 0, 4) {
		got = append(got, fmt.Sprintf("%d %s=%s %v", r.Offset, r.Key, r.Value, r.Value == nil))
	}
	o.want("compacted prices", got, []string{"2 apple=3 false", "4 plum=5 false", "5 fig=6 false", "6 plum= true"})
}

// findsProducers also finds that no id is given out twice.
func (o opened) findsProducers() {
	described, err := o.admin.DescribeProducers(o.ctx, map[string]map[int32]struct{}{"orders": {1: {}}})
	must(o.T, err)
	producers := described.SortedProducers()
	if len(producers) != 1 || producers[0].LastSequence != 29 {
		o.Fatalf("orders-1 has the producers %+v", producers)
	}
	fresh := o.produce("orders", "new")
	o.want("the next offset", fresh.Offset, int64(len(proc.Codecs)))
	o.want("a new producer's id is new", fresh.ProducerID > producers[0].ProducerID, true)
}
