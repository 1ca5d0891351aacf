package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/auth"
)

// errEnded is the ordinary end of a connection, which is not worth a warning.
var errEnded = errors.New("the connection ended")

// conn is the reading side of a connection. One goroutine owns it.
type conn struct {
	server *Server
	socket net.Conn

	// ctx ends when the peer is gone. That hurries what waits, but requests that
	// arrived whole are still served: with acks=0, to send and close is normal.
	ctx    context.Context
	cancel context.CancelFunc

	// alive ends, and ctx with it, when the server closes or evicts the connection.
	alive context.Context
	holder
	seat      seat
	trial     *time.Timer // set while the connection is a guest
	delivered int         // the size of its largest frame

	call    Call
	tab     *allowance.Tab
	replies replyQueue
	in      input
	login   *login // nil without SASL
}

func newConn(s *Server, socket net.Conn, listener *Listener) *conn {
	socket = secured(socket, listener)
	c := &conn{server: s, socket: socket, call: Call{Listener: listener, Remote: socket.RemoteAddr(), Mute: new(Mute), tally: new(tally)}}
	c.call.Identity = auth.Stranger(c.call.Remote)
	if listener.Own {
		c.call.Identity.Principal = auth.Self
	}
	c.alive, c.evict = context.WithCancelCause(s.ctx)
	c.ctx, c.cancel = context.WithCancel(allowance.WithTab(c.alive))
	c.tab = allowance.TabOf(c.ctx)
	c.in.socket = socket
	c.in.loan.holder = &c.holder
	c.in.loan.patience.Store(forPeer)
	c.in.reset()
	c.replies.init(c.ctx, Output{socket: socket, patience: s.settings.IdleTimeout, framed: &c.call.tally.bytesOut}, c.writeFailed)
	c.replies.limit, c.replies.out.unread = s.settings.MaxInFlight, newUnread(s.budget.replies, &c.holder)
	return c
}

func (c *conn) run() {
	defer c.leave()
	keep := context.AfterFunc(c.alive, c.closeSocket)
	defer keep()
	counts := c.server.stats.listener(c.call.Listener.Name)
	counts.opened.Add(1)
	defer counts.closed.Add(1)
	defer c.server.enrol(&c.call)()

	err := c.handshake()
	defer c.beginLogin()()
	for err == nil && c.alive.Err() == nil {
		err = c.serveNext()
	}
	if err != nil && !errors.Is(err, errEnded) {
		c.warn(err)
	}
	c.cancel()
	c.in.reset()
	linger := time.AfterFunc(lingerTimeout, c.closeSocket)
	c.replies.drain()
	linger.Stop()
	c.closeSocket()
}

func (c *conn) serveNext() error {
	if err := c.login.advance(); err != nil {
		return err
	}
	route, size, err := c.readPrefix()
	if err != nil {
		return err
	}
	if !c.replies.accepts(route.Class) {
		c.watching(func() { c.replies.awaitTurn(route.Class) })
	}
	if err := c.awaitUnmuted(); err != nil {
		return err
	}
	if err := c.readFrame(c.classOf(route), size); err != nil {
		return err
	}
	held, err := c.prepare(route, size)
	if err != nil {
		held.repay()
		return err
	}
	began := c.server.stats.now()
	c.in.loan.patience.Store(forUs)
	c.tab.Identify(c.call.Identity.Host, string(c.call.Identity.Principal), c.call.ClientID)
	reply, err := route.Serve(c.ctx, &c.call)
	c.in.loan.patience.Store(forPeer)
	c.endTrial()
	timing := c.server.stats.count(&c.call, began)
	c.call.Body = nil
	c.call.tally.count(&c.call, size)
	c.in.discard(size)
	if reply == nil || err != nil {
		held.repay()
	}
	if err != nil {
		return fmt.Errorf("%s v%d: %w", APIName(c.call.Key), c.call.Version, err)
	}
	if reply != nil {
		c.replies.add(c.owe(reply, route, held, timing))
	} else {
		timing.end()
	}
	return nil
}

// prepare parses the frame, and returns once it may be served. Even with an error
// it may return a loan.
func (c *conn) prepare(route *Route, size int) (held *loan, err error) {
	parse := func() error { return c.call.Parse(c.in.unread()[sizeBytes:size], route.Flexible) }
	if err := parse(); err != nil {
		return nil, err
	}
	if held, err = c.reserve(route); err != nil {
		return nil, fmt.Errorf("%s v%d: %w", APIName(c.call.Key), c.call.Version, err)
	}
	if c.trial != nil && (parse() != nil || !c.befitsGuest(route)) {
		return held, c.seat.beyond
	}
	if err := c.awaitAdmission(route, size); err != nil {
		return held, err
	}
	if c.alive.Err() != nil { // Its client may be retrying on another connection already.
		return held, errEnded
	}
	if err := parse(); err != nil { // A wait may have moved the frame.
		return held, err
	}
	return held, c.login.confirm(route)
}

// owe describes the reply to the current call. A request lives on in its reply,
// so its loan does too.
func (c *conn) owe(reply Reply, route *Route, held *loan, timing timing) owed {
	if held != nil {
		held.patience.Store(forOutcome)
	}
	unreadIn := c.server.budget.replies
	if c.isNode() {
		unreadIn = c.server.budget.nodeReplies
	}
	return owed{
		loan:          held,
		unreadIn:      unreadIn,
		reply:         reply,
		class:         route.Class,
		timing:        timing,
		correlationID: c.call.CorrelationID,
		// A client must be able to read this reply before it knows our versions.
		tagged: route.Flexible && c.call.Key != kmsg.ApiVersions.Int16(),
	}
}

// watching runs wait, during which a hang-up still ends ctx.
func (c *conn) watching(wait func()) {
	c.replies.flush()
	c.in.loan.patience.Store(forOutcome)
	defer c.in.loan.patience.Store(forPeer)
	stop := c.in.watch(c.cancel)
	defer stop()
	wait()
}

// writeFailed may be called from the goroutine that writes pending replies.
func (c *conn) writeFailed(err error) {
	if peerIsGone(err) {
		c.cancel()
	} else {
		c.turnOut(err)
	}
}

// turnOut closes the connection, from any goroutine. No further request is served.
func (c *conn) turnOut(reason error) {
	c.warn(reason)
	c.evict(nil)
}

// warn is silent about what follows from an eviction.
func (c *conn) warn(reason error) {
	if c.alive.Err() == nil {
		c.server.warn("closing a connection", c.call.Listener, c.call.Remote, reason)
	}
}

func (c *conn) closeSocket() { _ = c.socket.Close() }
