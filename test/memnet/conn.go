package memnet

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// conn is one end of a connection.
type conn struct {
	mu            *sync.Mutex // the network's
	host          *Host
	local, remote address
	in, out       *stream

	closed                      bool
	readDeadline, writeDeadline time.Time
}

func newConnection(from *Host, source address, to *Host, target address) (client, server *conn) {
	n := from.network
	requests, replies := newStream(n, link{from.name, to.name}), newStream(n, link{to.name, from.name})
	requests.reverse, replies.reverse = replies, requests
	talk := &conversation{client: from.name, server: to.name}
	requests.framer.parse, replies.framer.parse = talk.parseRequest, talk.parseReply

	client = &conn{mu: &n.mu, host: from, local: source, remote: target, in: replies, out: requests}
	server = &conn{mu: &n.mu, host: to, local: target, remote: source, in: requests, out: replies}
	from.sockets[client], to.sockets[server] = struct{}{}, struct{}{}
	return client, server
}

func (c *conn) LocalAddr() net.Addr  { return c.local }
func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) Read(dst []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		c.host.awaitRunning()
		switch {
		case c.closed:
			return 0, opError("read", c.remote, net.ErrClosed)
		case hasPassed(c.readDeadline):
			return 0, opError("read", c.remote, os.ErrDeadlineExceeded)
		case len(c.in.arrived) > 0, len(dst) == 0:
			return c.in.receive(dst), nil
		case c.in.reset:
			return 0, opError("read", c.remote, syscall.ECONNRESET)
		case c.in.ended:
			return 0, io.EOF
		}
		c.in.wait(c.readDeadline)
	}
}

func (c *conn) Write(data []byte) (written int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := c.out
	if err := c.awaitWritable(func() bool { return !out.writing }); err != nil {
		return 0, err
	}
	out.writing = true
	defer func() {
		out.writing = false
		out.changed.Broadcast()
	}()
	for written < len(data) {
		if err := c.awaitWritable(func() bool { return out.buffered < BufferBytes }); err != nil {
			return written, err
		}
		rest := data[written:]
		size, frame := out.framer.consume(rest[:min(len(rest), maxPacketBytes)])
		p := packet{data: bytes.Clone(rest[:size])}
		if frame != nil {
			p.hold = c.host.network.inspect(*frame)
		}
		// Inspection gave up the lock, and nothing may be sent after a close.
		if err := c.brokenForWriting(); err != nil {
			return written, err
		}
		out.send(p)
		p.hold.caught(out)
		written += size
	}
	return written, nil
}

func (c *conn) awaitWritable(ready func() bool) error {
	for {
		c.host.awaitRunning()
		if err := c.brokenForWriting(); err != nil {
			return err
		}
		if hasPassed(c.writeDeadline) {
			return opError("write", c.remote, os.ErrDeadlineExceeded)
		}
		if ready() {
			return nil
		}
		c.out.wait(c.writeDeadline)
	}
}

func (c *conn) brokenForWriting() error {
	switch {
	case c.closed:
		return opError("write", c.remote, net.ErrClosed)
	case c.out.reset:
		return opError("write", c.remote, syscall.ECONNRESET)
	case c.in.ended:
		return opError("write", c.remote, syscall.EPIPE)
	}
	return nil
}

func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return opError("close", c.remote, net.ErrClosed)
	}
	c.closed = true
	c.host.close(c)
	return nil
}

func (c *conn) closeLocked() {
	c.closed, c.in.readerClosed, c.out.writerClosed = true, true, true
	delete(c.host.sockets, c)
	c.in.discardArrived()
	c.out.advance()
	c.wake()
}

func (c *conn) SetDeadline(t time.Time) error {
	return c.setDeadlines(t, &c.readDeadline, &c.writeDeadline)
}

func (c *conn) SetReadDeadline(t time.Time) error  { return c.setDeadlines(t, &c.readDeadline) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.setDeadlines(t, &c.writeDeadline) }

func (c *conn) setDeadlines(t time.Time, deadlines ...*time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return opError("set", c.remote, net.ErrClosed)
	}
	for _, deadline := range deadlines {
		*deadline = t
	}
	c.wake()
	return nil
}

func (c *conn) wake() {
	c.in.changed.Broadcast()
	c.out.changed.Broadcast()
}

func hasPassed(deadline time.Time) bool {
	return !deadline.IsZero() && !time.Now().Before(deadline)
}
