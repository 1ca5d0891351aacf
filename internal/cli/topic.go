package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/wait"
)

// topicLookups is how often a missing topic is asked for, since a broker may
// not have heard yet of one that the previous command created.
const topicLookups = 4

func newTopicCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "topic",
		Short: "List, describe, create, alter and delete topics",
		Example: `  broker topic create orders --partitions 6
  broker topic describe orders`,
	}
	cmd.AddCommand(newTopicListCommand(), newTopicDescribeCommand(), newTopicCreateCommand(), newTopicAlterCommand(), newTopicDeleteCommand())
	return cmd
}

var errNoTopic = errors.New("there is no topic")

func unknownTopic(name string) error {
	return fmt.Errorf("%w %q; see `broker topic list`, or make it with `broker topic create`", errNoTopic, name)
}

// topicLayout is a topic as Metadata shows it, with its partitions in order.
type topicLayout struct {
	name string
	kmsg.MetadataResponseTopic
}

// lookUpTopics finds the named topics, or all if none is named. It creates none.
func lookUpTopics(ctx context.Context, client *kgo.Client, names ...string) ([]topicLayout, error) {
	for try := 1; ; try++ {
		topics, err := askForTopics(ctx, client, names)
		if !errors.Is(err, errNoTopic) || try == topicLookups || !wait.Sleep(ctx, retryPause) {
			return topics, err
		}
	}
}

func lookUpTopic(ctx context.Context, client *kgo.Client, name string) (topicLayout, error) {
	topics, err := lookUpTopics(ctx, client, name)
	if err != nil {
		return topicLayout{}, err
	}
	if len(topics) == 0 {
		return topicLayout{}, unknownTopic(name)
	}
	return topics[0], nil
}

func askForTopics(ctx context.Context, client *kgo.Client, names []string) (topics []topicLayout, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	for _, name := range distinct(names) {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, t := range response.Topics {
		name := textOf(t.Topic)
		switch err := kerr.ErrorForCode(t.ErrorCode); {
		case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
			return nil, unknownTopic(name)
		case err != nil:
			return nil, cannot("look up topic", name, err, "")
		}
		slices.SortFunc(t.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return int(a.Partition - b.Partition) })
		topics = append(topics, topicLayout{name, t})
	}
	slices.SortFunc(topics, func(a, b topicLayout) int { return strings.Compare(a.name, b.name) })
	return topics, nil
}

// partitions returns those with the given numbers, or all if none is given.
func (t topicLayout) partitions(numbers ...int32) (chosen []kafka.TopicPartition, err error) {
	for _, number := range numbers {
		if err := t.has(number); err != nil {
			return nil, err
		}
	}
	for _, p := range t.Partitions {
		if len(numbers) == 0 || slices.Contains(numbers, p.Partition) {
			chosen = append(chosen, kafka.TopicPartition{Topic: t.name, Partition: p.Partition})
		}
	}
	return chosen, nil
}

func (t topicLayout) has(partition int32) error {
	if partition < 0 || int(partition) >= len(t.Partitions) {
		return fmt.Errorf("topic %q has no partition %d; choose from 0 to %d", t.name, partition, len(t.Partitions)-1)
	}
	return nil
}
