// Package proc runs real broker processes, for tests and for the benchmark.
//
// Each node has its own directory and its own loopback ports, which it keeps
// across restarts. On Linux no child outlives its parent, however that ends.
package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// binaryVariable names a broker binary to use instead of building one.
const binaryVariable = "HIGHWATER_BROKER"

// Build returns the path of a broker binary, and a function that removes it
// again if it was built here.
func Build() (binary string, remove func(), err error) {
	if given := os.Getenv(binaryVariable); given != "" {
		binary, err = filepath.Abs(given)
		return binary, func() {}, err
	}
	dir, err := os.MkdirTemp("", "highwater-bin-")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	if binary, err = BuildIn(dir); err != nil {
		remove()
		return "", nil, err
	}
	return binary, remove, nil
}

// BuildIn builds a broker in dir, with build tags if any are given.
func BuildIn(dir string, tags ...string) (binary string, err error) {
	// The broker is built in its own module, whichever one the caller is in.
	root, err := Root()
	if err != nil {
		return "", err
	}
	binary = filepath.Join(dir, "broker")
	// With the flags of make build, it shares that one's compiled packages, and links in two thirds of the time.
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w", "-tags", strings.Join(tags, ","), "-o", binary, "./cmd/broker")
	build.Dir = root
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the broker: %w\n%s", err, output)
	}
	return binary, nil
}

// Root returns the top directory of the repository that holds the working
// directory.
func Root() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "proc")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is not inside the repository", start)
}
