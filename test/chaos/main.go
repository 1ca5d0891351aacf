// Command chaos runs the workload against real broker processes, which it kills,
// pauses and cuts off from each other, and then checks the history.
//
//	go run ./test/chaos [-for 90s] [-seed N]
//
// None of these faults destroys stored data, so nothing that was acknowledged
// with acks=all, or read, may be lost. Everything stays on loopback and in the
// temporary directory, where a failure leaves its logs and data. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"highwater/test/proc"
)

// plan is what the command line asks for.
type plan struct {
	seed     uint64
	duration time.Duration
	pace     time.Duration
	nodes    int
	keep     bool
}

const (
	controllers = 3
	maxNodes    = 9
)

func main() {
	var p plan
	flag.DurationVar(&p.duration, "for", 90*time.Second, "how long to inject faults")
	flag.Uint64Var(&p.seed, "seed", 0, "chooses the faults and the workload; 0 takes a new one")
	flag.DurationVar(&p.pace, "pace", 100*time.Millisecond, "a client's mean rest between bursts")
	flag.IntVar(&p.nodes, "nodes", 4, "how many brokers; the first three are controllers too")
	flag.BoolVar(&p.keep, "keep", false, "keep the logs and data even if all goes well")
	flag.Parse()
	if flag.NArg() > 0 || p.duration <= 0 || p.pace < time.Millisecond || p.nodes < controllers || p.nodes > maxNodes {
		fmt.Fprintf(os.Stderr, "chaos takes no arguments, a positive -for, a -pace of 1ms or more, and %d to %d -nodes\n", controllers, maxNodes)
		os.Exit(2)
	}
	if p.seed == 0 {
		p.seed = 1 + rand.Uint64N(1_000_000)
	}
	if err := execute(p); err != nil {
		fmt.Fprintf(os.Stderr, "FAIL, with -seed %d: %v\n", p.seed, err)
		os.Exit(1)
	}
	fmt.Println("PASS")
}

func execute(p plan) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	binary, remove, err := proc.Build()
	if err != nil {
		return err
	}
	defer remove()
	dir, err := os.MkdirTemp("", "highwater-chaos-")
	if err != nil {
		return err
	}
	fmt.Printf("seed %d: %v of faults on %d nodes, in %s\n", p.seed, p.duration, p.nodes, dir)
	err = runTrial(ctx, p, binary, dir)
	switch {
	case ctx.Err() != nil:
		return errors.Join(errors.New("interrupted"), os.RemoveAll(dir))
	case err != nil:
		return fmt.Errorf("%w\nthe faults, and the nodes' logs and data, are in %s", err, dir)
	case p.keep:
		return nil
	}
	return os.RemoveAll(dir)
}
