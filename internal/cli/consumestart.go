package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/kafka"
)

// locate finds where each partition is to be read from, and where it ends.
func (c *consumer) locate(ctx context.Context, client *kgo.Client, name string) (err error) {
	if c.topic, err = lookUpTopic(ctx, client, name); err != nil {
		return err
	}
	partitions, err := c.topic.partitions(c.numbers...)
	if err != nil {
		return err
	}
	span, err := measureSpan(ctx, client, partitions, c.committedOnly)
	if err != nil {
		return err
	}
	if c.starts, err = c.from.resolve(ctx, client, span); err != nil {
		return err
	}
	if c.group != "" {
		if err := c.resumeGroup(ctx, client); err != nil {
			return err
		}
	}
	if c.toEnd {
		c.ends, c.next = span.ends, maps.Clone(c.starts)
		maps.DeleteFunc(c.next, func(p kafka.TopicPartition, next int64) bool { return next >= c.ends[p] })
	}
	return nil
}

// resumeGroup prefers the group's offsets. Where it has none the start is
// committed, or a second run with --from end would skip what came in between.
func (c *consumer) resumeGroup(ctx context.Context, client *kgo.Client) error {
	committed, err := committedOffsets(ctx, client, c.group)
	if err != nil {
		return err
	}
	fresh := offsets{}
	for p, start := range c.starts {
		if offset, ok := committed[p]; ok {
			c.starts[p] = offset
		} else {
			fresh[p] = start
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	if err := commitOffsets(ctx, client, c.group, fresh); !errors.Is(err, errGroupInUse) {
		return err
	}
	return nil
}

func (c *consumer) clientOptions() []kgo.Opt {
	// Transaction markers are fetched too, for a partition may end with one.
	options := []kgo.Opt{kgo.KeepControlRecords(), kgo.FetchMaxWait(lull), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart())}
	if c.committedOnly {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if c.group != "" {
		return append(options, kgo.ConsumerGroup(c.group), kgo.ConsumeTopics(c.topic.name), kgo.AutoCommitMarks(),
			kgo.Balancers(kgo.CooperativeStickyBalancer(), kgo.RangeBalancer()), kgo.AdjustFetchOffsetsFn(c.startUncommitted))
	}
	starts := map[int32]kgo.Offset{}
	for p, offset := range c.starts {
		starts[p.Partition] = kgo.NewOffset().At(offset)
	}
	return append(options, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{c.topic.name: starts}))
}

func (c *consumer) startUncommitted(_ context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for number, offset := range assigned[c.topic.name] {
		if start, known := c.starts[c.partition(number)]; known && offset.EpochOffset().Offset < 0 {
			assigned[c.topic.name][number] = kgo.NewOffset().At(start)
		}
	}
	return assigned, nil
}

// leaveGroup commits what was printed.
func (c *consumer) leaveGroup(ctx context.Context, hurried bool) error {
	if c.group == "" {
		return nil
	}
	patience := c.timeout
	if hurried {
		patience = min(patience, connectTimeout)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := c.client.CommitMarkedOffsets(ctx); err != nil {
		return fmt.Errorf("the last commit failed (%w), so group %q will get some records again", err, c.group)
	}
	_ = c.client.LeaveGroupContext(ctx) // Or else its session expires.
	return nil
}
