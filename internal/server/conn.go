package server

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/auth"
)

const (
	sizeBytes      = 4
	prefixBytes    = sizeBytes + 4 // the size, key and version: enough to route a frame
	minHeaderBytes = 10            // key, version, correlation id, a null client id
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

// readPrefix routes the next frame and checks its size, which includes the size
// field, before any memory is set aside for it.
func (c *conn) readPrefix() (*Route, int, error) {
	if err := c.need(sizeBytes); err != nil {
		return nil, 0, err
	}
	size := int(int32(binary.BigEndian.Uint32(c.in.unread())))
	if size < minHeaderBytes {
		return nil, 0, fmt.Errorf("a frame of %d bytes is not a Kafka request", size)
	}
	if err := c.need(prefixBytes); err != nil {
		return nil, 0, err
	}
	header := c.in.unread()[sizeBytes:]
	key, version := int16(binary.BigEndian.Uint16(header)), int16(binary.BigEndian.Uint16(header[2:]))
	route, err := c.server.router.Route(c.call.Listener, key, version)
	if err != nil {
		return nil, 0, fmt.Errorf("a frame of %d bytes%s: %w", size, guessProtocol(c.in.unread()), err)
	}
	if err := c.checkSize(c.classOf(route), size); err != nil {
		return nil, 0, fmt.Errorf("a %s frame of %d bytes%s: %w", APIName(key), size, guessProtocol(c.in.unread()), err)
	}
	route, err = c.login.screen(route, kmsg.Key(key), size)
	return route, sizeBytes + size, err
}

// guessProtocol names the two that are most often sent here by mistake.
func guessProtocol(prefix []byte) string {
	switch {
	case prefix[0] == 0x16 && prefix[1] == 0x03:
		return " (it looks like a TLS handshake)"
	case string(prefix[:4]) == "GET " || string(prefix[:4]) == "POST":
		return " (it looks like HTTP)"
	}
	return ""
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

func (c *conn) awaitAdmission(route *Route, size int) error {
	select {
	case <-c.server.admitted:
		return nil
	default:
	}
	if route.Class == Internal || !c.call.Listener.Clients || c.login.serves(route) {
		return nil
	}
	if err := c.call.Parse(c.in.unread()[sizeBytes:size], route.Flexible); err != nil {
		return err
	}
	if route.FromNode != nil && route.FromNode(&c.call) {
		return nil
	}
	defer c.login.pause()()
	var err error
	c.watching(func() {
		select {
		case <-c.server.admitted:
		case <-c.ctx.Done():
			err = errEnded
		}
	})
	return err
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
