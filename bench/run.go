package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// resultsFile, if set, receives each row as it ends.
var resultsFile string

// measureAll reports each row as it ends. One that fails does not stop the others.
func (l lab) measureAll(ctx context.Context, chosen []row, out io.Writer) error {
	defer l.dropPair()
	if resultsFile != "" { // a file that will not do is better known now
		if err := updateResults(resultsFile, func(*results) {}); err != nil {
			return err
		}
	}
	var failed []string
	for _, r := range chosen {
		fmt.Fprintf(os.Stderr, "measuring %s\n", r.name)
		began := time.Now()
		if err := l.measureRow(ctx, r, out); err != nil {
			fmt.Fprintf(os.Stderr, "%s failed: %v\n", r.name, err)
			failed = append(failed, r.name)
			l.dropPair() // its state is unknown
		}
		fmt.Fprintf(os.Stderr, "%s took %.0f s\n", r.name, time.Since(began).Seconds())
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
	}
	_, _ = fmt.Fprintf(out, "Unless a row says otherwise: median (least–most) of %d rounds. %s.\n", rounds, machine())
	if len(failed) > 0 {
		return fmt.Errorf("these rows failed: %s", strings.Join(failed, " "))
	}
	return nil
}

func (l *lab) measureRow(ctx context.Context, r row, out io.Writer) error {
	if err := l.arrange(ctx, r.setting); err != nil {
		return err
	}
	lines, err := r.measure(ctx, *l)
	if err != nil {
		return err
	}
	table := newTable(out)
	for _, measured := range lines {
		table.add(r.name, measured)
	}
	table.flush()
	if resultsFile == "" {
		return nil
	}
	return updateResults(resultsFile, func(all *results) { all.put(r.name, lines) })
}
