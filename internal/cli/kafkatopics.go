package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// kafkaTopicsActions are named as the subcommands of `broker topic` are. Each
// has the options that it honours.
var kafkaTopicsActions = map[string][]string{
	"list":     {"exclude-internal"},
	"describe": {"topic"},
	"create":   {"topic", "partitions", "replication-factor", "config", "if-not-exists"},
	"alter":    {"topic", "partitions", "if-exists"},
	"delete":   {"topic", "if-exists"},
}

func newKafkaTopicsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kafka-topics",
		Short: "Run `broker topic`, with the options of Kafka's tool",
		Args:  needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			args, err := asTopicCommand(cmd)
			if err != nil {
				return err
			}
			cmd.Root().SetArgs(args)
			return cmd.Root().ExecuteContext(cmd.Context())
		},
	}
	flags := cmd.Flags()
	for action := range kafkaTopicsActions {
		flags.Bool(action, false, "run broker topic "+action)
	}
	flags.String("bootstrap-server", "localhost:9092", "a broker's `HOST:PORT`")
	new(commandConfig).register(cmd)
	flags.StringArray("topic", nil, "the topic's `NAME`, which is not a pattern")
	flags.String("partitions", "", "the `NUMBER` of partitions")
	flags.String("replication-factor", "", "the `NUMBER` of replicas")
	flags.StringArray("config", nil, "a setting of a new topic, as `key=value`; may be repeated")
	flags.Bool("if-not-exists", false, "succeed if the topic exists")
	flags.Bool("if-exists", false, "succeed if the topic does not exist")
	flags.Bool("exclude-internal", false, "leave internal topics out of the list")
	return cmd
}

// asTopicCommand spells a call of kafka-topics as one of `broker topic`.
func asTopicCommand(cmd *cobra.Command) ([]string, error) {
	flags := cmd.Flags()
	var actions []string
	for action := range kafkaTopicsActions {
		if chosen, _ := flags.GetBool(action); chosen {
			actions = append(actions, action)
		}
	}
	if len(actions) != 1 {
		return nil, usagef(cmd, "give exactly one of --list, --describe, --create, --alter and --delete")
	}
	action := actions[0]
	for _, options := range kafkaTopicsActions {
		for _, option := range options {
			if flags.Changed(option) && !slices.Contains(kafkaTopicsActions[action], option) {
				return nil, usagef(cmd, "--%s is not supported with --%s", option, action)
			}
		}
	}

	args := []string{"topic", action}
	for _, option := range []string{"bootstrap-server", "command-config", "partitions", "replication-factor", "if-not-exists", "if-exists"} {
		if flags.Changed(option) {
			args = append(args, "--"+option+"="+flags.Lookup(option).Value.String())
		}
	}
	configs, _ := flags.GetStringArray("config")
	for _, config := range configs {
		args = append(args, "--config="+config)
	}
	if excluded, _ := flags.GetBool("exclude-internal"); action == "list" && !excluded {
		args = append(args, "--internal")
	}
	if action == "delete" { // Kafka's tool does not ask, so the scripts that call it cannot answer.
		args = append(args, "--yes")
	}

	topics, _ := flags.GetStringArray("topic")
	if len(topics) > 1 || len(topics) == 0 && action != "list" && action != "describe" {
		return nil, usagef(cmd, "--%s needs --topic, once", action)
	}
	return slices.Concat(args, []string{"--"}, topics), nil
}
