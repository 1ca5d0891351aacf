package rebalance

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
)

func printPlan(o Options, s survey, plan Plan, w work) {
	table := tabwriter.NewWriter(o.Out, 0, 0, 2, ' ', 0)
	moves := w.all()
	if len(moves) > 0 {
		printf(table, "PARTITION\tREPLICAS\tTO COPY\n")
		for _, m := range moves {
			printf(table, "%s\t%s -> %s\t%s\n", m.Name, join(m.From), join(m.To), size(bytesToCopy(m)))
		}
		printf(table, "\n")
	}
	printf(table, "BROKER\tRACK\tREPLICAS\tLEADERS\tBYTES\n")
	for i, b := range s.Brokers {
		before, after := plan.Before[i], plan.After[i]
		printf(table, "%d\t%s\t%s\t%s\t%s\n", b.ID, cmp.Or(b.Rack, "-"),
			change(before.Replicas, after.Replicas), change(before.Leaders, after.Leaders), change(size(before.Bytes), size(after.Bytes)))
	}
	printf(table, "\n")
	_ = table.Flush()

	printNotes(o, s, w)
	misled := len(s.states.misled(s.Partitions))
	switch {
	case len(moves) > 0:
		pace := "with no throttle"
		if o.Throttle > 0 {
			pace = fmt.Sprintf("at up to %s/s for each broker", size(o.Throttle))
		}
		printf(o.Out, "%s to change, %s to copy %s.\n", count(len(moves), "partition"), size(bytesToCopy(moves...)), pace)
	case misled > 0:
		printf(o.Out, "Nothing to move; %s to elect.\n", count(misled, "preferred leader"))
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
		printf(o.Out, "Left in place for lack of a leader: %s.\n", count(leaderless, "partition"))
	}
	if larger > 0 {
		printf(o.Out, "A replication factor is never lowered: it stays above %d for %s.\n", o.Factor, count(larger, "partition"))
	}
	if len(w.adopted) > 0 {
		printf(o.Out, "Already moving, and counted above as moved: %s.\n", count(len(w.adopted), "partition"))
	}
}

const (
	barWidth     = 30
	lineInterval = 10 * time.Second // between plain lines
)

// remainder is work that is not done.
type remainder struct {
	moves int
	bytes int64
}

// progress draws a bar on a terminal, and elsewhere writes a line now and then.
type progress struct {
	out             io.Writer
	terminal        bool
	total, finished remainder // finished counts whole waves
	shown           time.Time
}

func newProgress(o Options, moves []Move) *progress {
	return &progress{out: o.Out, terminal: o.Terminal, total: remainder{len(moves), bytesToCopy(moves...)}}
}

func (p *progress) show(wave []Move, left remainder) {
	done := remainder{p.finished.moves + len(wave) - left.moves, p.finished.bytes + max(bytesToCopy(wave...)-left.bytes, 0)}
	if left.moves == 0 {
		p.finished = done
	}
	// Each move counts as a byte too, so that only the end is 100%.
	percent := int(100 * (done.bytes + int64(done.moves)) / (p.total.bytes + int64(p.total.moves)))
	text := fmt.Sprintf("%3d%%  %d of %s, %s of %s", percent, done.moves, count(p.total.moves, "partition"), size(done.bytes), size(p.total.bytes))
	switch {
	case p.terminal:
		printf(p.out, "\r[%-*s] %s\x1b[K", barWidth, strings.Repeat("=", percent*barWidth/100), text)
	case done == p.total || time.Since(p.shown) >= lineInterval:
		printf(p.out, "%s\n", text)
	default:
		return
	}
	p.shown = time.Now()
}

func (p *progress) end() {
	if p.terminal && !p.shown.IsZero() {
		printf(p.out, "\n")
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

func join(ids []int32) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func size(bytes int64) string {
	text, value := fmt.Sprint(bytes, " B"), float64(bytes)
	for _, unit := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value /= 1024; value >= 1 {
			text = fmt.Sprintf("%.1f %s", value, unit)
		}
	}
	return text
}
