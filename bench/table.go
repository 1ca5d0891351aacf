package main

import (
	"fmt"
	"io"
	"runtime"
	"text/tabwriter"
)

// table is the report. Nothing is printed before flush.
type table struct{ out *tabwriter.Writer }

func newTable(out io.Writer) table {
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	t.printf("ROW\tFIGURE\tBROKER\tBARE LOOP\tRATIO\tTARGET\tRESULT\n")
	return t
}

func (t table) add(r row, measured result) {
	judged, bare, ratio, targetUnit := measured.broker, "-", "-", r.unit
	if measured.bare != 0 {
		judged = measured.broker / measured.bare
		bare, ratio, targetUnit = fmt.Sprintf("%.2f %s", measured.bare, r.unit), fmt.Sprintf("%.2f ×", judged), "×"
	}
	verdict := "NOT MET"
	if r.target.admits(judged) {
		verdict = "met"
	}
	t.printf("%s\t%s\t%.2f %s\t%s\t%s\t%s %s\t%s\n", r.name, r.figure, measured.broker, r.unit, bare, ratio, r.target, targetUnit, verdict)
}

func (t table) printf(format string, args ...any) { _, _ = fmt.Fprintf(t.out, format, args...) }

func (t table) flush() {
	t.printf("\nUnless a row says otherwise, medians of %d rounds. %d CPUs, %s/%s, %s.\n", rounds, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	_ = t.out.Flush()
}
