package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/words"
)

func newTopicCreateCommand() *cobra.Command {
	var (
		r           remote
		settings    settingChanges
		partitions  int32
		factor      int16
		ifNotExists bool
	)
	cmd := &cobra.Command{
		Use:   "create TOPIC",
		Short: "Create a topic",
		Example: `  broker topic create orders --partitions 6 --replication-factor 3
  broker topic create prices --config cleanup.policy=compact --if-not-exists`,
		Args: needs("TOPIC"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(atLeastOne(cmd, "partitions", int64(partitions)), atLeastOne(cmd, "replication-factor", int64(factor)), settings.parse(cmd)); err != nil {
				return err
			}
			const clusterDefault = -1
			return r.change(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				name := args[0]
				created, err := kadm.NewClient(client).CreateTopic(ctx, cmp.Or(partitions, clusterDefault), cmp.Or(factor, clusterDefault), settings.values, name)
				switch exists := errors.Is(err, kerr.TopicAlreadyExists); {
				case exists && ifNotExists:
					return r.report(cmd, name, false, "Topic %s exists already.")
				case exists:
					return fmt.Errorf("topic %q exists already; change it with `broker topic alter`, or add --if-not-exists", name)
				case err != nil:
					return cannot("create topic", name, err, created.ErrMessage)
				}
				return r.report(cmd, name, true, fmt.Sprintf("Created topic %%s with %s and replication factor %d.", words.Count(created.NumPartitions, "partition"), created.ReplicationFactor))
			})
		},
	}
	r.register(cmd)
	settings.registerSet(cmd)
	cmd.Flags().Int32Var(&partitions, "partitions", 0, "make `N` partitions (default num.partitions)")
	cmd.Flags().Int16Var(&factor, "replication-factor", 0, "keep `N` replicas of each (default default.replication.factor)")
	cmd.Flags().BoolVar(&ifNotExists, "if-not-exists", false, "succeed, and change nothing, if the topic exists")
	return cmd
}

func newTopicAlterCommand() *cobra.Command {
	var (
		r          remote
		settings   settingChanges
		partitions int32
		ifExists   bool
	)
	cmd := &cobra.Command{
		Use:   "alter TOPIC",
		Short: "Change a topic's settings, or add partitions",
		Long:  "Change a topic's settings, or add partitions. With more partitions, keys go to other partitions than before.",
		Example: `  broker topic alter orders --config retention.ms=86400000 --delete-config retention.bytes
  broker topic alter orders --partitions 12`,
		Args:              needs("TOPIC"),
		ValidArgsFunction: r.completeTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(atLeastOne(cmd, "partitions", int64(partitions)), settings.parse(cmd)); err != nil {
				return err
			}
			if partitions == 0 && len(settings.values) == 0 {
				return usagef(cmd, "say what to change, with --config, --delete-config or --partitions")
			}
			return r.change(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				topic, err := lookUpTopic(ctx, client, args[0])
				if errors.Is(err, errNoTopic) && ifExists {
					return r.report(cmd, args[0], false, "There is no topic %s.")
				} else if err != nil {
					return err
				}
				grows := partitions != 0 && int(partitions) != len(topic.Partitions)
				if !grows && len(settings.values) == 0 {
					return r.report(cmd, topic.name, false, "Topic %s has that many partitions already.")
				}
				admin := kadm.NewClient(client)
				// The partitions are tried first, so that a refusal of either half changes nothing.
				if grows {
					if err := growTopic(ctx, admin.ValidateUpdatePartitions, topic.name, partitions); err != nil {
						return err
					}
				}
				if err := settings.apply(ctx, client, kmsg.ConfigResourceTypeTopic, topic.name); err != nil {
					return err
				}
				if grows {
					if err := growTopic(ctx, admin.UpdatePartitions, topic.name, partitions); err != nil {
						return err
					}
				}
				return r.report(cmd, topic.name, true, "Altered topic %s.")
			})
		},
	}
	r.register(cmd)
	settings.register(cmd)
	cmd.Flags().Int32Var(&partitions, "partitions", 0, "raise the number of partitions to `N`")
	cmd.Flags().BoolVar(&ifExists, "if-exists", false, "succeed if there is no such topic")
	return cmd
}

func growTopic(ctx context.Context, update func(context.Context, int, ...string) (kadm.CreatePartitionsResponses, error), name string, partitions int32) error {
	responses, err := update(ctx, int(partitions), name)
	return cannot("add partitions to topic", name, cmp.Or(err, responses[name].Err), responses[name].ErrMessage)
}

func newTopicDeleteCommand() *cobra.Command {
	d := &deletion{
		kind: "topic", loses: "records", missing: errNoTopic,
		check: func(ctx context.Context, client *kgo.Client, name string) error {
			topic, err := lookUpTopic(ctx, client, name)
			if topic.IsInternal {
				return fmt.Errorf("topic %q holds the cluster's own state; leave it in place", name)
			}
			return err
		},
		remove: func(ctx context.Context, client *kgo.Client, name string) error {
			deleted, err := kadm.NewClient(client).DeleteTopic(ctx, name)
			if errors.Is(err, kerr.UnknownTopicOrPartition) {
				return unknownTopic(name)
			}
			return cannot("delete topic", name, err, deleted.ErrMessage)
		},
	}
	return d.attach(&cobra.Command{
		Use:   "delete TOPIC...",
		Short: "Delete topics, with all their records",
		Example: `  broker topic delete orders
  broker topic delete orders prices --if-exists --yes`,
		ValidArgsFunction: d.completeTopics,
	})
}
