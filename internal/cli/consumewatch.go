package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/wait"
)

// watchInterval is how often a consumer checks that its topic can be read.
const watchInterval = 2 * time.Second

// whileWatching stops work if the topic goes, or is out of reach for --timeout.
// The client alone would wait for ever, and look just as on a quiet topic.
func (c *consumer) whileWatching(parent context.Context, work func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(parent)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for known := len(c.topic.Partitions); wait.Sleep(ctx, watchInterval); {
			if err := c.checkTopic(ctx, &known); err != nil {
				stop(err)
			}
		}
	})
	err := work(ctx)
	if stop(nil); errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	watcher.Wait()
	return err
}

// checkTopic also starts on partitions beyond the known number.
func (c *consumer) checkTopic(ctx context.Context, known *int) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	topic, err := lookUpTopic(ctx, c.client, c.topic.name)
	for err != nil && !errors.Is(err, errNoTopic) {
		if !wait.Sleep(ctx, retryPause) {
			return c.timedOut()
		}
		topic, err = lookUpTopic(ctx, c.client, c.topic.name)
	}
	if err != nil || topic.TopicID != c.topic.TopicID {
		return c.topicGone()
	}
	for ; *known < len(topic.Partitions) && c.group == "" && len(c.numbers) == 0 && !c.toEnd; *known++ {
		c.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic.name: {int32(*known): kgo.NewOffset().AtStart()}})
	}
	_, err = awaitOffsets(ctx, c.client, c.starts.partitions(), logEnd, false)
	return err
}

func (c *consumer) topicGone() error {
	return fmt.Errorf("topic %q was deleted while it was being read; see `broker topic list`", c.topic.name)
}

// advance notes that all of p before next is dealt with, and reports if that is news.
func (c *consumer) advance(p kafka.TopicPartition, next int64) bool {
	old, unfinished := c.next[p]
	if !unfinished || next <= old {
		return false
	}
	if c.next[p] = next; next >= c.ends[p] {
		delete(c.next, p)
		c.pause(p)
	}
	return true
}

func (c *consumer) pause(p kafka.TopicPartition) {
	c.client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Partition}})
}

// skipGaps advances over offsets at which no record will come to us: deleted,
// compacted or aborted ones, and those that other members have read. It reports
// whether there were any. What it cannot learn now is asked at the next lull.
func (c *consumer) skipGaps(ctx context.Context) (advanced bool) {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	advanceTo := func(reached offsets, _ error) {
		for p, offset := range reached {
			advanced = c.advance(p, offset) || advanced
		}
	}
	if c.group != "" {
		advanceTo(committedOffsets(ctx, c.client, c.group))
	}
	advanceTo(awaitOffsets(ctx, c.client, c.next.partitions(), logStart, false))
	topic, err := lookUpTopic(ctx, c.client, c.topic.name)
	if err != nil || topic.TopicID != c.topic.TopicID {
		return advanced
	}
	for _, p := range topic.Partitions {
		name := c.partition(p.Partition)
		for c.next.of(name) != nil && c.advance(name, c.nextVisible(ctx, p, c.next[name])) {
			advanced = true
		}
	}
	return advanced
}

// nextVisible returns an offset such that from..offset holds no record for us.
// The client passes over such stretches too, but does not say so.
func (c *consumer) nextVisible(ctx context.Context, p kmsg.MetadataResponseTopicPartition, from int64) int64 {
	request, wanted := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = p.Partition, from, 64<<10
	request.Topics = []kmsg.FetchRequestTopic{{Topic: c.topic.name, TopicID: c.topic.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	options := kgo.ProcessFetchPartitionOpts{Topic: c.topic.name, Partition: p.Partition, Offset: from}
	if c.committedOnly {
		request.IsolationLevel, options.IsolationLevel = 1, kgo.ReadCommitted()
	}
	response, err := request.RequestWith(ctx, c.client.Broker(int(p.Leader)))
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return from
	}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	switch {
	case fetched.Err != nil:
		return from
	case len(fetched.Records) > 0:
		return fetched.Records[0].Offset
	}
	return next
}
