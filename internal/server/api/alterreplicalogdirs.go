package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) alterReplicaLogDirs(_ context.Context, _ *server.Call, req *kmsg.AlterReplicaLogDirsRequest) kmsg.Response {
	return answerMoves(req, r.Replicas.MoveReplica)
}

func answerMoves(req *kmsg.AlterReplicaLogDirsRequest, move func(name kafka.TopicPartition, dir string) error) *kmsg.AlterReplicaLogDirsResponse {
	resp := kmsg.NewPtrAlterReplicaLogDirsResponse()
	places := map[string]int{}
	for _, dir := range req.Dirs {
		for _, t := range dir.Topics {
			if _, listed := places[t.Topic]; !listed {
				places[t.Topic] = len(resp.Topics)
				resp.Topics = append(resp.Topics, kmsg.AlterReplicaLogDirsResponseTopic{Topic: t.Topic})
			}
			answers := &resp.Topics[places[t.Topic]]
			for _, p := range t.Partitions {
				err := move(kafka.TopicPartition{Topic: t.Topic, Partition: p}, dir.Dir)
				answers.Partitions = append(answers.Partitions, kmsg.AlterReplicaLogDirsResponseTopicPartition{Partition: p, ErrorCode: kafka.ErrorCode(err)})
			}
		}
	}
	return resp
}
