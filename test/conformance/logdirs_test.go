//go:build conformance

package conformance

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

func logDirsRequest(name string, partitions ...int32) *kmsg.DescribeLogDirsRequest {
	return &kmsg.DescribeLogDirsRequest{Topics: []kmsg.DescribeLogDirsRequestTopic{{Topic: name, Partitions: partitions}}}
}

func moveRequest(dir, name string, partitions ...int32) *kmsg.AlterReplicaLogDirsRequest {
	return &kmsg.AlterReplicaLogDirsRequest{Dirs: []kmsg.AlterReplicaLogDirsRequestDir{
		{Dir: dir, Topics: []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: name, Partitions: partitions}}},
	}}
}

// showLogDirs compares a reply apart from the free space, which changes by the
// moment, and the sizes of the internal topics, which all cases share.
func (s *side) showLogDirs(reply *kmsg.DescribeLogDirsResponse) {
	for i := range reply.Dirs {
		dir := &reply.Dirs[i]
		dir.UsableBytes = min(dir.UsableBytes, 1)
		dir.Topics = slices.DeleteFunc(dir.Topics, func(t kmsg.DescribeLogDirsResponseDirTopic) bool { return kafka.IsInternalTopic(t.Topic) })
	}
	s.record(reply)
}

func TestDescribeLogDirs(t *testing.T) {
	api(t, kmsg.DescribeLogDirs).story("some, all and none", func(s *side) {
		orders := s.createTopic("orders", 2)
		ask(s, produceRequest(orders, 1, batch("a", "b")))
		for _, request := range []*kmsg.DescribeLogDirsRequest{
			logDirsRequest(orders.name, 1, 1, 2, -1), logDirsRequest(orders.name), logDirsRequest(s.name("absent"), 0),
			{}, {Topics: []kmsg.DescribeLogDirsRequestTopic{}},
		} {
			s.showLogDirs(quietly(s, request))
		}
	})
}

func TestAlterReplicaLogDirs(t *testing.T) {
	cases := api(t, kmsg.AlterReplicaLogDirs).on(trio)

	cases.story("there and back", func(s *side) {
		orders := s.createTopic("orders", 1)
		ask(s, produceRequest(orders, 0, batch("a", "b")))
		for _, dir := range s.nodes[0].LogDirs {
			ask(s, moveRequest(dir, orders.name, 0))
			s.showLogDirs(settle(s, logDirsRequest(orders.name, 0), func(r *kmsg.DescribeLogDirsResponse) bool {
				return !slices.ContainsFunc(r.Dirs, func(d kmsg.DescribeLogDirsResponseDir) bool { return (d.Dir == dir) != (len(d.Topics) == 1) })
			}))
			ask(s, fetchRequest(orders, 0, 0))
		}
	})

	cases.story("refusals", func(s *side) {
		orders, dir := s.createTopicOn("orders", [][]int32{{1}, {2}}), s.nodes[0].LogDirs[0]
		ask(s, moveRequest(dir+"-absent", orders.name, 0))
		ask(s, moveRequest("data", orders.name, 0))
		ask(s, moveRequest(dir, orders.name, 1, 2, 2, -1))
		ask(s, moveRequest(dir, s.name("absent"), 0))
		ask(s, moveRequest(dir, s.name("a b"), 0))
		ask(s, moveRequest(dir, orders.name))
		ask(s, &kmsg.AlterReplicaLogDirsRequest{})
	})
}
