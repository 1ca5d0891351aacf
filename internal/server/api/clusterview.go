package api

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// clusterView answers one Metadata request from one image.
type clusterView struct {
	image   *metadata.Image
	version int16
	live    []brokerAddress

	// denied has those that the caller may not describe, or would need to create and may not.
	denied map[askedTopic]bool

	// refused has each topic that was to be created: nil, or why it will not be.
	refused map[string]error
}

func (v *clusterView) lookUp(asked askedTopic) kmsg.MetadataResponseTopic {
	missing := kmsg.NewMetadataResponseTopic()
	if asked.id.IsZero() {
		if v.denied[asked] {
			missing.Topic, missing.ErrorCode = &asked.name, kerr.TopicAuthorizationFailed.Code
			return missing
		}
		if topic := v.image.Topic(asked.name); topic != nil {
			return v.describe(topic)
		}
		missing.Topic, missing.IsInternal = &asked.name, kafka.IsInternalTopic(asked.name)
		missing.ErrorCode = v.whyMissing(asked.name).Code
		return missing
	}

	missing.TopicID = asked.id
	switch topic := v.image.TopicByID(asked.id); {
	case topic == nil:
		missing.ErrorCode = kerr.UnknownTopicID.Code
	case v.denied[asked]:
		missing.ErrorCode = kerr.TopicAuthorizationFailed.Code
	default:
		return v.describe(topic)
	}
	return missing
}

func (v *clusterView) whyMissing(name string) *kerr.Error {
	switch refusal, creating := v.refused[name]; {
	case kafka.ValidateTopicName(name) != nil || errors.Is(refusal, kerr.InvalidTopicException):
		return kerr.InvalidTopicException
	case errors.Is(refusal, kerr.TopicAuthorizationFailed):
		return kerr.TopicAuthorizationFailed
	case creating && refusal == nil:
		return kerr.LeaderNotAvailable
	}
	return kerr.UnknownTopicOrPartition
}

func (v *clusterView) describe(topic *metadata.Topic) kmsg.MetadataResponseTopic {
	t := kmsg.NewMetadataResponseTopic()
	t.Topic, t.TopicID, t.IsInternal = &topic.Name, topic.ID, kafka.IsInternalTopic(topic.Name)
	t.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	for i, partition := range topic.Partitions {
		t.Partitions[i] = v.describePartition(int32(i), partition)
	}
	return t
}

func (v *clusterView) describePartition(index int32, partition *metadata.Partition) kmsg.MetadataResponseTopicPartition {
	p := kmsg.NewMetadataResponseTopicPartition()
	p.Partition, p.Leader, p.LeaderEpoch = index, partition.Leader, int32(partition.LeaderEpoch)
	p.Replicas, p.ISR = partition.Replicas, partition.ISR
	for _, replica := range partition.Replicas {
		if !listed(v.live, replica) || slices.Contains(partition.Offline, replica) {
			p.OfflineReplicas = append(p.OfflineReplicas, replica)
		}
	}
	if v.version == 0 && len(p.OfflineReplicas) > 0 { // Its clients expect an address for every replica.
		offline := func(id int32) bool { return slices.Contains(p.OfflineReplicas, id) }
		p.Replicas, p.ISR = slices.DeleteFunc(slices.Clone(p.Replicas), offline), slices.DeleteFunc(slices.Clone(p.ISR), offline)
		p.ErrorCode = kerr.ReplicaNotAvailable.Code
	}
	if !listed(v.live, partition.Leader) {
		p.Leader, p.ErrorCode = kafka.NoNode, kerr.LeaderNotAvailable.Code
		if leader := v.image.Broker(partition.Leader); leader != nil && !leader.Fenced && v.version >= 6 {
			p.ErrorCode = kerr.ListenerNotFound.Code
		}
	}
	return p
}
