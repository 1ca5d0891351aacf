package server

import (
	"context"
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"

	"highwater/internal/auth"
)

// Router says how requests are served.
type Router interface {
	// Route is asked before the request is read. An error closes the connection.
	Route(l *Listener, key, version int16) (*Route, error)
}

// Route describes one version of one API.
type Route struct {
	Class    Class
	Flexible bool // the headers end in tagged fields

	// FromNode tells another node's request from a client's, for an API that
	// both use. It may be nil, and is asked only where clients are kept out.
	FromNode func(*Call) bool

	// Errand is like FromNode for what nodes ask of a broker that serves clients.
	// It may be nil, and is asked only past a limit on connections.
	Errand func(*Call) bool

	// Trusts says whether the caller may send an Internal request. One who may
	// not is held to a client's limits. The call has no body yet. Nil trusts all.
	Trusts func(*Call) bool

	// Weigh estimates the memory that a body decodes to, and ReplyWeight that of
	// a reply which may be far larger than its request. Either may be nil.
	Weigh       func(body []byte) int
	ReplyWeight func(*Call) int

	// Serve runs on the connection's goroutine, so a long wait belongs in the
	// Reply. A nil Reply sends nothing, and an error closes the connection. ctx
	// ends when the peer hangs up.
	Serve func(ctx context.Context, call *Call) (Reply, error)
}

// Class selects the limits and the ordering that apply to a request.
type Class int8

const (
	// Control is a client's request that carries no records.
	Control Class = iota
	// Bulk is a client's request that may be large, and may be pipelined.
	Bulk
	// Internal is another node's request, which waits for neither clients
	// nor admission.
	Internal
)

// Call is one request. It and its Body are valid only until Serve returns.
type Call struct {
	Listener *Listener
	Remote   net.Addr
	Identity auth.Identity

	Key, Version  int16
	CorrelationID int32
	ClientID      string
	Body          []byte

	// Mute is the connection's, and outlives the call. It is nil if there is none.
	Mute *Mute

	fromNode bool
	tally    *tally // the connection's; nil if there is none
}

// MarkNode notes that the caller is another node, whose connection from now on
// neither waits for clients nor is closed for being idle.
func (c *Call) MarkNode() { c.fromNode = true }

// Parse fills in the call from a frame, given without its size.
func (c *Call) Parse(frame []byte, flexible bool) error {
	reader := kbin.Reader{Src: frame}
	c.Key, c.Version, c.CorrelationID = reader.Int16(), reader.Int16(), reader.Int32()
	// A connection's client id rarely changes, so it is rarely allocated.
	if id := reader.Span(max(int(reader.Int16()), 0)); string(id) != c.ClientID {
		c.ClientID = string(id)
	}
	if flexible {
		SkipTags(&reader)
	}
	if !reader.Ok() {
		return fmt.Errorf("the header of a %s request is cut short", APIName(c.Key))
	}
	c.Body = reader.Src
	return nil
}

// SkipTags is kmsg.SkipTags for the data path: it keeps reader off the heap.
func SkipTags(reader *kbin.Reader) {
	for count := reader.Uvarint(); count > 0 && reader.Ok(); count-- {
		reader.Uvarint()
		reader.Span(int(reader.Uvarint()))
	}
}

// Reply is the answer to a Call, perhaps not yet known. The server calls Await
// unless it is Ready, then Encode, then Release: each once, whatever becomes of
// the connection.
type Reply interface {
	Ready() bool
	// Await returns when the answer is known, and promptly once ctx ends.
	Await(ctx context.Context)
	// Encode appends the reply's body. An error closes the connection.
	Encode(out *Output) error
	// Release frees what the reply holds, the regions given to out included.
	Release()
}
