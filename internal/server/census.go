package server

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"highwater/internal/auth"
)

// maxLabelBytes bounds what is remembered of a name that a client gives itself.
const maxLabelBytes = 256

// Connection describes an open connection at one moment.
type Connection struct {
	Serial   uint64 // tells it from every other of its Server
	Listener *Listener
	Remote   string
	Opened   time.Time

	Principal                     auth.Principal
	ClientID                      string // of its latest request
	SoftwareName, SoftwareVersion string
	FromNode                      bool

	Requests, BytesIn, BytesOut int64
}

// census is the register of a Server's open connections.
type census struct {
	mu      sync.Mutex
	open    map[*tally]struct{}
	serials uint64
}

// tally is what others may learn of a connection. A request costs it three
// uncontended additions, and takes the lock only if it says something new.
type tally struct {
	server                      *Server
	requests, bytesIn, bytesOut atomic.Int64

	// As last copied to facts. The connection's reader owns them.
	principal auth.Principal
	clientID  string
	fromNode  bool

	mu    sync.Mutex
	facts Connection
}

// enrol enters a connection in the census, until leave is called.
func (s *Server) enrol(call *Call) (leave func()) {
	c, t := &s.census, call.tally
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[*tally]struct{}{}
	}
	c.serials++
	t.server, t.facts = s, Connection{Serial: c.serials, Listener: call.Listener, Remote: call.Remote.String(), Opened: time.Now()}
	t.facts.Principal = call.Identity.Principal
	c.open[t] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, t)
	}
}

// count follows each request, whose frame had that size.
func (t *tally) count(call *Call, size int) {
	t.requests.Add(1)
	t.bytesIn.Add(int64(size))
	if call.ClientID != t.clientID || call.fromNode != t.fromNode || call.Identity.Principal != t.principal {
		t.identify(call)
	}
}

// identify publishes what is now known of the caller.
func (t *tally) identify(call *Call) {
	t.clientID, t.fromNode, t.principal = call.ClientID, call.fromNode, call.Identity.Principal
	t.mu.Lock()
	defer t.mu.Unlock()
	t.facts.ClientID, t.facts.FromNode, t.facts.Principal = label(t.clientID), t.fromNode, t.principal
}

func (t *tally) describe() Connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.facts
	c.Requests, c.BytesIn, c.BytesOut = t.requests.Load(), t.bytesIn.Load(), t.bytesOut.Load()
	return c
}

func label(text string) string { return strings.Clone(text[:min(len(text), maxLabelBytes)]) }

// NoteSoftware remembers what the caller says it is. A forwarded call has no
// connection to remember it of.
func (c *Call) NoteSoftware(name, version string) {
	if t := c.tally; t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.facts.SoftwareName, t.facts.SoftwareVersion = label(name), label(version)
	}
}

// Others lists the server's connections besides the call's own, in no order.
// For a forwarded call there are none.
func (c *Call) Others() (others []Connection) {
	if c.tally == nil {
		return nil
	}
	census := &c.tally.server.census
	census.mu.Lock()
	open := slices.Collect(maps.Keys(census.open))
	census.mu.Unlock()
	for _, t := range open {
		if t != c.tally {
			others = append(others, t.describe())
		}
	}
	return others
}
