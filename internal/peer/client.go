// Package peer is the one client for requests between nodes, and holds what they
// say beyond Kafka's protocol: the private APIs and our tagged fields.
//
// A Client owns one connection, so whoever must not wait behind other traffic
// makes a Client of their own. It never retries: a failed request may or may
// not have been acted on, and only its sender knows whether to repeat it.
package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/auth/login"
	"highwater/internal/bufpool"
	"highwater/internal/iolock"
)

// maxReplyBytes bounds what a confused peer can make us allocate.
const maxReplyBytes = 1 << 30

// Endpoint is where a node listens. The listener's name selects how the
// connection is secured.
type Endpoint struct {
	Listener string
	Address  string // host:port
	// Protocol is said by a node whose listener others may have no settings for.
	Protocol auth.Protocol `json:",omitempty"`
}

// Dialer opens a connection, resolving the name anew each time.
type Dialer func(ctx context.Context, to Endpoint) (net.Conn, error)

// DialTCP is the Dialer of a real node.
func DialTCP(ctx context.Context, to Endpoint) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.Address)
}

// Client sends one request at a time, in the version that the request names.
type Client struct {
	dial      Dialer
	formatter *kmsg.RequestFormatter

	turn        iolock.Mutex
	conn        net.Conn // nil until needed, and after any failure
	endpoint    Endpoint
	greeted     bool // conn has carried a greeting
	correlation int32
}

// NewClient returns a Client that dials on first use.
func NewClient(dial Dialer, clientID string) *Client {
	return &Client{
		dial:      dial,
		formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)),
		turn:      iolock.New(),
	}
}

// Do sends request and returns the reply. Only ctx bounds the wait.
func (c *Client) Do(ctx context.Context, to Endpoint, request kmsg.Request) (kmsg.Response, error) {
	reply, _, err := c.exchange(ctx, to, nil, request, unpooled)
	return reply, err
}

func unpooled(size int) *bufpool.Buffer { return &bufpool.Buffer{B: make([]byte, size)} }

// DoPooled is Do for large replies. The reply's byte slices alias the returned
// buffer, which the caller releases. A greeting, unless it is nil, goes first on
// a connection that has carried none: only the Client knows when it dials anew.
func (c *Client) DoPooled(ctx context.Context, to Endpoint, greeting, request kmsg.Request) (kmsg.Response, *bufpool.Buffer, error) {
	return c.exchange(ctx, to, greeting, request, bufpool.Get)
}

// Send writes a request that has no reply.
func (c *Client) Send(ctx context.Context, to Endpoint, request kmsg.Request) error {
	return c.withConn(ctx, to, func() error { return c.write(request) })
}

// Connect dials unless there is a connection, for a caller whose request is
// costly to make. Its failure is a NotSentError.
func (c *Client) Connect(ctx context.Context, to Endpoint) error {
	return c.withConn(ctx, to, func() error { return nil })
}

// Close drops the connection, after any request in flight. The Client dials
// again if it is used again.
func (c *Client) Close() {
	c.turn.Lock()
	defer c.turn.Unlock()
	c.disconnect()
}

func (c *Client) exchange(
	ctx context.Context, to Endpoint, greeting, request kmsg.Request, allocate func(int) *bufpool.Buffer,
) (reply kmsg.Response, frame *bufpool.Buffer, err error) {
	err = c.withConn(ctx, to, func() (err error) {
		if greeting != nil && !c.greeted {
			if _, _, err = c.roundTrip(greeting, unpooled); err != nil {
				return err
			}
			c.greeted = true
		}
		reply, frame, err = c.roundTrip(request, allocate)
		return err
	})
	if err != nil {
		frame.Release()
		return nil, nil, err
	}
	return reply, frame, nil
}

// roundTrip may return a frame beside an error.
func (c *Client) roundTrip(request kmsg.Request, allocate func(int) *bufpool.Buffer) (kmsg.Response, *bufpool.Buffer, error) {
	if err := c.write(request); err != nil {
		return nil, nil, err
	}
	frame, err := c.readFrame(allocate)
	if err != nil {
		return nil, frame, err
	}
	reply := request.ResponseKind()
	reply.SetVersion(request.GetVersion())
	return reply, frame, c.decode(frame.B, reply)
}

// withConn runs use on a connection to the endpoint, and interrupts it when
// ctx ends. After a failure the stream's position is unknown, so it is closed.
func (c *Client) withConn(ctx context.Context, to Endpoint, use func() error) error {
	if err := c.turn.LockContext(ctx); err != nil {
		return &NotSentError{To: to, Cause: err}
	}
	defer c.turn.Unlock()

	if session, expires := c.conn.(*login.Session); expires && c.endpoint == to && session.Renew(ctx) != nil {
		c.disconnect() // A new connection either works, or says why not.
	}
	if c.conn == nil || c.endpoint != to {
		c.disconnect()
		conn, err := c.dial(ctx, to)
		if err != nil {
			return &NotSentError{To: to, Cause: err}
		}
		c.conn, c.endpoint = conn, to
	}
	conn := c.conn
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := use()
	if interrupted := !keep(); interrupted || err != nil {
		c.disconnect()
		if interrupted && err != nil {
			err = ctx.Err()
		}
	}
	if err != nil {
		return fmt.Errorf("request to %s: %w", to.Address, err)
	}
	return nil
}

func (c *Client) disconnect() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn, c.greeted = nil, false
	}
}

func (c *Client) write(request kmsg.Request) error {
	c.correlation++
	frame := bufpool.Get(0)
	defer frame.Release()
	frame.B = c.formatter.AppendRequest(frame.B, request, c.correlation)
	_, err := c.conn.Write(frame.B)
	return err
}

func (c *Client) readFrame(allocate func(int) *bufpool.Buffer) (*bufpool.Buffer, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(c.conn, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > maxReplyBytes {
		return nil, fmt.Errorf("a reply of %d bytes is not a Kafka reply", size)
	}
	frame := allocate(int(size))
	_, err := io.ReadFull(c.conn, frame.B)
	return frame, err
}

func (c *Client) decode(frame []byte, reply kmsg.Response) error {
	reader := kbin.Reader{Src: frame}
	if got := reader.Int32(); got != c.correlation {
		return fmt.Errorf("got the reply to request %d, not %d", got, c.correlation)
	}
	if reply.IsFlexible() && reply.Key() != kmsg.ApiVersions.Int16() {
		kmsg.SkipTags(&reader)
	}
	if err := reader.Complete(); err != nil {
		return fmt.Errorf("reply header: %w", err)
	}
	return reply.ReadFrom(reader.Src)
}

// NotSentError is a failure before any byte of the request left, so the peer did nothing.
type NotSentError struct {
	To    Endpoint
	Cause error
}

func (e *NotSentError) Error() string {
	return fmt.Sprintf("connecting to %s: %v", e.To.Address, e.Cause)
}
func (e *NotSentError) Unwrap() error { return e.Cause }

// Undialled reports whether err came before anything accepted a connection.
func Undialled(err error) bool {
	return errors.As(err, new(*NotSentError)) && !errors.As(err, new(*login.Error))
}
