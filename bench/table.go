package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// nearKernel is the ratio to the bare loop at which only the kernel's work is left.
const nearKernel = 1.15

// line is one figure of the report.
type line struct {
	figure, unit        string
	label               string // in the chart, if figure is too long
	broker, kafka, bare sample // nil where there is none
	// These judge the broker's median: over Kafka's, over the bare loop's, and
	// by itself. Each is optional.
	ofKafka, ofBare, own target
	// kernelBound says that the line is also met at nearKernel.
	kernelBound bool
}

// verdict returns what the line's targets ask, and whether all hold.
func (l line) verdict() (asked []string, met bool) {
	ours := median(l.broker)
	met = true
	judge := func(t target, unit string, value func() float64) {
		if t != (target{}) {
			asked, met = append(asked, fmt.Sprintf("%s %s", t, unit)), met && t.admits(value())
		}
	}
	judge(l.ofKafka, "× Kafka", func() float64 { return ours / median(l.kafka) })
	judge(l.ofBare, "× bare", func() float64 { return ours / median(l.bare) })
	judge(l.own, l.unit, func() float64 { return ours })
	return asked, met || l.kernelBound && l.bare != nil && ours <= nearKernel*median(l.bare)
}

// table is the report of a row. Nothing is printed before flush.
type table struct{ out *tabwriter.Writer }

func newTable(out io.Writer) table {
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	t.print("ROW", "FIGURE", "UNIT", "HIGHWATER", "KAFKA", "RATIO", "BARE LOOP", "RATIO", "TARGET", "RESULT")
	return t
}

func (t table) add(name string, l line) {
	ratio := func(reference sample) string {
		if reference == nil {
			return "-"
		}
		return number(median(l.broker) / median(reference))
	}
	asked, met := l.verdict()
	result := "NOT MET"
	switch {
	case len(asked) == 0:
		asked, result = []string{"-"}, "-"
	case met:
		result = "met"
	}
	t.print(name, l.figure, l.unit, spread(l.broker), spread(l.kafka), ratio(l.kafka), spread(l.bare), ratio(l.bare), strings.Join(asked, ", "), result)
}

func spread(s sample) string {
	switch len(s) {
	case 0:
		return "-"
	case 1:
		return number(s[0])
	}
	return fmt.Sprintf("%s (%s–%s)", number(median(s)), number(slices.Min(s)), number(slices.Max(s)))
}

// number keeps three digits, or all that stand before the point.
func number(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func (t table) print(cells ...string) { _, _ = fmt.Fprintln(t.out, strings.Join(cells, "\t")) }

func (t table) flush() {
	t.print()
	_ = t.out.Flush()
}

func machine() string {
	return fmt.Sprintf("%d CPUs, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}
