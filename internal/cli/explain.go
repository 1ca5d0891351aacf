package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"highwater/internal/inspect"
)

// manyPartitions is the most that are all shown in detail, without --all.
const manyPartitions = 6

func newExplainCommand() *cobra.Command {
	var r remote
	var all bool
	cmd := &cobra.Command{
		Use:   "explain TOPIC [PARTITION]",
		Short: "Say which replicas of a topic lag and why, and how its leaders have changed",
		Long: `Show each replica's role, first offset, log end offset (LEO) and lag, and what
holds it back; the high watermark; and the last changes of leader and in-sync
replicas (ISR), with their causes. A topic with many partitions gets a line for
each, and the details of a few that are unhealthy.`,
		Example: `  broker explain orders
  broker explain orders 3 --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			partitions, err := explained(cmd, args)
			if err != nil {
				return err
			}
			found, err := examine(cmd, &r, 0, func(c *inspect.Inspector, ctx context.Context) ([]inspect.Explanation, error) {
				return c.Explain(ctx, args[0], partitions...)
			})
			switch {
			case errors.Is(err, inspect.ErrUnknown):
				return fmt.Errorf("%w; `broker topic list` shows what does", err)
			case err != nil:
				return err
			case r.json:
				return printJSON(cmd.OutOrStdout(), found)
			}
			return printExplanations(cmd.OutOrStdout(), found, all)
		},
	}
	r.register(cmd)
	cmd.ValidArgsFunction = r.completeTopic
	cmd.Flags().BoolVar(&all, "all", false, "show every partition in detail, however many")
	return cmd
}

// explained checks the arguments, and returns the partition that they name, if any.
func explained(cmd *cobra.Command, args []string) ([]int32, error) {
	if len(args) <= 1 {
		return nil, needs("TOPIC")(cmd, args)
	}
	if err := needs("TOPIC", "PARTITION")(cmd, args); err != nil {
		return nil, err
	}
	index, err := strconv.ParseUint(args[1], 10, 31)
	if err != nil {
		return nil, usagef(cmd, "PARTITION is a number from 0, not %q", args[1])
	}
	return []int32{int32(index)}, nil
}

func printExplanations(out io.Writer, found []inspect.Explanation, all bool) error {
	abridged := len(found) > manyPartitions && !all
	if abridged {
		if err := printPartitionLines(out, found); err != nil {
			return err
		}
	}
	told := map[string]bool{}
	for i, e := range found {
		if abridged && (e.Condition == inspect.Healthy || told[e.Summary] || len(told) == manyPartitions) {
			continue
		}
		if told[e.Summary] = true; i > 0 || abridged {
			_, _ = fmt.Fprintln(out)
		}
		if err := printExplanation(out, e); err != nil {
			return err
		}
	}
	if abridged {
		_, _ = fmt.Fprintln(out, "\nName a partition, or add --all, for the details of others.")
	}
	return nil
}

func printPartitionLines(out io.Writer, found []inspect.Explanation) error {
	t := newTable(out, "PARTITION", "CONDITION", "LEADER", "HIGH WATERMARK", "OUT OF SYNC")
	for _, e := range found {
		var behind []int32
		for _, r := range e.Replicas {
			if r.Role != inspect.Leader && r.Role != inspect.InSync {
				behind = append(behind, r.Node)
			}
		}
		t.row(e.Partition, e.Condition, ifKnown(int64(e.Leader), "none"), ifKnown(e.HighWatermark, "?"), behind)
	}
	return t.flush()
}

func printExplanation(out io.Writer, e inspect.Explanation) error {
	_, _ = fmt.Fprintf(out, "%s, partition %d: leader %s, epoch %d, high watermark %s, min ISR %d\n",
		safe(e.Topic), e.Partition, ifKnown(int64(e.Leader), "none"), e.LeaderEpoch, ifKnown(e.HighWatermark, "?"), e.MinISR)
	printWrapped(out, "  ", e.Summary)
	if e.Advice != "" {
		printWrapped(out, "  To do: ", e.Advice)
	}
	_, _ = fmt.Fprintln(out)
	t := newTable(out, "  NODE", "ROLE", "START", "LEO", "LAG")
	for _, r := range e.Replicas {
		lag := ifKnown(r.Lag, "?")
		if r.LagAtLeast > 0 {
			lag = fmt.Sprint(r.LagAtLeast, " or more")
		}
		t.row(fmt.Sprint("  ", r.Node), r.Role, ifKnown(r.Start, "?"), ifKnown(r.End, "?"), lag)
	}
	if err := t.flush(); err != nil {
		return err
	}
	for _, r := range e.Replicas {
		if r.Why != "" {
			printWrapped(out, "  Why: ", r.Why)
		}
	}
	_, _ = fmt.Fprintln(out)
	for _, c := range e.History {
		printWrapped(out, "  "+c.Time.Local().Format(time.DateTime)+"  ", fmt.Sprintf("%s (%s)", c.What, c.Cause))
	}
	return nil
}

func ifKnown(number int64, otherwise string) string {
	if number == inspect.Unknown {
		return otherwise
	}
	return fmt.Sprint(number)
}
