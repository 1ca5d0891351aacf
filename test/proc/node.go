package proc

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Node is a broker or controller that can be started again and again.
type Node struct {
	*Process // the latest run; nil before the first

	ID int32
	// Dir is the working directory, which holds LogDir.
	Dir string
	// The addresses of the three listeners. A node that lacks a role leaves that
	// role's address unused.
	ClientAddress, ControllerAddress, HTTPAddress string

	// These apply from the next Start.
	Binary   string
	Settings map[string]string
	User     *syscall.Credential // nil for our own

	command func(*Node) (*exec.Cmd, error) // what Start runs
	runs    []*Process
}

// Start begins a new run, and does not wait for it to serve.
func (n *Node) Start() error {
	if n.Process != nil && !n.HasExited() {
		return fmt.Errorf("node %d is running already", n.ID)
	}
	cmd, err := n.command(n)
	if err != nil {
		return fmt.Errorf("starting node %d: %w", n.ID, err)
	}
	cmd.Dir = n.Dir
	cmd.Env = slices.DeleteFunc(os.Environ(), isBrokerSetting)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: n.User}
	started, err := Spawn(cmd)
	if err != nil {
		return fmt.Errorf("starting node %d: %w", n.ID, err)
	}
	n.Process, n.runs = started, append(n.runs, started)
	return nil
}

func serve(n *Node) (*exec.Cmd, error) {
	cmd := exec.Command(n.Binary, "serve")
	for _, key := range slices.Sorted(maps.Keys(n.Settings)) {
		cmd.Args = append(cmd.Args, "--override", key+"="+n.Settings[key])
	}
	return cmd, nil
}

// Command runs one of the broker's own commands against this node. An error
// carries what it printed.
func (n *Node) Command(args ...string) error {
	return run(exec.Command(n.Binary, append(args, "--bootstrap-server", n.ClientAddress)...))
}

func isBrokerSetting(variable string) bool {
	return strings.HasPrefix(variable, "KAFKA_") || strings.HasPrefix(variable, "CLUSTER_ID=")
}

// LogDir returns the node's first log directory, which holds its metadata too.
func (n *Node) LogDir() string { return filepath.Join(n.Dir, "data") }

// LogDirs returns all of the node's log directories.
func (n *Node) LogDirs() []string { return strings.Split(n.Settings["log.dirs"], ",") }
