package proc

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const (
	// Patience bounds a wait for something that should take seconds at most.
	Patience     = time.Minute
	pollInterval = 10 * time.Millisecond
)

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

func patiently() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}

// AwaitOutput waits until the process has printed text.
func (p *Process) AwaitOutput(text string) error {
	return Await(func() error {
		if !strings.Contains(p.Output(), text) {
			return fmt.Errorf("%s has not printed %q, only:\n%s", p.cmd.Path, text, p.Output())
		}
		return nil
	})
}
