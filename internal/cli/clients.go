package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"highwater/internal/inspect"
	"highwater/internal/words"
)

func newClientsCommand() *cobra.Command {
	var r remote
	var internal bool
	var watch time.Duration
	cmd := &cobra.Command{
		Use:   "clients",
		Short: "List who is connected to each broker, and how busy they are",
		Long: `List every connection to every broker, after watching it for a moment to learn
its rates. IN is what the broker receives. The exit status is 3 if a broker did
not answer, so that the list is incomplete.`,
		Example: `  broker clients
  broker clients --interval 10s --internal --json`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if watch <= 0 || watch > inspect.MaxWatch {
				return usagef(cmd, "--interval must be above zero, and at most %v", inspect.MaxWatch)
			}
			clients, err := examine(cmd, &r, watch, func(c *inspect.Inspector, ctx context.Context) (*inspect.Clients, error) {
				return c.Clients(ctx, watch, internal)
			})
			switch {
			case err != nil:
			case r.json:
				err = printJSON(cmd.OutOrStdout(), clients)
			default:
				err = printClients(cmd, clients)
			}
			if err == nil && len(clients.Problems) > 0 {
				return errProblem
			}
			return err
		},
	}
	r.register(cmd)
	cmd.Flags().BoolVar(&internal, "internal", false, "also list the connections between the cluster's nodes")
	cmd.Flags().DurationVar(&watch, "interval", time.Second, "measure the rates over this `DURATION`")
	return cmd
}

func printClients(cmd *cobra.Command, clients *inspect.Clients) error {
	for _, p := range clients.Problems {
		cmd.PrintErrln(safe(p.Text + " " + p.Advice))
	}
	t := newTable(cmd.OutOrStdout(), "NODE", "ADDRESS", "LISTENER", "PRINCIPAL", "CLIENT ID", "SOFTWARE", "AGE", "REQUESTS/S", "IN/S", "OUT/S")
	for _, c := range clients.Connections {
		t.row(c.Node, c.Address, c.Listener, c.Principal, c.ClientID, strings.TrimSpace(c.SoftwareName+" "+c.SoftwareVersion),
			words.Span(time.Duration(c.AgeSeconds*float64(time.Second))), fmt.Sprintf("%.1f", c.RequestsPerSecond),
			words.Size(int64(c.BytesInPerSecond)), words.Size(int64(c.BytesOutPerSecond)))
	}
	return t.flush()
}
