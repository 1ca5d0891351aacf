package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"highwater/internal/devcluster"
	"highwater/internal/words"
)

func newDevCommand(p Process) *cobra.Command {
	var options devcluster.Options
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a throwaway cluster on this machine",
		Long: `Run a throwaway cluster on this machine until Ctrl-C, and then remove its data.

Each node is a process of its own, so you can pause or kill one and watch the
others. Clients connect to port 9092, 9192 and so on, or to other ports if those
are taken. KAFKA_* variables are ignored; give settings with --override.`,
		Example: `  broker dev
  broker dev --nodes 3
  broker dev --nodes 3 --override replica.lag.time.max.ms=10000`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Nodes < 1 || options.Nodes > devcluster.MaxNodes {
				return usagef(cmd, "--nodes must be from 1 to %d", devcluster.MaxNodes)
			}
			if options.Program, err = os.Executable(); err != nil {
				return err
			}
			options.Environ = p.Environ
			ctx, release := signal.NotifyContext(cmd.Context(), syscall.SIGHUP) // The terminal is closed.
			defer release()
			return runDev(ctx, options, cmd.OutOrStdout())
		},
	}
	cmd.Flags().IntVar(&options.Nodes, "nodes", 1, "how many nodes, each a broker and a controller")
	cmd.Flags().BoolVar(&options.AnyPorts, "any-ports", false, "leave the usual ports alone, even if they are free")
	cmd.Flags().StringArrayVar(&options.Overrides, "override", nil, "give every node a setting, as `key=value`; may be repeated")
	return cmd
}

func runDev(ctx context.Context, options devcluster.Options, out io.Writer) (err error) {
	c, err := devcluster.Start(options)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, c.Close()); err == nil {
			_, _ = fmt.Fprintln(out, "Stopped the cluster and removed its data.")
		}
	}()
	if err := c.AwaitReady(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	introduce(c, out)
	for range c.Nodes {
		select {
		case <-ctx.Done():
			return nil
		case n := <-c.Exits:
			_, _ = fmt.Fprintf(out, "Node %d (pid %d) has ended: %s.\n", n.ID, n.PID(), safe(n.Fate()))
		}
	}
	return errors.New("every node has ended; run `broker dev` again for a new cluster")
}

func introduce(c *devcluster.Cluster, out io.Writer) {
	_, _ = fmt.Fprintf(out, "A throwaway cluster of %s is ready.\n\n", words.Count(len(c.Nodes), "node"))
	var servers []string
	t := newTable(out, "NODE", "PID", "CLIENTS", "STATUS PAGE", "LOG")
	for _, n := range c.Nodes {
		t.row(n.ID, n.PID(), n.Clients, "http://"+n.HTTP+"/", n.LogFile)
		servers = append(servers, n.Clients)
	}
	_ = t.flush() // The cluster is of use even if nobody reads this.
	bootstrap := strings.Join(servers, ",")
	_, _ = fmt.Fprintf(out, "\nConnect with   bootstrap.servers=%s\nLook at it     broker status --bootstrap-server %[1]s\n", bootstrap)
	if len(c.Nodes) > 2 { // Fewer cannot spare a voter.
		last := c.Nodes[len(c.Nodes)-1]
		_, _ = fmt.Fprintf(out, "Pause node %d   kill -STOP %d\nResume it      kill -CONT %[2]d\n", last.ID, last.PID())
	}
	_, _ = fmt.Fprintln(out, "\nCtrl-C stops the cluster and removes its data.")
}
