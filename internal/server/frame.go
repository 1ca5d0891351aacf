package server

import (
	"errors"
	"fmt"
	"os"

	"highwater/internal/bufpool"
)

func (c *conn) lender(class Class) *share {
	switch {
	case class == Bulk:
		return c.server.budget.bulk
	case class == Internal || c.isNode():
		return c.server.budget.nodes
	default:
		return c.server.budget.control
	}
}

// readFrame takes memory as a frame's bytes arrive, and not on the word of its
// size: a window is widened only once it is full. A connection that has delivered
// such a frame before is believed, so that a steady producer's are never copied.
func (c *conn) readFrame(class Class, size int) error {
	for size > len(c.in.buf) {
		window := max(size, windowBytes)
		if size > min(2*c.delivered, bufpool.MaxPooled) {
			if err := c.need(len(c.in.buf)); err != nil {
				return err
			}
			window = min(window, widening*len(c.in.buf), len(c.in.buf)+maxWideningBytes)
		}
		if err := c.borrow(&c.in.loan, c.lender(class), windowCost(window, size), size); err != nil {
			return err
		}
		if c.in.loan.isOutside() {
			// With frames behind it the window might never empty, and others wait for that.
			window = min(window, size)
		}
		if err := c.in.widen(window, size); err != nil {
			return fmt.Errorf("no memory for a frame of %d bytes: %w", size, err)
		}
	}
	c.delivered = max(c.delivered, size) // Or else the connection ends.
	return c.need(size)
}

// borrow waits until the loan has been raised to bytes.
func (c *conn) borrow(l *loan, from *share, bytes, claim int) error {
	if l.ask(from, bytes, claim) {
		return nil
	}
	c.server.noteWait(from.limit, c.call.Listener)
	var granted bool
	c.watching(func() {
		// If the peer is gone, a whole request may still be in the socket.
		granted = l.await(c.ctx) || l.await(c.alive)
	})
	if !granted {
		return errEnded
	}
	return nil
}

// reserve borrows what serving the parsed call will take, unless that is little.
// The loan is nil then.
func (c *conn) reserve(route *Route) (*loan, error) {
	class := c.classOf(route)
	weight, err := c.server.weigh(route, class, &c.call)
	if err != nil {
		return nil, err
	}
	if route.Class != Bulk {
		weight += 2 * len(c.call.Body) // A copy, and the strings in it.
	}
	if route.ReplyWeight != nil {
		weight += route.ReplyWeight(&c.call)
	}
	// Clients wait for followers, so followers must not wait for clients.
	if weight <= lightBytes || class == Internal || c.isNode() {
		return nil, nil
	}
	l := &loan{holder: &c.holder}
	if err := c.borrow(l, c.server.budget.decoded, weight, weight); err != nil {
		l.repay()
		return nil, err
	}
	return l, nil
}

// weigh returns what the call would decode to, if that is within the limit.
func (s *Server) weigh(route *Route, class Class, call *Call) (int, error) {
	if route.Weigh == nil {
		return 0, nil
	}
	weight, most := route.Weigh(call.Body), s.settings.MaxDecodedBytes
	if class == Internal {
		most = max(most, maxNodeDecodedBytes)
	}
	if weight > most {
		return 0, limitDecoded.refuse("it names so much that it would take %d bytes, above the limit of %d", weight, most)
	}
	return weight, nil
}

// CheckEnclosed holds a client's request that came inside this one to the limit
// on decoded size.
func (c *Call) CheckEnclosed(route *Route, enclosed *Call) error {
	if c.tally == nil {
		return nil
	}
	_, err := c.tally.server.weigh(route, Control, enclosed)
	if err != nil {
		c.tally.server.warn("refusing a forwarded request", c.Listener, enclosed.Remote, err)
	}
	return err
}

// need returns once bytes are unread. Replies wait to share a write only while
// there is a whole request to serve.
func (c *conn) need(bytes int) error {
	for len(c.in.unread()) < bytes {
		c.replies.flush()
		patience := c.server.settings.IdleTimeout
		midFrame := len(c.in.unread()) > 0
		if midFrame {
			patience = min(patience, c.server.settings.StallTimeout)
		}
		switch err := c.in.fill(bytes, patience); {
		case err == nil:
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return errEnded
		case midFrame:
			return limitStall.refuse("nothing arrived for %s in the middle of a frame", patience)
		case !c.isNode() && !c.replies.activeWithin(patience) && !c.call.Mute.heldWithin(patience):
			return errEnded
		}
	}
	return nil
}
