package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"highwater/internal/inspect"
	"highwater/internal/words"
)

// topicsPerProblem is how many topics are named under a problem, without --all.
const topicsPerProblem = 8

func newStatusCommand() *cobra.Command {
	var r remote
	var all bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say what is wrong with the cluster, why, and what to do",
		Long: `Show the cluster's problems, grouped by cause, then its quorum, nodes and disks.
Every broker is dialled at the address that it advertises. The exit status is 3
if there is a problem worse than a notice.`,
		Example: `  broker status
  broker status --bootstrap-server kafka1:9092,kafka2:9092 --json`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := examine(cmd, &r, 0, (*inspect.Inspector).Status)
			switch {
			case err != nil:
			case r.json:
				err = printJSON(cmd.OutOrStdout(), status)
			default:
				err = printStatus(cmd.OutOrStdout(), status, all)
			}
			if err == nil && !status.Healthy {
				return errProblem
			}
			return err
		},
	}
	r.register(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "name every affected topic and partition, however many")
	return cmd
}

func printStatus(out io.Writer, s *inspect.Status, all bool) error {
	name, verdict := "Cluster "+safe(s.ClusterID), "is healthy"
	if s.ClusterID == "" {
		name = "The cluster"
	}
	if !s.Healthy {
		verdict = "has " + words.Count(len(s.Problems), "problem")
	}
	_, _ = fmt.Fprintf(out, "%s %s.\n\n", name, verdict)
	for _, p := range s.Problems {
		printProblem(out, p, all)
	}

	partitions, controller := 0, "none is active"
	for _, t := range s.Topics {
		partitions += t.Partitions
	}
	if s.Quorum.Leader != inspect.Unknown {
		controller = fmt.Sprintf("node %d, in term %d", s.Quorum.Leader, s.Quorum.Term)
	}
	summary := newTable(out)
	summary.row("Controller:", controller)
	summary.row("Voters:", s.Quorum.Voters)
	summary.row("Topics:", fmt.Sprintf("%d, with %s", len(s.Topics), words.Count(partitions, "partition")))
	if err := summary.flush(); err != nil || len(s.Nodes) == 0 {
		return err
	}
	return printNodes(out, s.Nodes)
}

func printProblem(out io.Writer, p inspect.Problem, all bool) {
	const indent = "          "
	printWrapped(out, fmt.Sprintf("%-10s", strings.ToUpper(string(p.Severity))), p.Text)
	for i, t := range p.Partitions {
		if i == topicsPerProblem && !all {
			printWrapped(out, indent+"  ", fmt.Sprintf("and %s; --all names them", words.Count(len(p.Partitions)-i, "more topic")))
			break
		}
		printWrapped(out, indent+"  ", t.Topic+": "+ranges(t.Partitions, all))
	}
	advice := p.Advice
	if len(p.Partitions) > 0 {
		advice += fmt.Sprintf(" `broker explain %s %d` says more.", p.Partitions[0].Topic, p.Partitions[0].Partitions[0])
	}
	printWrapped(out, indent+"To do: ", advice)
	_, _ = fmt.Fprintln(out)
}

func printNodes(out io.Writer, nodes []inspect.Node) error {
	_, _ = fmt.Fprintln(out)
	t := newTable(out, "NODE", "ROLES", "ADDRESS", "RACK", "STATE", "LEADERS", "REPLICAS")
	disks := 0
	for _, n := range nodes {
		t.row(n.ID, roles(n.Broker, n.Controller), n.Address, n.Rack, n.State, n.Leaders, n.Replicas)
		disks += len(n.Disks)
	}
	if err := t.flush(); err != nil || disks == 0 {
		return err
	}
	_, _ = fmt.Fprintln(out)
	t = newTable(out, "NODE", "DIRECTORY", "STATE", "LOGS", "FREE", "VOLUME USED")
	for _, n := range nodes {
		for _, d := range n.Disks {
			used := ""
			if percent := d.UsedPercent(); percent != inspect.Unknown {
				used = fmt.Sprintf("%d%% of %s", percent, words.Size(d.TotalBytes))
			}
			t.row(n.ID, d.Path, d.State, words.Size(d.LogBytes), words.Size(d.UsableBytes), used)
		}
	}
	return t.flush()
}

// roles spells them as process.roles does.
func roles(broker, controller bool) string {
	var names []string
	if broker {
		names = append(names, "broker")
	}
	if controller {
		names = append(names, "controller")
	}
	return strings.Join(names, ",")
}
