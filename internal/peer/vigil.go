package peer

import (
	"context"
	"errors"
	"syscall"
	"time"

	"highwater/internal/wait"
)

const (
	// Grace is how long a node has to answer again once its connection has closed.
	Grace = 500 * time.Millisecond
	// graceSteps is how many timers in a row measure Grace. A pause of our own
	// process uses up only one, so it is not held against the other node.
	graceSteps = 10

	// vigilTimeout bounds a question to a node that is under no suspicion.
	vigilTimeout    = 2 * time.Second
	maxVigilBackoff = 500 * time.Millisecond
)

// The reasons for which a vigil takes a node to be gone.
var (
	ErrPortClosed = errors.New("its port is closed")
	ErrNoAnswer   = errors.New("its connection closed, and it answers no new one")
	ErrReplaced   = errors.New("another process answers at its address")
)

// Vigil learns of a node's death without waiting for a timeout. It keeps an
// idle connection to the node, which a dying process closes, and then dials at
// once. Silence alone proves nothing to it.
type Vigil struct {
	// Ask has the node answer once, on client's connection. It returns
	// ErrReplaced if the answer is another's.
	Ask func(ctx context.Context, client *Client) error
	// Report is told nil at each answer, and why the node is gone at each
	// failure to get one from then on.
	Report func(gone error)
}

// Keep watches the node until ctx ends, and then closes client.
func (v Vigil) Keep(ctx context.Context, client *Client) {
	defer client.Close()
	backoff := Backoff{Max: maxVigilBackoff}
	var gone error
	for closed := false; ; {
		var err error
		if closed && gone == nil {
			err = v.askWithinGrace(ctx, client)
		} else {
			brief, cancel := context.WithTimeout(ctx, vigilTimeout)
			err = v.ask(brief, client)
			cancel()
		}
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			if !closed || gone != nil {
				backoff.Reset()
			}
			gone, closed = nil, true
			v.Report(nil)
			began := time.Now()
			client.awaitClose(ctx)
			if time.Since(began) >= backoff.Max { // Else something may be closing every connection.
				backoff.Reset()
				continue
			}
		case provesGone(err):
			gone = err
		default:
			closed = closed || !Undialled(err) && !errors.Is(err, context.DeadlineExceeded)
		}
		if gone != nil {
			v.Report(gone)
		}
		_ = backoff.Wait(ctx)
	}
}

func provesGone(err error) bool {
	return errors.Is(err, ErrPortClosed) || errors.Is(err, ErrNoAnswer) || errors.Is(err, ErrReplaced)
}

func (v Vigil) ask(ctx context.Context, client *Client) error {
	err := v.Ask(ctx, client)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return ErrPortClosed
	}
	return err
}

// askWithinGrace tries until the node answers or proves to be gone. A dying
// process may accept one last dial, so a single failure decides nothing.
func (v Vigil) askWithinGrace(ctx context.Context, client *Client) error {
	ctx, cancel := context.WithCancel(ctx)
	counted := make(chan struct{})
	defer func() { cancel(); <-counted }()
	go func() {
		defer close(counted)
		defer cancel()
		for range graceSteps {
			if !wait.Sleep(ctx, Grace/graceSteps) {
				return
			}
		}
	}()
	backoff := Backoff{Max: Grace / graceSteps}
	for {
		if err := v.ask(ctx, client); err == nil || provesGone(err) {
			return err
		}
		if backoff.Wait(ctx) != nil {
			return ErrNoAnswer
		}
	}
}

// awaitClose returns when the connection ends or ctx does, and drops it.
func (c *Client) awaitClose(ctx context.Context) {
	c.turn.Lock()
	defer c.turn.Unlock()
	defer c.disconnect()
	if conn := c.conn; conn != nil {
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		_, _ = conn.Read(make([]byte, 1)) // Nothing is owed, so even a byte is an end.
	}
}
