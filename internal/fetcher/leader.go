package fetcher

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/quota"
)

const (
	fetchVersion       = 17
	listOffsetsVersion = 7

	// strangersPartitions is how many a fetch may name before the leader knows that
	// it comes from a follower. Until then, the limits on clients apply.
	strangersPartitions = 100
)

var (
	errNoAddress     = errors.New("its address is not known")
	errNotRegistered = errors.New("another process has registered with this node.id")
)

// leaderLink is the source that is one connection and session with one leader.
type leaderLink struct {
	settings Settings
	cluster  Cluster
	leader   int32
	dir      string
	client   *peer.Client
	session  session
	throttle *quota.Bucket // of the partitions that have a limit
}

func newLeaderLink(settings Settings, cluster Cluster, dial peer.Dialer, at slot) *leaderLink {
	clientID := fmt.Sprintf("broker-%d-fetcher-%d", settings.NodeID, at.index)
	return &leaderLink{settings: settings, cluster: cluster, leader: at.leader, dir: at.dir, client: peer.NewClient(dial, clientID)}
}

// endpoint returns the leader's address, or the zero Endpoint.
func (l *leaderLink) endpoint() peer.Endpoint {
	endpoint, _ := l.cluster.Endpoint(l.leader)
	return endpoint
}

func (l *leaderLink) close() { l.client.Close() }

func (l *leaderLink) askAnew() { l.session.restart() }

func (l *leaderLink) saveStarts() error { return l.cluster.CheckpointStarts(l.dir) }

// pace lets the throttled partitions share one portion, or sets them aside
// while the throttle is in debt.
func (l *leaderLink) pace(active []*followed, now time.Time) {
	var throttled []*followed
	var throttle *quota.Bucket
	for _, state := range active {
		state.limit = 0
		if bucket := l.cluster.Throttle(state.partition); bucket != nil && !state.isSetAside() {
			throttled, throttle = append(throttled, state), bucket
		}
	}
	if l.throttle = throttle; throttle == nil {
		return
	}
	// A long debt is looked at again soon, in case the rate was raised.
	delay := min(throttle.Delay(now), time.Second)
	portion := throttle.Portion(math.MaxInt32)
	shares := min(portion/quota.MinPortion, len(throttled))
	rand.Shuffle(len(throttled), func(i, j int) { throttled[i], throttled[j] = throttled[j], throttled[i] })
	for i, state := range throttled {
		if state.limit = 1; i < shares {
			state.limit = max(min(int32(portion/shares), l.settings.PartitionMaxBytes), 1)
		}
		if delay > 0 {
			state.retryAt = now.Add(delay)
		}
	}
}

func (l *leaderLink) fetch(
	ctx context.Context, to peer.Endpoint, partitions *roster, wait time.Duration, use func(*followed, answer),
) error {
	if to == (peer.Endpoint{}) {
		return errNoAddress
	}
	// Without an epoch, the leader would credit our log to whoever holds our id.
	brokerEpoch := l.cluster.BrokerEpoch()
	if brokerEpoch == kafka.NoBrokerEpoch {
		return errNotRegistered
	}
	ctx, cancel := context.WithTimeout(ctx, wait+l.settings.Timeout)
	defer cancel()
	var greeting kmsg.Request
	if len(partitions.all) > strangersPartitions {
		greeting = l.emptyFetch(brokerEpoch)
	}
	request := l.emptyFetch(brokerEpoch)
	request.MaxWaitMillis = int32((wait + time.Millisecond - 1).Milliseconds())
	request.MinBytes, request.MaxBytes = l.settings.MinBytes, l.settings.MaxBytes
	l.session.describe(request, partitions, l.settings.PartitionMaxBytes)

	response, frame, err := l.client.DoPooled(ctx, to, greeting, request)
	if err != nil {
		l.session.restart()
		return err
	}
	defer frame.Release()
	reply := response.(*kmsg.FetchResponse)
	if err := l.session.advance(reply); err != nil {
		return err
	}

	for _, topic := range reply.Topics {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			if state := partitions.all[kafka.PartitionID{Topic: topic.TopicID, Index: p.Partition}]; state != nil && !state.isSetAside() {
				use(state, answerFrom(p))
				if state.limit > 0 {
					l.throttle.Charge(time.Now(), float64(len(p.RecordBatches)))
				}
			}
		}
	}
	return nil
}

// emptyFetch says only who asks. As it is, it opens no session.
func (l *leaderLink) emptyFetch(brokerEpoch int64) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version = fetchVersion
	request.ReplicaState.ID, request.ReplicaState.Epoch = l.settings.NodeID, brokerEpoch
	return request
}

func answerFrom(p *kmsg.FetchResponseTopicPartition) answer {
	a := answer{
		Fetched: partition.Fetched{
			Records:       p.RecordBatches,
			HighWatermark: kafka.Offset(p.HighWatermark),
			Start:         kafka.Offset(p.LogStartOffset),

			FullyReplicated: kafka.Offset(peer.FullyReplicated(p)),
			Purged:          kafka.Offset(peer.Purged(p)),
		},
		diverging: kafka.NoEpochEnd,
		err:       kerr.ErrorForCode(p.ErrorCode),
	}
	if d := p.DivergingEpoch; d.EndOffset >= 0 {
		a.diverging = kafka.EpochEnd{Epoch: kafka.LeaderEpoch(d.Epoch), End: kafka.Offset(d.EndOffset)}
	}
	return a
}

func (l *leaderLink) span(ctx context.Context, to peer.Endpoint, state *followed) (start, end kafka.Offset, err error) {
	name, epoch := state.partition.Name(), state.cursor.LeaderEpoch
	ctx, cancel := context.WithTimeout(ctx, l.settings.Timeout)
	defer cancel()
	if start, err = l.listOffset(ctx, to, name, epoch, partition.Earliest); err != nil {
		return 0, 0, err
	}
	end, err = l.listOffset(ctx, to, name, epoch, partition.Latest)
	return start, end, err
}

func (l *leaderLink) listOffset(
	ctx context.Context, to peer.Endpoint, name kafka.TopicPartition, epoch kafka.LeaderEpoch, place int64,
) (kafka.Offset, error) {
	query := kmsg.NewListOffsetsRequestTopicPartition()
	query.Partition, query.CurrentLeaderEpoch, query.Timestamp = name.Partition, int32(epoch), place
	request := kmsg.NewPtrListOffsetsRequest()
	request.Version, request.ReplicaID = listOffsetsVersion, l.settings.NodeID
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: name.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{query}}}

	response, err := l.client.Do(ctx, to, request)
	if err != nil {
		return 0, err
	}
	topics := response.(*kmsg.ListOffsetsResponse).Topics
	if len(topics) != 1 || len(topics[0].Partitions) != 1 {
		return 0, errors.New("the leader's ListOffsets reply does not match the question")
	}
	found := topics[0].Partitions[0]
	return kafka.Offset(found.Offset), kerr.ErrorForCode(found.ErrorCode)
}
