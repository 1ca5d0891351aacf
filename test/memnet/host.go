package memnet

import (
	"context"
	"net"
	"strconv"
	"sync"
	"syscall"
)

const (
	networkName        = "memnet"
	firstEphemeralPort = 32768
)

// Host is one life of a machine, from its start until Kill.
type Host struct {
	network *Network
	name    string
	dead    bool
	sockets map[socket]struct{}

	paused  bool
	resumed *sync.Cond
	closing []socket // closed while paused
}

// socket is a listener or one end of a connection.
type socket interface{ closeLocked() }

// Host returns a new incarnation of the named host. Cuts apply to the name, so
// they outlive an incarnation.
func (n *Network) Host(name string) *Host {
	return &Host{network: n, name: name, sockets: map[socket]struct{}{}, resumed: sync.NewCond(&n.mu)}
}

// Kill closes the host's sockets, as the end of a process does, and refuses it
// any new one.
func (h *Host) Kill() {
	h.network.rewire(func() {
		h.dead = true
		h.resumeLocked()
		h.closeSockets()
	})
}

func (h *Host) closeSockets() {
	for s := range h.sockets {
		s.closeLocked()
	}
}

// Listen binds a port of this host, or a free one for port 0.
func (h *Host) Listen(hostPort string) (net.Listener, error) {
	at, err := h.resolve(hostPort)
	if err != nil {
		return nil, opError("listen", at, err)
	}
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if at.port == 0 {
		at = h.ephemeralAddress()
	}
	switch {
	case h.dead:
		return nil, opError("listen", at, syscall.ENETDOWN)
	case at.host != h.name:
		return nil, opError("listen", at, syscall.EADDRNOTAVAIL)
	case n.listeners[at] != nil:
		return nil, opError("listen", at, syscall.EADDRINUSE)
	}
	l := &listener{host: h, address: at, changed: sync.NewCond(&n.mu)}
	n.listeners[at] = l
	h.sockets[l] = struct{}{}
	n.dismissProxy(at)
	n.changed.Broadcast()
	return l, nil
}

// Dial connects to an address. It waits while the way is cut, and fails with
// syscall.ECONNREFUSED if nobody listens there, unless SetAbsence says otherwise.
func (h *Host) Dial(ctx context.Context, hostPort string) (net.Conn, error) {
	to, err := h.resolve(hostPort)
	if err != nil {
		return nil, opError("dial", to, err)
	}
	n := h.network
	defer context.AfterFunc(ctx, n.wakeAll)()
	n.mu.Lock()
	defer n.mu.Unlock()
	for {
		h.awaitRunning()
		switch {
		case h.dead:
			return nil, opError("dial", to, syscall.ENETDOWN)
		case ctx.Err() != nil:
			return nil, opError("dial", to, ctx.Err())
		case n.isCut(link{h.name, to.host}), n.isCut(link{to.host, h.name}):
			n.changed.Wait()
		case n.listeners[to] != nil:
			return n.listeners[to].connect(h), nil
		case n.absences[to.host] == Refused:
			return nil, opError("dial", to, syscall.ECONNREFUSED)
		case n.absences[to.host] == Unreachable:
			return nil, opError("dial", to, syscall.EHOSTUNREACH)
		case n.absences[to.host] == Vanished:
			n.changed.Wait()
		default:
			return n.acceptByProxy(h, to), nil
		}
	}
}

// DialContext is Dial in the form that kgo.Dialer and http.Transport take.
func (h *Host) DialContext(ctx context.Context, _, hostPort string) (net.Conn, error) {
	return h.Dial(ctx, hostPort)
}

// resolve takes loopback and wildcard names to mean this host.
func (h *Host) resolve(hostPort string) (address, error) {
	name, digits, err := net.SplitHostPort(hostPort)
	if err != nil {
		return address{}, err
	}
	if ip := net.ParseIP(name); name == "" || name == "localhost" || ip.IsLoopback() || ip.IsUnspecified() {
		name = h.name
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	return address{name, int(port)}, err
}

func (h *Host) ephemeralAddress() address {
	h.network.lastPort++
	return address{h.name, h.network.lastPort}
}

type address struct {
	host string
	port int
}

func (address) Network() string  { return networkName }
func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

func opError(op string, at address, err error) error {
	return &net.OpError{Op: op, Net: networkName, Addr: at, Err: err}
}

type listener struct {
	host    *Host
	address address
	changed *sync.Cond
	backlog []*conn
	closed  bool
}

func (l *listener) connect(from *Host) *conn {
	client, server := newConnection(from, from.ephemeralAddress(), l.host, l.address)
	l.backlog = append(l.backlog, server)
	l.changed.Broadcast()
	return client
}

func (l *listener) Addr() net.Addr { return l.address }

func (l *listener) Accept() (net.Conn, error) {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	for l.host.awaitRunning(); len(l.backlog) == 0; l.host.awaitRunning() {
		if l.closed {
			return nil, opError("accept", l.address, net.ErrClosed)
		}
		l.changed.Wait()
	}
	c := l.backlog[0]
	l.backlog = l.backlog[1:]
	return c, nil
}

func (l *listener) Close() error {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	if l.closed {
		return opError("close", l.address, net.ErrClosed)
	}
	l.closed = true
	l.host.close(l)
	return nil
}

func (l *listener) closeLocked() {
	l.closed = true
	for _, c := range l.backlog {
		c.closeLocked()
	}
	l.backlog = nil
	delete(l.host.network.listeners, l.address)
	delete(l.host.sockets, l)
	l.changed.Broadcast()
}
