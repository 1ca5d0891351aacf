package memnet

import (
	"context"
	"slices"
)

// Hold stops matching frames on their way, with all that follows them in the
// same direction of their connection. A held frame outlives its sender.
//
// A frame that is written in pieces is judged at its last piece, so the
// receiver may have seen its beginning.
type Hold struct {
	network *Network
	match   func(Frame) bool
	streams []*stream // one entry for each frame caught
	state   holdState
}

type holdState int8

const (
	holding holdState = iota
	released
	dropped
)

// Hold catches every frame that is sent from now on and matches. The oldest
// matching hold gets the frame. See Observe for how match is called.
func (n *Network) Hold(match func(Frame) bool) *Hold {
	h := &Hold{network: n, match: match}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.holds = append(n.holds, h)
	return h
}

// Observe shows every frame to see as it is sent, whether or not it will
// arrive. Callbacks run one at a time, on the sender's goroutine. They may cut,
// kill and hold, but must not block or write to a connection.
func (n *Network) Observe(see func(Frame)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.observers = append(n.observers, see)
}

// inspect runs the callbacks, and returns the hold that wants the frame, if
// any. It is called with mu held, and gives it up meanwhile.
func (n *Network) inspect(frame Frame) *Hold {
	observers, holds := n.observers, slices.Clone(n.holds)
	n.mu.Unlock()
	defer n.mu.Lock()
	n.inspecting.Lock()
	defer n.inspecting.Unlock()
	for _, see := range observers {
		see(frame)
	}
	for _, h := range holds {
		if h.match(frame) {
			return h
		}
	}
	return nil
}

// Count returns how many frames the hold has caught.
func (h *Hold) Count() int {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	return len(h.streams)
}

// Await returns once the hold has caught a frame, or with ctx's error.
func (h *Hold) Await(ctx context.Context) error {
	n := h.network
	defer context.AfterFunc(ctx, n.wakeAll)()
	n.mu.Lock()
	defer n.mu.Unlock()
	for len(h.streams) == 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		n.changed.Wait()
	}
	return nil
}

// Release ends the hold and lets its frames travel on.
func (h *Hold) Release() { h.end(released) }

// Drop ends the hold and loses its frames, by resetting their connections.
func (h *Hold) Drop() { h.end(dropped) }

func (h *Hold) end(state holdState) {
	n := h.network
	n.rewire(func() {
		if h.state != holding {
			return
		}
		h.state = state
		n.holds = slices.DeleteFunc(n.holds, func(other *Hold) bool { return other == h })
		if state == dropped {
			for _, s := range h.streams {
				s.abort()
				s.reverse.abort()
			}
		}
	})
}

func (h *Hold) isHolding() bool { return h != nil && h.state == holding }

// caught notes a frame on s. One that matched while the hold was ending passes.
func (h *Hold) caught(s *stream) {
	if h.isHolding() {
		h.streams = append(h.streams, s)
		h.network.changed.Broadcast()
	}
}
