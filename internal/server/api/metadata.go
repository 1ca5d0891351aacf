package api

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/server"
)

func (r *Router) metadata(ctx context.Context, call *server.Call, req *kmsg.MetadataRequest) kmsg.Response {
	if req.Version < 12 && slices.ContainsFunc(req.Topics, isNotByName) { // The field for ids is older than its use.
		return refuseIDs(req)
	}
	asked := askedTopics(req)
	view := clusterView{image: r.Images.Image(), version: req.Version, denied: make(map[askedTopic]bool)}
	for _, topic := range asked {
		if topic.id.IsZero() && !r.may(call, acl.Describe, acl.Topic, topic.name) {
			view.denied[topic] = true
		}
	}
	if r.AutoCreateTopics && (req.AllowAutoTopicCreation || req.Version < 4) {
		if missing := r.creatable(call, &view, asked); len(missing) > 0 {
			view.refused = r.autoCreate(ctx, call, missing)
			view.image = r.Images.Image()
		}
	}
	view.live = liveBrokers(view.image, call.Listener.Name)

	resp := kmsg.NewPtrMetadataResponse()
	resp.Brokers, resp.ControllerID, resp.ClusterID = view.live, r.controllerFor(view.live), new(r.clusterID())
	if req.Topics == nil || req.Version == 0 && len(req.Topics) == 0 {
		for topic := range view.image.Topics() {
			if r.sees(call, acl.Describe, acl.Topic, topic.Name) {
				resp.Topics = append(resp.Topics, view.describe(topic))
			}
		}
	}
	for _, topic := range asked {
		if known := view.image.TopicByID(topic.id); known != nil && !r.may(call, acl.Describe, acl.Topic, known.Name) {
			view.denied[topic] = true
		}
		resp.Topics = append(resp.Topics, view.lookUp(topic))
	}

	if req.IncludeClusterAuthorizedOperations {
		resp.AuthorizedOperations = r.clusterOperations(call)
	}
	for i := range resp.Topics {
		if t := &resp.Topics[i]; req.IncludeTopicAuthorizedOperations && t.Topic != nil && t.ErrorCode != kerr.TopicAuthorizationFailed.Code {
			t.AuthorizedOperations = r.operations(call, acl.Topic, *t.Topic)
		}
	}
	return resp
}

// askedTopic is a topic by id or, if that is zero, by name.
type askedTopic struct {
	name string
	id   kafka.UUID
}

func isByID(t kmsg.MetadataRequestTopic) bool      { return !kafka.UUID(t.TopicID).IsZero() }
func isNotByName(t kmsg.MetadataRequestTopic) bool { return isByID(t) || t.Topic == nil }

func refuseIDs(req *kmsg.MetadataRequest) kmsg.Response {
	resp := kmsg.NewPtrMetadataResponse()
	for _, asked := range req.Topics {
		t := kmsg.NewMetadataResponseTopic()
		t.Topic, t.TopicID, t.ErrorCode = cmp.Or(asked.Topic, new("")), asked.TopicID, kerr.InvalidRequest.Code
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}

// askedTopics drops repeats, each of which could cost a whole topic's reply. As
// in Kafka, names do not count in a request that has an id.
func askedTopics(req *kmsg.MetadataRequest) (asked []askedTopic) {
	seen, hasIDs := make(map[askedTopic]bool), slices.ContainsFunc(req.Topics, isByID)
	for _, t := range req.Topics {
		topic := askedTopic{id: t.TopicID}
		if topic.id.IsZero() && t.Topic != nil {
			topic.name = *t.Topic
		}
		if !seen[topic] && isByID(t) == hasIDs {
			seen[topic] = true
			asked = append(asked, topic)
		}
	}
	return asked
}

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

// creatable leaves out an internal topic that has no coordinator here, and notes
// in the view those that the caller may not create.
func (r *Router) creatable(call *server.Call, view *clusterView, asked []askedTopic) (names []string) {
	for _, t := range asked {
		switch _, coordinated := r.InternalTopics[t.name]; {
		case view.denied[t] || view.image.Topic(t.name) != nil || kafka.ValidateTopicName(t.name) != nil:
		case r.checkCreation(call, t.name) != nil:
			view.denied[t] = true
		case coordinated || !kafka.IsInternalTopic(t.name):
			names = append(names, t.name)
		}
	}
	return names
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
