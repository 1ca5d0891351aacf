package api

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/quorum"
	"highwater/internal/server"
)

const (
	// fullReplication is the replication factor that an internal topic aims at.
	fullReplication = 3

	// brokerArrivalWait is how long a cluster that may have more brokers than
	// have registered gets to show them.
	brokerArrivalWait = 10 * time.Second
)

// InternalTopic says how a coordinator's topic is created on first use.
type InternalTopic struct {
	Partitions        int32
	SegmentBytes      int
	MinISR            int    // zero leaves it to the default for topics
	ReplicationFactor int16  // zero fits the cluster
	ReplicationKey    string // the setting behind ReplicationFactor, for messages
}

// createInternal returns why the topic was refused, if it was.
func (r *Router) createInternal(call *server.Call, name string, internal InternalTopic) error {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = name, internal.Partitions, internal.ReplicationFactor
	if topic.ReplicationFactor == 0 {
		topic.ReplicationFactor = r.fittingReplication(r.ctx)
	}
	topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{
		{Name: "cleanup.policy", Value: new("compact")},
		{Name: "segment.bytes", Value: new(strconv.Itoa(internal.SegmentBytes))},
	}
	set := func(key, value string) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	if name == kafka.TransactionsTopic {
		set("compression.type", "uncompressed")
		set("unclean.leader.election.enable", "false") // Whatever the default: a lost decision could be made again, the other way.
	} else {
		set("compression.type", "producer")
	}
	if internal.MinISR > 0 {
		set("min.insync.replicas", strconv.Itoa(internal.MinISR))
	}

	own := *call // A client needs no right to create the topic that its coordinator lives in.
	own.Identity.Principal = ""
	result := r.requestCreation(&own, topic)[0]
	err := refusal(result)
	if result.ErrorCode == kerr.InvalidReplicationFactor.Code && internal.ReplicationFactor != 0 {
		err = fmt.Errorf("%s=%d is more than this cluster can hold; start more brokers, lower the setting or remove it: %w",
			internal.ReplicationKey, internal.ReplicationFactor, err)
	}
	if err != nil && r.creations.isNews(name, err) {
		r.Logger.Error("cannot create an internal topic, so its coordinator serves nobody", zap.String("topic", name), zap.Error(err))
	}
	return err
}

// fittingReplication counts registered brokers, so one that is down still gets
// its replicas. A member of the quorum that has not registered is either about
// to, or a dedicated controller, whose brokers nobody has listed. Both are
// reasons to wait: the number is chosen once, and for good.
func (r *Router) fittingReplication(ctx context.Context) int16 {
	ctx, cancel := context.WithTimeout(ctx, brokerArrivalWait)
	defer cancel()
	for {
		image, changed := r.Images.Images().Watch()
		brokers := len(image.Brokers())
		mayGrow := slices.ContainsFunc(r.Quorum.Status().Load().Members, func(m quorum.Member) bool { return image.Broker(m.NodeID) == nil })
		if brokers >= fullReplication || !mayGrow || ctx.Err() != nil {
			return int16(min(brokers, fullReplication))
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// ensureInternal has the topic created if it is missing, and waits briefly for
// that. The error is for the client.
func (r *Router) ensureInternal(ctx context.Context, call *server.Call, name string) error {
	if r.Images.Image().Topic(name) != nil {
		return nil
	}
	if err := r.autoCreate(ctx, call, []string{name})[name]; err != nil {
		return kafka.Errorf(kerr.CoordinatorNotAvailable, "%s cannot be created: %s", name, err.Error())
	}
	return nil
}
