package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// newKafkaToolCommand is what the compat image runs under the names of Kafka's
// tools. Each takes the options that compose files use, and refuses the rest.
func newKafkaToolCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "kafka-tool", Short: "Stand in for one of Kafka's tools", Hidden: true}
	cluster := &cobra.Command{Use: "kafka-cluster", Short: "Ask about the cluster"}
	cluster.AddCommand(newKafkaClusterIDCommand())
	cmd.AddCommand(newKafkaTopicsCommand(), newKafkaAPIVersionsCommand(), newKafkaStorageCommand(p), cluster)
	return cmd
}

// newKafkaQuery returns a command that puts one question to a cluster.
func newKafkaQuery(use, short string, query func(context.Context, *kgo.Client) (string, error)) *cobra.Command {
	r := remote{timeout: defaultTimeout}
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return r.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				answer, err := query(ctx, client)
				if err == nil {
					_, err = fmt.Fprint(cmd.OutOrStdout(), answer)
				}
				return err
			})
		},
	}
	cmd.Flags().StringVarP(&r.servers, "bootstrap-server", "b", "localhost:9092", "a broker's `HOST:PORT`")
	r.security.register(cmd)
	return cmd
}

func newKafkaClusterIDCommand() *cobra.Command {
	cmd := newKafkaQuery("cluster-id", "Print the cluster's id", func(ctx context.Context, client *kgo.Client) (string, error) {
		cluster, err := kadm.NewClient(client).BrokerMetadata(ctx)
		return "Cluster ID: " + safe(cluster.Cluster) + "\n", err
	})
	cmd.Flags().VarP(cmd.Flag("command-config").Value, "config", "c", "the older name of --command-config")
	return cmd
}

// The bootstrap server alone is asked, so that one node's health check does not
// fail for the sake of another.
func newKafkaAPIVersionsCommand() *cobra.Command {
	return newKafkaQuery("kafka-broker-api-versions", "List a node's APIs", func(ctx context.Context, client *kgo.Client) (string, error) {
		request := kmsg.NewPtrApiVersionsRequest()
		request.ClientSoftwareName, request.ClientSoftwareVersion = "highwater-cli", "1"
		reply, err := request.RequestWith(ctx, client.SeedBrokers()[0])
		if err != nil {
			return "", err
		}
		var lines strings.Builder
		for _, api := range reply.ApiKeys {
			fmt.Fprintf(&lines, "%s(%d): %d to %d\n", kmsg.NameForKey(api.ApiKey), api.ApiKey, api.MinVersion, api.MaxVersion)
		}
		return lines.String(), kerr.ErrorForCode(reply.ErrorCode)
	})
}
