package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"text/tabwriter"
)

// table is the report. Nothing is printed before flush.
type table struct{ out *tabwriter.Writer }

func newTable(out io.Writer) table {
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	t.printf("ROW\tFIGURE\tBROKER\tBARE LOOP\tKAFKA\tRATIO\tTARGET\tRESULT\n")
	return t
}

func (t table) add(r row, measured result) {
	judged, ratio, targetUnit := measured.broker, "-", r.unit
	if reference := cmp.Or(measured.bare, measured.kafka); reference != 0 {
		judged = measured.broker / reference
		ratio, targetUnit = fmt.Sprintf("%.3g ×", judged), "×"
	}
	shown := func(figure float64) string {
		if figure == 0 {
			return "-"
		}
		return fmt.Sprintf("%.2f %s", figure, r.unit)
	}
	verdict := "NOT MET"
	if r.target.admits(judged) {
		verdict = "met"
	}
	t.printf("%s\t%s\t%.2f %s\t%s\t%s\t%s\t%s %s\t%s\n", r.name, r.figure, measured.broker, r.unit,
		shown(measured.bare), shown(measured.kafka), ratio, r.target, targetUnit, verdict)
}

func (t table) printf(format string, args ...any) { _, _ = fmt.Fprintf(t.out, format, args...) }

func (t table) flush() {
	t.printf("\nUnless a row says otherwise, medians of %d rounds. %d CPUs, %s/%s, %s.\n", rounds, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	_ = t.out.Flush()
}
