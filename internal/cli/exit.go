package cli

import (
	"errors"
	"strings"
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
