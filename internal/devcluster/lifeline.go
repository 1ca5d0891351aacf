package devcluster

import (
	"io"
	"os"
	"slices"
)

// lifelineVariable tells a node that its standard input is a pipe from `broker dev`.
const lifelineVariable = "HIGHWATER_DEV_LIFELINE"

// ExitWithParent ends this process when `broker dev` does, however that ends, if
// it started us. Only Linux can do that for us. The watch lasts as long as the process.
func ExitWithParent(environ []string, stdin io.Reader) {
	if slices.Contains(environ, lifelineVariable+"=1") {
		go func() {
			_, _ = io.Copy(io.Discard, stdin)
			os.Exit(1)
		}()
	}
}
