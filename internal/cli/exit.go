package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// The exit statuses besides 0. Scripts rely on them.
const (
	exitFailed  = 1 // The command could not do its work.
	exitUsage   = 2 // The command line is wrong, and nothing was tried.
	exitProblem = 3 // The command worked, and found something wrong.
)

// errProblem ends a command with exitProblem. Alone it prints nothing, for the
// output has said it all; wrapped, it prints like any error.
var errProblem = errors.New("found a problem")

// misuse is a fault in the command line.
type misuse struct{ error }

func usageError(cmd *cobra.Command, err error) error {
	if errors.As(err, new(misuse)) {
		return err
	}
	return misuse{fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())}
}

func usagef(cmd *cobra.Command, format string, args ...any) error {
	return usageError(cmd, fmt.Errorf(format, args...))
}

// needs checks that a command got exactly the arguments that its usage names.
func needs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return usagef(cmd, "unexpected argument %q", args[len(names)])
		case len(args) < len(names):
			return usagef(cmd, "%s is missing", names[len(args)])
		}
		for i, arg := range args {
			if arg == "" {
				return usagef(cmd, "%s is empty", names[i])
			}
		}
		return nil
	}
}

// watchUsage sets *started once a command begins its work, so that whatever
// cobra refuses before then counts as misuse. It also makes a mistyped
// subcommand an error, where cobra would print help and succeed.
func watchUsage(cmd *cobra.Command, started *bool) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return work(cmd, args)
		}
	} else if cmd.Run == nil && cmd.HasParent() {
		cmd.Args = cobra.ArbitraryArgs
		cmd.FParseErrWhitelist.UnknownFlags = true // They were meant for the subcommand.
		cmd.RunE = missingSubcommand
	}
	for _, sub := range cmd.Commands() {
		watchUsage(sub, started)
	}
}

func missingSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if len(args) > 0 {
		return usagef(cmd, "unknown command %q; use one of %s", args[0], strings.Join(names, ", "))
	}
	return usagef(cmd, "name a command: one of %s", strings.Join(names, ", "))
}

// oneLine flattens joined errors.
func oneLine(err error) string {
	var lines []string
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return safe(strings.Join(lines, "; "))
}
