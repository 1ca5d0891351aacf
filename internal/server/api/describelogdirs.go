package api

import (
	"context"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) describeLogDirs(_ context.Context, _ *server.Call, req *kmsg.DescribeLogDirsRequest) kmsg.Response {
	asked := map[kafka.TopicPartition]bool{}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			asked[kafka.TopicPartition{Topic: t.Topic, Partition: p}] = true
		}
	}

	resp := kmsg.NewPtrDescribeLogDirsResponse()
	for _, d := range r.Replicas.Dirs.Describe() {
		dir := kmsg.NewDescribeLogDirsResponseDir()
		dir.Dir, dir.ErrorCode, dir.TotalBytes, dir.UsableBytes = d.Path, kafka.ErrorCode(d.Err), d.TotalBytes, d.UsableBytes
		if absolute, err := filepath.Abs(d.Path); err == nil {
			dir.Dir = absolute // Which is how AlterReplicaLogDirs wants it.
		}
		for _, log := range d.Logs {
			// A null list asks for everything, and an empty one for nothing.
			if req.Topics != nil && !asked[log.Partition] {
				continue
			}
			if n := len(dir.Topics); n == 0 || dir.Topics[n-1].Topic != log.Partition.Topic {
				dir.Topics = append(dir.Topics, kmsg.DescribeLogDirsResponseDirTopic{Topic: log.Partition.Topic})
			}
			topic := &dir.Topics[len(dir.Topics)-1]
			topic.Partitions = append(topic.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{
				Partition: log.Partition.Partition, Size: log.Bytes, OffsetLag: log.OffsetLag, IsFuture: log.Future,
			})
		}
		resp.Dirs = append(resp.Dirs, dir)
	}
	return resp
}
