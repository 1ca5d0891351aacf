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

// askedMoves has each partition once, for the last directory that names it.
func askedMoves(req *kmsg.AlterReplicaLogDirsRequest) (names []kafka.TopicPartition, targets map[kafka.TopicPartition]string) {
	targets = make(map[kafka.TopicPartition]string)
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
	return names, targets
}

func answerMoves(req *kmsg.AlterReplicaLogDirsRequest, move func(name kafka.TopicPartition, dir string) error) *kmsg.AlterReplicaLogDirsResponse {
	names, targets := askedMoves(req)
	var answers byTopic[kmsg.AlterReplicaLogDirsResponseTopicPartition]
	for _, name := range names {
		answers.add(name.Topic, kmsg.AlterReplicaLogDirsResponseTopicPartition{Partition: name.Partition, ErrorCode: kafka.ErrorCode(move(name, targets[name]))})
	}
	resp := kmsg.NewPtrAlterReplicaLogDirsResponse()
	for _, topic := range answers.topics {
		resp.Topics = append(resp.Topics, kmsg.AlterReplicaLogDirsResponseTopic{Topic: topic, Partitions: answers.partitions[topic]})
	}
	return resp
}

func refuseMoves(req *kmsg.AlterReplicaLogDirsRequest, why error) *kmsg.AlterReplicaLogDirsResponse {
	return answerMoves(req, func(kafka.TopicPartition, string) error { return why })
}
