// Broker is Highwater's one binary: a Kafka-compatible broker and controller.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"highwater/internal/cli"
	"highwater/internal/devcluster"
)

func main() {
	devcluster.ExitWithParent(os.Environ(), os.Stdin)
	// Signals stay caught to the end: a second one must not cut a sync short.
	ctx, release := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	status := cli.Run(ctx, cli.Process{Args: os.Args[1:], Environ: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
	release()
	os.Exit(status)
}
