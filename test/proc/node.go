package proc

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// Patience bounds a wait for something that should take seconds at most.
	Patience     = time.Minute
	pollInterval = 10 * time.Millisecond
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

// run runs cmd to its end.
func run(cmd *exec.Cmd) error {
	p, err := Spawn(cmd)
	if err != nil {
		return err
	}
	if err := p.Wait(Patience); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, p.Output())
	}
	return nil
}

func isBrokerSetting(variable string) bool {
	return strings.HasPrefix(variable, "KAFKA_") || strings.HasPrefix(variable, "CLUSTER_ID=")
}

// LogDir returns the node's first log directory, which holds its metadata too.
func (n *Node) LogDir() string { return filepath.Join(n.Dir, "data") }

// LogDirs returns all of the node's log directories.
func (n *Node) LogDirs() []string { return strings.Split(n.Settings["log.dirs"], ",") }

// AwaitReady waits until /readyz answers 200.
func (n *Node) AwaitReady() error { return n.AwaitOK("/readyz") }

// AwaitOK waits until an HTTP path answers 200. It fails at once if the node exits.
func (n *Node) AwaitOK(path string) error {
	err := Await(func() error {
		if n.HasExited() {
			return nil
		}
		status, body, err := n.Get(path)
		if err == nil && status != http.StatusOK {
			err = fmt.Errorf("node %d answers %s with %d: %s", n.ID, path, status, body)
		}
		return err
	})
	if n.HasExited() {
		return fmt.Errorf("node %d has ended: %v", n.ID, n.cmd.ProcessState)
	}
	return err
}

// Get asks the node's HTTP address for a path.
func (n *Node) Get(path string) (status int, body string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.HTTPAddress+path, nil)
	if err != nil {
		return 0, "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// Await polls until check returns nil. After Patience it returns check's last
// complaint.
func Await(check func() error) error {
	deadline := time.Now().Add(Patience)
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		err := check()
		if err == nil {
			return nil
		}
		if now := <-poll.C; now.After(deadline) {
			return fmt.Errorf("after %v: %w", Patience, err)
		}
	}
}
