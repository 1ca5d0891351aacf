package devcluster

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"highwater/config"
)

// Node is one child process.
type Node struct {
	ID int
	Addresses
	LogFile string

	settings []string
	cfg      *config.Config
	cmd      *exec.Cmd
}

// configure refuses overrides that would move the node, or its data, elsewhere.
func (n *Node) configure(own []string, options Options) (err error) {
	reserved := []string{"broker.id", "log.dir", "metadata.log.dir", "advertised.listeners"}
	for _, setting := range own {
		reserved = append(reserved, keyOf(setting))
	}
	for _, override := range options.Overrides {
		if slices.Contains(reserved, keyOf(override)) {
			return fmt.Errorf("dev chooses %s itself; use `broker serve` to set it", keyOf(override))
		}
	}
	copies := min(options.Nodes, 3)
	defaults := []string{
		fmt.Sprint("default.replication.factor=", copies), fmt.Sprint("min.insync.replicas=", max(copies-1, 1)),
		"group.initial.rebalance.delay.ms=0",
	}
	n.settings = slices.Concat(own, defaults, options.Overrides)
	n.cfg, err = config.Load(config.Sources{Overrides: n.settings})
	return err
}

func keyOf(setting string) string {
	key, _, _ := strings.Cut(setting, "=")
	return strings.TrimSpace(key)
}

func (n *Node) start(options Options, waiters *sync.WaitGroup, exits chan<- *Node) error {
	log, err := os.Create(n.LogFile)
	if err != nil {
		return err
	}
	defer log.Close()
	n.cmd = exec.Command(options.Program, "serve")
	for _, setting := range n.settings {
		n.cmd.Args = append(n.cmd.Args, "--override", setting)
	}
	n.cmd.Stdout, n.cmd.Stderr = log, log
	n.cmd.Env = append(slices.DeleteFunc(slices.Clone(options.Environ), isSetting), lifelineVariable+"=1")
	// In a group of its own, the node does not get the terminal's Ctrl-C, which is for us.
	n.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(n.cmd.SysProcAttr)
	if _, err := n.cmd.StdinPipe(); err != nil { // The lifeline, which Wait closes.
		return err
	}

	started := make(chan error)
	waiters.Go(func() {
		runtime.LockOSThread() // To Linux, the parent is the thread that started the child.
		defer runtime.UnlockOSThread()
		err := n.cmd.Start()
		if started <- err; err == nil {
			_ = n.cmd.Wait() // Fate tells.
			exits <- n
		}
	})
	return <-started
}

func isSetting(variable string) bool {
	key := keyOf(variable)
	return strings.HasPrefix(key, "KAFKA_") || strings.HasPrefix(key, "HIGHWATER_") || key == "CLUSTER_ID"
}

// PID returns the id of the node's process.
func (n *Node) PID() int { return n.cmd.Process.Pid }

// Fate says how a node that has ended did so.
func (n *Node) Fate() string {
	if n.cmd.ProcessState.ExitCode() > 0 {
		return strings.TrimPrefix(n.lastLine(), "broker: ")
	}
	return n.cmd.ProcessState.String()
}

func (n *Node) lastLine() string {
	log, err := os.ReadFile(n.LogFile)
	if err != nil {
		return err.Error()
	}
	text := strings.TrimSpace(string(log))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
