package cli

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func addYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("yes", "y", false, "do not ask first")
}

// confirm returns nil if --yes was given, or a person at a terminal says yes.
// Text in a pipe is no answer: it was written before the question.
func confirm(cmd *cobra.Command, question string) error {
	if yes, _ := cmd.Flags().GetBool("yes"); yes {
		return nil
	}
	if !isTerminal(cmd.InOrStdin()) {
		return errors.New("nothing was changed: there is no terminal to ask on; add --yes to go ahead")
	}
	cmd.PrintErrf("%s [y/N] ", safe(question))
	answers := make(chan string, 1)
	// A read from a terminal cannot be interrupted; after Ctrl-C it ends with the process.
	go func() {
		line, err := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		if err != nil {
			close(answers)
			return
		}
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	var answer string
	var answered bool
	select {
	case answer, answered = <-answers:
	case <-cmd.Context().Done():
	}
	if !answered {
		_, _ = fmt.Fprintln(cmd.ErrOrStderr())
	}
	if answer != "y" && answer != "yes" {
		return errors.New("nothing was changed; answer y, or add --yes, to go ahead")
	}
	return nil
}
