// Package cli is the broker's command line. A command that fails says why in
// one line on standard error, and exits with status 1.
package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// Process is what a command sees of the process around it.
type Process struct {
	Args           []string // Without the program's name.
	Environ        []string
	Stdout, Stderr io.Writer
}

// Run runs the command that p.Args names, and returns the exit status. The end
// of ctx asks the command to stop, which is a failure only if work is left undone.
func Run(ctx context.Context, p Process) int {
	root := &cobra.Command{
		Use:           "broker",
		Short:         "Highwater, a Kafka-compatible broker",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newServeCommand(p), newRebalanceCommand(), newDrainCommand(), newVersionCommand())
	root.SetFlagErrorFunc(usageError)
	root.SetArgs(append([]string{}, p.Args...)) // Given nil, cobra would read os.Args.
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)

	if err := root.ExecuteContext(ctx); err != nil {
		_, _ = fmt.Fprintln(p.Stderr, "broker:", oneLine(err))
		return 1
	}
	return 0
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// oneLine flattens joined errors and cobra's suggestions.
func oneLine(err error) string {
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(err.Error(), "\n\t", " ")) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}
