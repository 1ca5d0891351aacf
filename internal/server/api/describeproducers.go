package api

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) describeProducers(_ context.Context, call *server.Call, req *kmsg.DescribeProducersRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeProducersResponse()
	for _, t := range req.Topics {
		topic := kmsg.DescribeProducersResponseTopic{Topic: t.Topic}
		refused := cmp.Or(kafka.ValidateTopicName(t.Topic), r.checkTopic(call, acl.Read, t.Topic))
		for _, index := range t.Partitions {
			topic.Partitions = append(topic.Partitions, r.producersOf(kafka.TopicPartition{Topic: t.Topic, Partition: index}, refused))
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func (r *Router) producersOf(name kafka.TopicPartition, refused error) kmsg.DescribeProducersResponseTopicPartition {
	producers, err := r.Replicas.Producers(name)
	if refused != nil {
		producers, err = nil, refused
	}
	answer := kmsg.DescribeProducersResponseTopicPartition{Partition: name.Partition, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
	for _, p := range producers {
		answer.ActiveProducers = append(answer.ActiveProducers, kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
			ProducerID: p.ID, ProducerEpoch: int32(p.Epoch), LastSequence: p.LastSequence, LastTimestamp: p.LastTimestamp,
			CoordinatorEpoch: p.CoordinatorEpoch, CurrentTxnStartOffset: int64(p.TransactionStart),
		})
	}
	return answer
}
