package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/node"
)

func newServeCommand(p Process) *cobra.Command {
	sources := config.Sources{Environ: p.Environ}
	cmd := &cobra.Command{
		Use:   "serve [FILE]",
		Short: "Run a node",
		Long: `Run a node until SIGTERM or Ctrl-C.

FILE is a Kafka server.properties. KAFKA_* variables win over it, and --override
wins over both. With no settings, one node serves clients on localhost:9092 and
keeps its data in ./data.`,
		Example: `  broker serve
  broker serve config/node1.properties
  broker serve --override log.dirs=/var/lib/highwater --override num.partitions=3`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usagef(cmd, "serve takes one settings file, but got %q too", args[1])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				sources.File = args[0]
			}
			return serve(cmd.Context(), sources, p)
		},
	}
	addOverrideFlag(cmd, &sources)
	return cmd
}

// addOverrideFlag uses an array, as a slice would split values at their commas.
func addOverrideFlag(cmd *cobra.Command, sources *config.Sources) {
	cmd.Flags().StringArrayVar(&sources.Overrides, "override", nil, "set one setting, as `key=value`; may be repeated")
}

func serve(ctx context.Context, sources config.Sources, p Process) error {
	cfg, err := config.Load(sources)
	if err != nil {
		return err
	}
	logger, levels, flush := newLogger(cfg, p)
	defer flush()
	env := node.RealEnv(logger)
	env.Levels, env.Version = levels, version
	n, err := node.Start(cfg, env)
	if err != nil {
		return err
	}
	// Only now, so that a start that is refused prints nothing but its reason.
	logger.Info("starting", zap.String("version", version), zap.Int32("node", cfg.NodeID()), zap.Strings("roles", cfg.List("process.roles")))
	for _, warning := range cfg.Warnings() {
		logger.Warn(warning)
	}
	return supervise(ctx, n, logger, func() { announce(p.Stdout, cfg) })
}

// announce says where to connect. It is not a log line, so no level hides it.
func announce(out io.Writer, cfg *config.Config) {
	who := "Clients"
	if !cfg.IsBroker() {
		who = "Brokers"
	}
	var addresses []string
	for _, l := range cfg.Listeners() {
		if !l.Controller || !cfg.IsBroker() {
			addresses = append(addresses, fmt.Sprintf("%s (%s)", l.AdvertisedAddress(), l.Name))
		}
	}
	_, _ = fmt.Fprintf(out, "Highwater node %d is serving. %s connect to %s.\n", cfg.NodeID(), who, strings.Join(addresses, " or "))
}
