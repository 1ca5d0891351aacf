package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/wait"
)

// The timestamps that ListOffsets takes for the two ends of a partition.
const logStart, logEnd = -2, -1

// offsets holds one offset for each of some partitions.
type offsets map[kafka.TopicPartition]int64

func (o offsets) of(p kafka.TopicPartition) *int64 {
	if offset, ok := o[p]; ok {
		return &offset
	}
	return nil
}

func (o offsets) partitions() []kafka.TopicPartition {
	return slices.SortedFunc(maps.Keys(o), kafka.TopicPartition.Compare)
}

var errNoLeader = errors.New("no leader answers")

func noLeader(p kafka.TopicPartition) error {
	return fmt.Errorf("%w for partition %d of %q; see `broker explain %s %d`", errNoLeader, p.Partition, p.Topic, p.Topic, p.Partition)
}

// awaitOffsets asks until every partition's leader has answered. If ctx ends
// first, it returns what it has, with an error.
func awaitOffsets(ctx context.Context, client *kgo.Client, partitions []kafka.TopicPartition, timestamp int64, committedOnly bool) (offsets, error) {
	found := offsets{}
	for missing := slices.Clone(partitions); len(missing) > 0; {
		for _, shard := range client.RequestSharded(ctx, offsetsRequest(missing, timestamp, committedOnly)) {
			if shard.Err != nil {
				continue
			}
			for _, t := range shard.Resp.(*kmsg.ListOffsetsResponse).Topics {
				for _, p := range t.Partitions {
					if err := kerr.ErrorForCode(p.ErrorCode); err == nil {
						found[kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}] = p.Offset
					} else if !kerr.IsRetriable(err) && !errors.Is(err, kerr.FencedLeaderEpoch) {
						return found, cannot("read the offsets of", t.Topic, err, "")
					}
				}
			}
		}
		missing = slices.DeleteFunc(missing, func(p kafka.TopicPartition) bool { return found.of(p) != nil })
		if len(missing) > 0 && !wait.Sleep(ctx, retryPause) {
			return found, noLeader(missing[0])
		}
	}
	return found, nil
}

func offsetsRequest(partitions []kafka.TopicPartition, timestamp int64, committedOnly bool) *kmsg.ListOffsetsRequest {
	request := kmsg.NewPtrListOffsetsRequest()
	request.TimeoutMillis = 0 // Only remote storage needs time, and the client would wait that much longer.
	if committedOnly {
		request.IsolationLevel = 1
	}
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, p := range partitions {
		wanted := kmsg.NewListOffsetsRequestTopicPartition()
		wanted.Partition, wanted.Timestamp = p.Partition, timestamp
		byTopic[p.Topic] = append(byTopic[p.Topic], wanted)
	}
	for topic, wanted := range byTopic {
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: wanted})
	}
	return request
}

// glanceAtOffsets leaves out the partitions whose leaders do not answer soon.
func glanceAtOffsets(ctx context.Context, client *kgo.Client, partitions []kafka.TopicPartition) (starts, ends offsets) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var both sync.WaitGroup
	both.Go(func() { starts, _ = awaitOffsets(ctx, client, partitions, logStart, false) })
	both.Go(func() { ends, _ = awaitOffsets(ctx, client, partitions, logEnd, false) })
	both.Wait()
	return starts, ends
}

func committedOffsets(ctx context.Context, client *kgo.Client, group string) (offsets, error) {
	fetched, err := kadm.NewClient(client).FetchOffsets(ctx, group)
	if err = cmp.Or(err, fetched.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, cannot("read the offsets of group", group, err, "")
	}
	committed := offsets{}
	fetched.Each(func(o kadm.OffsetResponse) {
		if o.At >= 0 {
			committed[kafka.TopicPartition{Topic: o.Topic, Partition: o.Partition}] = o.At
		}
	})
	return committed, nil
}

// commitOffsets commits from outside the group, which must have no members.
func commitOffsets(ctx context.Context, client *kgo.Client, group string, o offsets) error {
	var wanted kadm.Offsets
	for p, offset := range o {
		wanted.AddOffset(p.Topic, p.Partition, offset, -1)
	}
	committed, err := kadm.NewClient(client).CommitOffsets(ctx, group, wanted)
	if err = cmp.Or(err, committed.Error()); errors.Is(err, kerr.UnknownMemberID) {
		return groupInUse(group)
	}
	return cannot("set the offsets of group", group, err, "")
}
