package api

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) alterReplicaLogDirs(_ context.Context, _ *server.Call, req *kmsg.AlterReplicaLogDirsRequest) kmsg.Response {
	return answerMoves(req, r.moveReplica)
}

// moveReplica notes the wish for a partition that is unknown too, since it may be about to arrive.
func (r *Router) moveReplica(name kafka.TopicPartition, dir string) error {
	if !filepath.IsAbs(dir) {
		return kerr.LogDirNotFound
	}
	err := r.Replicas.MoveReplica(name, dir)
	if errors.Is(err, kerr.ReplicaNotAvailable) || errors.Is(err, kerr.InvalidTopicException) {
		if topic := r.Images.Image().Topic(name.Topic); topic == nil || topic.Partition(name.Partition) == nil {
			return kerr.UnknownTopicOrPartition
		}
	}
	return err
}

// answerMoves makes one move for each partition: to the last directory that names it.
func answerMoves(req *kmsg.AlterReplicaLogDirsRequest, move func(name kafka.TopicPartition, dir string) error) *kmsg.AlterReplicaLogDirsResponse {
	var names []kafka.TopicPartition
	targets := map[kafka.TopicPartition]string{}
	for _, dir := range req.Dirs {
		for _, t := range dir.Topics {
			for _, p := range t.Partitions {
				name := kafka.TopicPartition{Topic: t.Topic, Partition: p}
				if _, named := targets[name]; !named {
					names = append(names, name)
				}
				targets[name] = dir.Dir
			}
		}
	}

	resp := kmsg.NewPtrAlterReplicaLogDirsResponse()
	places := map[string]int{}
	for _, name := range names {
		if _, listed := places[name.Topic]; !listed {
			places[name.Topic] = len(resp.Topics)
			resp.Topics = append(resp.Topics, kmsg.AlterReplicaLogDirsResponseTopic{Topic: name.Topic})
		}
		answers := &resp.Topics[places[name.Topic]]
		answers.Partitions = append(answers.Partitions,
			kmsg.AlterReplicaLogDirsResponseTopicPartition{Partition: name.Partition, ErrorCode: kafka.ErrorCode(move(name, targets[name]))})
	}
	return resp
}
