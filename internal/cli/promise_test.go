package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"highwater/test/promise"
)

func TestPromisedCommandsAndFlags(t *testing.T) {
	var lines []string
	var list func(*cobra.Command)
	list = func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		lines = append(lines, path)
		for _, alias := range cmd.Aliases {
			lines = append(lines, cmd.Parent().CommandPath()+" "+alias)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, path+" --"+f.Name+" "+f.Value.Type())
			if f.Shorthand != "" {
				lines = append(lines, path+" -"+f.Shorthand+" is --"+f.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			list(sub)
		}
	}
	root := newRootCommand(Process{})
	root.InitDefaultCompletionCmd()
	list(root)
	promise.Keep(t, "commands", lines)
}
