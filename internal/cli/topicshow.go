package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/words"
)

type topicSummary struct {
	Name              string `json:"name"`
	ID                string `json:"id"`
	Internal          bool   `json:"internal"`
	PartitionCount    int    `json:"partition_count"`
	ReplicationFactor int    `json:"replication_factor"`
}

type topicDescription struct {
	topicSummary
	Settings   map[string]string `json:"settings"`
	Partitions []topicPartition  `json:"partitions"`
}

// topicPartition has no offsets if its leader did not answer.
type topicPartition struct {
	Partition int32   `json:"partition"`
	Leader    *int32  `json:"leader"`
	Replicas  []int32 `json:"replicas"`
	ISR       []int32 `json:"isr"`
	Start     *int64  `json:"start_offset"`
	End       *int64  `json:"end_offset"`
}

func (t topicLayout) summary() topicSummary {
	s := topicSummary{Name: t.name, ID: kafka.UUID(t.TopicID).String(), Internal: t.IsInternal, PartitionCount: len(t.Partitions)}
	if len(t.Partitions) > 0 {
		s.ReplicationFactor = len(t.Partitions[0].Replicas)
	}
	return s
}

func withoutInternal(topics []topicLayout) []topicLayout {
	return slices.DeleteFunc(topics, func(t topicLayout) bool { return t.IsInternal })
}

func newTopicListCommand() *cobra.Command {
	var r remote
	var internal bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Print the topics' names, one on each line",
		Example: `  broker topic list
  broker topic list --internal --json --bootstrap-server kafka:9092`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return r.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				topics, err := lookUpTopics(ctx, client)
				if err != nil {
					return err
				}
				if !internal {
					topics = withoutInternal(topics)
				}
				summaries, names := []topicSummary{}, newTable(cmd.OutOrStdout())
				for _, t := range topics {
					summaries = append(summaries, t.summary())
				}
				if r.json {
					return printJSON(cmd.OutOrStdout(), summaries)
				}
				for _, t := range topics {
					names.row(t.name)
				}
				return names.flush()
			})
		},
	}
	r.register(cmd)
	cmd.Flags().BoolVar(&internal, "internal", false, "include the cluster's own topics")
	return cmd
}

func newTopicDescribeCommand() *cobra.Command {
	var r remote
	var defaults bool
	cmd := &cobra.Command{
		Use:   "describe [TOPIC...]",
		Short: "Show topics' settings, replicas and offsets",
		Long:  "Show the settings, replicas and offsets of the named topics, or of all but the cluster's own.",
		Example: `  broker topic describe orders
  broker topic describe orders --defaults --json`,
		ValidArgsFunction: r.completeTopics,
		RunE: func(cmd *cobra.Command, names []string) error {
			return r.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				topics, err := lookUpTopics(ctx, client, names...)
				if err != nil {
					return err
				}
				if len(names) == 0 {
					topics = withoutInternal(topics)
				}
				described, err := describeTopics(ctx, client, topics, defaults)
				if err != nil {
					return err
				}
				if r.json {
					return printJSON(cmd.OutOrStdout(), described)
				}
				return printEach(cmd.OutOrStdout(), described, topicDescription.print)
			})
		},
	}
	r.register(cmd)
	cmd.Flags().BoolVar(&defaults, "defaults", false, "also show the settings that the topic inherits")
	return cmd
}

func describeTopics(ctx context.Context, client *kgo.Client, topics []topicLayout, defaults bool) ([]topicDescription, error) {
	var names []string
	var led []kafka.TopicPartition
	for _, t := range topics {
		names = append(names, t.name)
		for _, p := range t.Partitions {
			if p.Leader >= 0 {
				led = append(led, kafka.TopicPartition{Topic: t.name, Partition: p.Partition})
			}
		}
	}
	settings, err := readSettings(ctx, client, kmsg.ConfigResourceTypeTopic, defaults, names...)
	if err != nil {
		return nil, err
	}
	starts, ends := glanceAtOffsets(ctx, client, led)
	described := []topicDescription{}
	for _, t := range topics {
		d := topicDescription{topicSummary: t.summary(), Settings: settings[t.name]}
		for _, p := range t.Partitions {
			name := kafka.TopicPartition{Topic: t.name, Partition: p.Partition}
			row := topicPartition{Partition: p.Partition, Replicas: p.Replicas, ISR: append([]int32{}, p.ISR...), Start: starts.of(name), End: ends.of(name)}
			if p.Leader >= 0 {
				row.Leader = &p.Leader
			}
			d.Partitions = append(d.Partitions, row)
		}
		described = append(described, d)
	}
	return described, nil
}

func (d topicDescription) print(out io.Writer) error {
	_, _ = fmt.Fprintf(out, "Topic %s (id %s): %s, replication factor %d\n", safe(d.Name), d.ID, words.Count(d.PartitionCount, "partition"), d.ReplicationFactor)
	printSettings(out, d.Settings)
	_, _ = fmt.Fprintln(out)
	t := newTable(out, "PARTITION", "LEADER", "REPLICAS", "ISR", "START", "END")
	for _, p := range d.Partitions {
		t.row(p.Partition, valueOr(p.Leader, "none"), p.Replicas, p.ISR, valueOr(p.Start, "unknown"), valueOr(p.End, "unknown"))
	}
	return t.flush()
}
