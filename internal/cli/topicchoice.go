package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/kafka"
)

// topicChoice is a topic, or only some of its partitions.
type topicChoice struct {
	name       string
	partitions []int32
}

// parseTopicChoices reads values such as orders and orders:0,3.
func parseTopicChoices(texts []string) (chosen []topicChoice, err error) {
	for _, text := range texts {
		name, list, limited := strings.Cut(text, ":")
		choice := topicChoice{name: name}
		if limited {
			for item := range strings.SplitSeq(list, ",") {
				number, err := strconv.ParseUint(strings.TrimSpace(item), 10, 31)
				if err != nil {
					return nil, fmt.Errorf("cannot use --topic %q; write partitions as in orders:0,3", text)
				}
				choice.partitions = append(choice.partitions, int32(number))
			}
		}
		chosen = append(chosen, choice)
	}
	return chosen, nil
}

// findPartitions returns each chosen partition once.
func findPartitions(ctx context.Context, client *kgo.Client, chosen []topicChoice) ([]kafka.TopicPartition, error) {
	found := offsets{}
	for _, choice := range chosen {
		topic, err := lookUpTopic(ctx, client, choice.name)
		if err != nil {
			return nil, err
		}
		partitions, err := topic.partitions(choice.partitions...)
		if err != nil {
			return nil, err
		}
		for _, p := range partitions {
			found[p] = 0
		}
	}
	return found.partitions(), nil
}
