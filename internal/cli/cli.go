package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// Process is what a command sees of the process around it.
type Process struct {
	Args           []string // Without the program's name.
	Environ        []string
	Stdin          io.Reader // Nil is empty.
	Stdout, Stderr io.Writer
}

func newRootCommand(p Process) *cobra.Command {
	root := &cobra.Command{
		Use:   "broker",
		Short: "Highwater, a Kafka-compatible broker",
		Example: `  broker serve
  broker topic create orders
  echo hello | broker produce orders
  broker consume orders --to-end
  broker status`,
		SilenceErrors: true,
		SilenceUsage:  true,
		// Cobra's own suggestions take several lines.
		DisableSuggestions:         true,
		SuggestionsMinimumDistance: 2,
	}
	root.AddCommand(
		newServeCommand(p),
		newDevCommand(p),
		newHealthCommand(p),
		newDumpCommand(),
		newStatusCommand(),
		newExplainCommand(),
		newClientsCommand(),
		newTopicCommand(),
		newGroupCommand(),
		newUserCommand(),
		newACLCommand(),
		newProduceCommand(),
		newConsumeCommand(),
		newRebalanceCommand(),
		newDrainCommand(),
		newUpgradeCommand(),
		newConfigCommand(p),
		newVersionCommand(),
		newKafkaToolCommand(p),
	)
	return root
}

// Run runs the command that p.Args names, and returns the exit status. The end
// of ctx asks the command to stop, which is a failure only if work is left undone.
func Run(ctx context.Context, p Process) int {
	root := newRootCommand(p)
	root.SetFlagErrorFunc(usageError)
	root.SetArgs(append([]string{}, p.Args...)) // Given nil, cobra would read os.Args.
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	if p.Stdin == nil {
		p.Stdin = strings.NewReader("")
	}
	root.SetIn(p.Stdin)
	root.InitDefaultCompletionCmd(p.Args...)
	var started bool
	watchUsage(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if cmd == root && len(p.Args) > 0 {
		if near := root.SuggestionsFor(p.Args[0]); len(near) > 0 {
			err = fmt.Errorf("%w (did you mean %s?)", err, strings.Join(near, " or "))
		}
	}
	if !started {
		err = usageError(cmd, err)
	}
	if err != errProblem { //nolint:errorlint // Wrapped, it has something to say.
		_, _ = fmt.Fprintln(p.Stderr, "broker:", oneLine(err))
	}
	switch {
	case cmd.Name() == "health": // Docker reserves every other status.
		return exitFailed
	case errors.As(err, new(misuse)):
		return exitUsage
	case errors.Is(err, errProblem):
		return exitProblem
	}
	return exitFailed
}
