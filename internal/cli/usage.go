package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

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

// atLeastOne refuses a count that was given but is not positive.
func atLeastOne(cmd *cobra.Command, flag string, count int64) error {
	if cmd.Flags().Changed(flag) && count < 1 {
		return usagef(cmd, "--%s must be at least 1", flag)
	}
	return nil
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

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
