package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"highwater/config"
	"highwater/internal/node"
	"highwater/internal/peer"
)

// healthChecks give, by the value of --check, why a node that answers fails.
var healthChecks = map[string]func(peer.Health) string{
	"alive":   func(peer.Health) string { return "" },
	"serving": func(h peer.Health) string { return h.NotServing },
	"ready":   func(h peer.Health) string { return h.NotReady },
}

func newHealthCommand(p Process) *cobra.Command {
	sources := config.Sources{Environ: p.Environ}
	var check string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "health [FILE]",
		Short: "Check the node on this machine",
		Long: `Check the node on this machine, and exit with 0 or 1.

It finds the node from the same FILE, variables and overrides as serve, and does
not need the HTTP address. --check says what the node must be:

  alive    it answers, even while it recovers or waits for its cluster
  serving  it has joined its cluster, admits clients and is not stopping
  ready    it is also back in sync, so another node may be restarted`,
		Example: `  broker health
  broker health config/node1.properties --check ready`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			whyNot := healthChecks[check]
			switch {
			case whyNot == nil:
				return usagef(cmd, "--check is alive, serving or ready, not %q", check)
			case timeout <= 0:
				return usagef(cmd, "--timeout must be above zero")
			case len(args) == 1:
				sources.File = args[0]
			}
			cfg, err := config.Load(sources)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			health, err := node.AskHealth(ctx, cfg, peer.DialTCP)
			if err != nil {
				return err
			}
			if reason := whyNot(health); reason != "" {
				return fmt.Errorf("node %d is not %s: %s", health.NodeID, check, reason)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Node %d is %s.\n", health.NodeID, check)
			return err
		},
	}
	addOverrideFlag(cmd, &sources)
	cmd.Flags().StringVar(&check, "check", "serving", "the `STATE` that passes: alive, serving or ready")
	cmd.Flags().DurationVar(&timeout, "timeout", 3*time.Second, "how long the node has to answer")
	completeWords(cmd, "check", "alive", "serving", "ready")
	return cmd
}
