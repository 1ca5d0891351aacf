package proc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Admin does an operator's jobs through a client. Each gives up after Patience.
type Admin struct{ Client *kgo.Client }

// CreateTopic creates a partition for each list of replicas, which its first leads.
func (a Admin) CreateTopic(name string, config map[string]string, replicas ...[]int32) error {
	ctx, cancel := patiently()
	defer cancel()
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for partition, ids := range replicas {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment,
			kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: ids})
	}
	for key, value := range config {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	reply, err := request.RequestWith(ctx, a.Client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(reply.Topics[0].ErrorCode)
}

// SetRate sets one of a broker's throttles.
func (a Admin) SetRate(n *Node, key string, bytesPerSecond int) error {
	ctx, cancel := patiently()
	defer cancel()
	change := []kadm.AlterConfig{{Op: kadm.SetConfig, Name: key, Value: new(strconv.Itoa(bytesPerSecond))}}
	replies, err := kadm.NewClient(a.Client).AlterBrokerConfigs(ctx, change, n.ID)
	if err != nil {
		return err
	}
	return replies[0].Err
}

// Reassign begins to give a partition other replicas.
func (a Admin) Reassign(topic string, partition int32, replicas ...int32) error {
	ctx, cancel := patiently()
	defer cancel()
	replies, err := kadm.NewClient(a.Client).AlterPartitionAssignments(ctx, kadm.AlterPartitionAssignmentsReq{topic: {partition: replicas}})
	return errors.Join(err, replies.Error())
}

// Move begins to move a replica to another of its broker's log directories.
func (a Admin) Move(n *Node, topic string, partition int32, dir string) error {
	ctx, cancel := patiently()
	defer cancel()
	move := kadm.AlterReplicaLogDirsReq{dir: {topic: {partition: {}}}}
	replies, err := kadm.NewClient(a.Client).AlterBrokerReplicaLogDirs(ctx, n.ID, move)
	replies.Each(func(reply kadm.AlterReplicaLogDirsResponse) { err = errors.Join(err, reply.Err) })
	return err
}

// Placement is where a partition lives. ISR and Offline are sorted.
type Placement struct {
	Leader                 int32
	Replicas, ISR, Offline []int32
}

// AwaitPlacement waits until a broker describes the partition so.
func (a Admin) AwaitPlacement(topic string, partition int32, want Placement) error {
	ctx, cancel := patiently()
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	return Await(func() error {
		reply, err := request.RequestWith(ctx, a.Client)
		if err != nil {
			return err
		}
		var got Placement
		for _, p := range reply.Topics[0].Partitions {
			if p.Partition == partition {
				got = Placement{p.Leader, p.Replicas, slices.Sorted(slices.Values(p.ISR)), slices.Sorted(slices.Values(p.OfflineReplicas))}
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("%s-%d is at %+v, want %+v", topic, partition, got, want)
		}
		return nil
	})
}
