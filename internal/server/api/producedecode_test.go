package api

import (
	"errors"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

func sampleProduce(version int16) (body []byte, want produceRequest) {
	req := kmsg.ProduceRequest{Version: version, Acks: -1, TimeoutMillis: 1500, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "a", TopicID: [16]byte{1}, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: 3, Records: make([]byte, 200)}, {Partition: 4}}},
		{Topic: "", TopicID: [16]byte{2}},
		{Topic: "c", TopicID: [16]byte{3}, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: 5, Records: []byte("x")}}},
	}}
	if version%2 == 0 {
		req.TransactionID = new("")
	}
	req.UnknownTags.Set(9, []byte("tag"))
	req.Topics[0].UnknownTags.Set(9, []byte("tag"))
	req.Topics[0].Partitions[0].UnknownTags.Set(9, []byte("tag"))

	want = produceRequest{acks: -1, timeoutMillis: 1500}
	if req.TransactionID != nil {
		want.transactionalID = []byte(*req.TransactionID)
	}
	for _, t := range req.Topics {
		topic := produceTopic{name: []byte(t.Topic), partitions: len(t.Partitions)}
		if version >= 13 {
			topic.name, topic.id = nil, kafka.UUID(t.TopicID)
		}
		want.topics = append(want.topics, topic)
		for _, p := range t.Partitions {
			want.partitions = append(want.partitions, producePartition{p.Partition, p.Records})
		}
	}
	return req.AppendTo(nil), want
}

func TestProduceDecodesWhatKmsgEncodes(t *testing.T) {
	for version := int16(minProduceVersion); version <= New(Services{}).rows[kmsg.Produce.Int16()].max; version++ {
		body, want := sampleProduce(version)
		var got produceRequest
		for cut := range body {
			if got.decode(body[:cut], version) == nil {
				t.Errorf("v%d: the first %d of %d bytes were accepted", version, cut, len(body))
			}
		}
		body = append(body, "spare"...)
		if err := got.decode(body, version); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("v%d: got %+v, %v; want %+v", version, got, err, want)
		}
		if allocations := testing.AllocsPerRun(10, func() { _ = got.decode(body, version) }); allocations > 0 {
			t.Errorf("v%d: %v allocations", version, allocations)
		}
	}
}

func TestAProduceOfCountlessEmptyItemsIsRefused(t *testing.T) {
	for _, topics := range [][]kmsg.ProduceRequestTopic{
		make([]kmsg.ProduceRequestTopic, maxProduceItems+1),
		{{Partitions: make([]kmsg.ProduceRequestTopicPartition, maxProduceItems)}},
	} {
		body := (&kmsg.ProduceRequest{Version: 9, Topics: topics}).AppendTo(nil)
		if err := new(produceRequest).decode(body, 9); !errors.Is(err, errTooManyProduceItems) {
			t.Errorf("got %v", err)
		}
	}
}
