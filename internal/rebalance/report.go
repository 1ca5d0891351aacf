package rebalance

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"highwater/internal/words"
)

func printPlan(o Options, s survey, plan Plan, w work) {
	table := tabwriter.NewWriter(o.Out, 0, 0, 2, ' ', 0)
	moves := w.all()
	if len(moves) > 0 {
		printf(table, "PARTITION\tREPLICAS\tTO COPY\n")
		for _, m := range moves {
			printf(table, "%s\t%s -> %s\t%s\n", m.Name, words.IDs(m.From), words.IDs(m.To), words.Size(bytesToCopy(m)))
		}
		printf(table, "\n")
	}
	printf(table, "BROKER\tRACK\tREPLICAS\tLEADERS\tBYTES\n")
	for i, b := range s.Brokers {
		before, after := plan.Before[i], plan.After[i]
		printf(table, "%d\t%s\t%s\t%s\t%s\n", b.ID, cmp.Or(b.Rack, "-"),
			change(before.Replicas, after.Replicas), change(before.Leaders, after.Leaders), change(words.Size(before.Bytes), words.Size(after.Bytes)))
	}
	printf(table, "\n")
	_ = table.Flush()

	printNotes(o, s, w)
	misled := len(s.states.misled(s.Partitions))
	switch {
	case len(moves) > 0:
		pace := "with no throttle"
		if o.Throttle > 0 {
			pace = fmt.Sprintf("at up to %s/s for each broker", words.Size(o.Throttle))
		}
		printf(o.Out, "%s to change, %s to copy %s.\n", words.Count(len(moves), "partition"), words.Size(bytesToCopy(moves...)), pace)
	case misled > 0:
		printf(o.Out, "Nothing to move; %s to elect.\n", words.Count(misled, "preferred leader"))
	default:
		printf(o.Out, "Nothing to move.\n")
		return
	}
	if !o.Execute {
		printf(o.Out, "This is only a plan: add --execute to carry it out.\n")
	}
}

func printNotes(o Options, s survey, w work) {
	for _, b := range s.Brokers {
		if b.Down && (o.Drain == nil || *o.Drain != b.ID) {
			printf(o.Out, "Broker %d is down: it keeps its replicas, and gets no more.\n", b.ID)
		}
	}
	var leaderless, larger int
	for _, p := range s.Partitions {
		if p.Leaderless {
			leaderless++
		}
		if o.Factor > 0 && len(p.Replicas) > o.Factor {
			larger++
		}
	}
	if leaderless > 0 {
		printf(o.Out, "Left in place for lack of a leader: %s.\n", words.Count(leaderless, "partition"))
	}
	if larger > 0 {
		printf(o.Out, "A replication factor is never lowered: it stays above %d for %s.\n", o.Factor, words.Count(larger, "partition"))
	}
	if len(w.adopted) > 0 {
		printf(o.Out, "Already moving, and counted above as moved: %s.\n", words.Count(len(w.adopted), "partition"))
	}
}

func bytesToCopy(moves ...Move) (bytes int64) {
	for _, m := range moves {
		bytes += m.Bytes * int64(len(m.Added()))
	}
	return bytes
}

// printf ignores errors: a move must not stop because nobody is watching.
func printf(out io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(out, format, args...) }

func change[T comparable](before, after T) string {
	if before == after {
		return fmt.Sprint(before)
	}
	return fmt.Sprint(before, " -> ", after)
}
