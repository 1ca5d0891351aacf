// Command bench measures the broker against its targets.
//
//	go run ./bench [flags] [row...]
//
// CPU figures stand beside those of a bare loop that does only the unavoidable
// work, in the same run, so their ratio says more about the broker than about
// the machine. Failovers stand beside Apache Kafka's, which needs Java and Maven.
// Files go to the temporary directory, at most 12 GiB at a time, and are
// removed. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"highwater/test/proc"
)

func main() {
	var err error
	if path := os.Getenv(bareVariable); path != "" {
		err = runBareLoop(path)
	} else {
		flag.IntVar(&rounds, "rounds", rounds, "measure each figure this many times")
		flag.IntVar(&slowRounds, "slow-rounds", slowRounds, "give Kafka at most this many rounds in the rows partitions and bigkill")
		flag.StringVar(&profileDir, "profile", "", "save CPU profiles of our nodes in this `directory`, in the rows beside Kafka")
		flag.StringVar(&standIn, "against", "", "run this other `binary` of ours in Kafka's place, to see what a change gains")
		flag.DurationVar(&warmUpLimit, "warmup", warmUpLimit, "cut each warm-up of Kafka short after this `time`, which is unfair to it")
		flag.StringVar(&resultsFile, "json", "", "merge each row into this `file` as it ends")
		chartFile := flag.String("chart", "", "measure nothing, but draw the results in the -json file to this SVG `file`")
		flag.Usage = usage
		flag.Parse()
		err = run(flag.Args(), *chartFile)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: go run ./bench [flags] [row...]")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "\nRows, all by default:")
	for _, r := range rows {
		fmt.Fprintf(os.Stderr, "  %-12s %s\n", r.name, r.about)
	}
}

func run(names []string, chartFile string) error {
	if chartFile != "" {
		if resultsFile == "" || len(names) > 0 {
			return errors.New("-chart needs -json, and takes no rows")
		}
		return drawChart(resultsFile, chartFile)
	}
	if resultsFile != "" && standIn != "" {
		return errors.New("-json would save the figures of -against as Kafka's")
	}
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if rounds < 1 || slowRounds < 1 {
		return errors.New("-rounds and -slow-rounds must be at least 1")
	}
	if profileDir != "" {
		if err := os.MkdirAll(profileDir, 0o755); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	binary, remove, err := proc.Build()
	if err != nil {
		return err
	}
	defer remove()
	defer removePostponed()
	return lab{binary: binary}.measureAll(ctx, chosen, os.Stdout)
}
