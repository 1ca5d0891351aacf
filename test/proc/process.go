package proc

import (
	"bytes"
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// StopLimit is how long a broker may take to exit after SIGTERM.
const StopLimit = 25 * time.Second

// starting is held while a child is between fork and exec.
var starting sync.Mutex

// Process is one run of a program.
type Process struct {
	// Started is the moment just before the exec.
	Started time.Time

	cmd    *exec.Cmd
	output lockedBuffer
	exited chan struct{}
	err    error // set before exited is closed
}

// Spawn starts cmd. Unless cmd sends them elsewhere, its standard output and
// error are kept for Output.
func Spawn(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.output
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	dieWithParent(cmd.SysProcAttr)

	started := make(chan error)
	go func() {
		// To the kernel the parent is the thread that forked, so it must live on.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		starting.Lock()
		p.Started = time.Now()
		err := cmd.Start()
		starting.Unlock()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Output returns what the process has printed so far.
func (p *Process) Output() string { return p.output.String() }

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// HasExited reports whether the process has ended.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns nil if the process exits with status 0, and an *exec.ExitError
// if it ends otherwise. One that outlasts the limit is killed.
func (p *Process) Wait(limit time.Duration) error {
	select {
	case <-p.exited:
		return p.err
	case <-time.After(limit):
		p.Kill()
		return fmt.Errorf("%s was still running after %v", p.cmd.Path, limit)
	}
}

// Terminate sends SIGTERM, and fails unless the process then exits with status
// 0 within StopLimit.
func (p *Process) Terminate() error { return p.TerminateWithin(StopLimit) }

// TerminateWithin is Terminate with another limit.
func (p *Process) TerminateWithin(limit time.Duration) error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.Wait(limit)
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() { killAll(p) }

// Pause returns once a running process has been stopped by SIGSTOP.
func (p *Process) Pause() error {
	if err := p.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	return err
}

// Resume undoes Pause.
func (p *Process) Resume() error { return p.cmd.Process.Signal(syscall.SIGCONT) }

// killAll signals every process before it waits for any.
func killAll(processes ...*Process) {
	for _, p := range processes {
		_ = p.cmd.Process.Kill() // fails only if it has ended already
	}
	for _, p := range processes {
		<-p.exited
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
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
