package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/proc"
)

const (
	coordinatorPatience = 5 * time.Minute

	offsetsPerGroup       = 1000
	fewGroups, manyGroups = 100, 1000
)

// site is a cluster in which one broker coordinates every group.
type site struct {
	*proc.Cluster
	coordinator *proc.Node
	topicID     [16]byte
}

// withCoordinator runs a trial once the topic exists and groups are served.
func (l lab) withCoordinator(ctx context.Context, brokers int, partitions int32, trial func(context.Context, *site) (float64, error)) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, coordinatorPatience)
	defer cancel()
	cluster, remove, err := l.newCluster(proc.Layout{Controllers: 1, Brokers: brokers, Settings: map[string]string{
		"offsets.topic.num.partitions": "1", "offsets.topic.replication.factor": fmt.Sprint(brokers),
		// One client makes every group, and by default its share is too small for a million offsets.
		"highwater.max.group.state.bytes": fmt.Sprint(gib),
	}})
	if err != nil {
		return 0, err
	}
	defer remove()

	s, figure := &site{Cluster: cluster}, 0.0
	if err = s.prepare(ctx, partitions); err == nil {
		figure, err = trial(ctx, s)
	}
	if err != nil {
		return 0, fmt.Errorf("%w\n%s", err, cluster.Logs())
	}
	return figure, nil
}

func (s *site) prepare(ctx context.Context, partitions int32) error {
	if err := s.Start(); err != nil {
		return err
	}
	broker := dial(s.Brokers[0].ClientAddress)
	defer broker.Close()
	created, err := call[*kmsg.CreateTopicsResponse](ctx, broker, &kmsg.CreateTopicsRequest{
		Version: 7, TimeoutMillis: int32(coordinatorPatience.Milliseconds()),
		Topics: []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: partitions, ReplicationFactor: 1}},
	})
	if err != nil {
		return err
	}
	found, err := call[*kmsg.FindCoordinatorResponse](ctx, broker, &kmsg.FindCoordinatorRequest{Version: 3})
	if err != nil {
		return err
	}
	if code := cmp.Or(created.Topics[0].ErrorCode, found.ErrorCode); code != 0 {
		return kerr.ErrorForCode(code)
	}
	s.topicID, s.coordinator = created.Topics[0].TopicID, s.Node(found.NodeID)
	_, err = awaitLoad(ctx, s.coordinator, "bench", -1)
	return err
}

// awaitLoad returns the time from when a broker last denied being the
// coordinator until it showed the group's offset, which must be want.
func awaitLoad(ctx context.Context, node *proc.Node, group string, want int64) (time.Duration, error) {
	broker := dial(node.ClientAddress)
	defer broker.Close()
	request := &kmsg.OffsetFetchRequest{Version: 7, Group: group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}}}
	for denied := time.Now(); ; time.Sleep(time.Millisecond) {
		reply, err := call[*kmsg.OffsetFetchResponse](ctx, broker, request)
		switch {
		case err != nil:
			return 0, err
		case reply.ErrorCode == kerr.NotCoordinator.Code:
			denied = time.Now()
		case reply.ErrorCode == kerr.CoordinatorLoadInProgress.Code:
		case reply.ErrorCode != 0:
			return 0, kerr.ErrorForCode(reply.ErrorCode)
		case reply.Topics[0].Partitions[0].Offset != want:
			return 0, fmt.Errorf("%s is at %d, not %d", group, reply.Topics[0].Partitions[0].Offset, want)
		default:
			return time.Since(denied), nil
		}
	}
}

// loadGrowth is how much longer ten times the offsets take to load.
func loadGrowth(ctx context.Context, l lab) (float64, error) {
	return l.withCoordinator(ctx, 2, offsetsPerGroup, func(ctx context.Context, s *site) (float64, error) {
		few, err := s.loadTime(ctx, 0, fewGroups)
		if err != nil {
			return 0, err
		}
		many, err := s.loadTime(ctx, fewGroups, manyGroups)
		fmt.Fprintf(os.Stderr, "loaded %d offsets in %v, and %d in %v\n", fewGroups*offsetsPerGroup, few, manyGroups*offsetsPerGroup, many)
		return float64(many) / float64(few), err
	})
}

// loadTime commits for more groups, and returns the median load of several failovers.
func (s *site) loadTime(ctx context.Context, had, groups int) (time.Duration, error) {
	if err := s.commit(ctx, had, groups); err != nil {
		return 0, err
	}
	var times []time.Duration
	for range rounds {
		old := s.coordinator
		s.coordinator = s.Brokers[1-slices.Index(s.Brokers, old)]
		stopped := make(chan error, 1)
		go func() { stopped <- old.Terminate() }()
		took, err := awaitLoad(ctx, s.coordinator, fmt.Sprint("group-", groups-1), int64(groups-1))
		if err := errors.Join(err, <-stopped); err != nil {
			return 0, err
		}
		if err := old.Start(); err != nil {
			return 0, err
		}
		if err := old.AwaitReady(); err != nil {
			return 0, err
		}
		times = append(times, took)
	}
	return median(times), nil
}

// commit gives each group its own number as its offset in every partition.
func (s *site) commit(ctx context.Context, from, to int) error {
	broker := dial(s.coordinator.ClientAddress)
	defer broker.Close()
	partitions := make([]kmsg.OffsetCommitRequestTopicPartition, offsetsPerGroup)
	for group := from; group < to; group++ {
		for i := range partitions {
			partitions[i].Partition, partitions[i].Offset = int32(i), int64(group)
		}
		reply, err := call[*kmsg.OffsetCommitResponse](ctx, broker, &kmsg.OffsetCommitRequest{
			Version: 9, Group: fmt.Sprint("group-", group), Generation: -1,
			Topics: []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: partitions}},
		})
		if err != nil {
			return err
		}
		for _, p := range reply.Topics[0].Partitions {
			if p.ErrorCode != 0 {
				return kerr.ErrorForCode(p.ErrorCode)
			}
		}
	}
	return nil
}
