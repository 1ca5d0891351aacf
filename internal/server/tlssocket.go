package server

import (
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"highwater/internal/bufpool"
)

const (
	// recordBytes is the most that one TLS record carries.
	recordBytes = 16 << 10

	// gatherBytes is how much of records shares one write: eight, with their overhead.
	gatherBytes = 8*recordBytes + 512

	// farewellTimeout is how long a close waits to tell the peer that nothing was cut off.
	farewellTimeout = 100 * time.Millisecond
)

// tlsSocket is a TLS connection that needs few system calls. Left to itself,
// crypto/tls makes one for each record.
type tlsSocket struct {
	net.Conn // beneath TLS, for addresses and deadlines
	session  *tls.Conn
	records  gatherer

	more bool // another Write follows at once; the writer owns it
}

// secured wraps a socket that a TLS listener has accepted. It does no I/O.
func secured(socket net.Conn, listener *Listener) net.Conn {
	if listener.TLS == nil {
		return socket
	}
	s := &tlsSocket{Conn: socket, records: gatherer{Conn: socket}}
	s.session = tls.Server(&s.records, listener.TLS.Server())
	return s
}

// beneathTLS returns the socket that carries the bytes.
func beneathTLS(socket net.Conn) net.Conn {
	if s, ok := socket.(*tlsSocket); ok {
		return s.Conn
	}
	return socket
}

// promiseMore lets a TLS socket hold back writes, until one is made without the promise.
func promiseMore(socket net.Conn, more bool) {
	if s, ok := socket.(*tlsSocket); ok {
		s.more = more
	}
}

func (s *tlsSocket) handshake(deadline time.Time) error {
	_ = s.SetDeadline(deadline) // On a closed socket the handshake fails too.
	defer func() { _ = s.SetDeadline(time.Time{}) }()
	s.records.urgent.Store(true)
	defer s.records.urgent.Store(false)
	return s.session.Handshake()
}

func (s *tlsSocket) Read(data []byte) (int, error) { return s.session.Read(data) }

func (s *tlsSocket) Write(data []byte) (n int, err error) {
	if s.more {
		return s.session.Write(data)
	}
	if beforeLast := (len(data) - 1) / recordBytes * recordBytes; beforeLast > 0 {
		if n, err = s.session.Write(data[:beforeLast]); err != nil {
			return n, err
		}
	}
	s.records.urgent.Store(true)
	defer s.records.urgent.Store(false)
	last, err := s.session.Write(data[n:])
	return n + last, err
}

// Close does not wait long for a peer that has stopped reading.
func (s *tlsSocket) Close() error {
	hangUp := func() { _ = s.Conn.Close() }
	defer hangUp() // A second Close thus ends a first that still waits.
	defer time.AfterFunc(farewellTimeout, hangUp).Stop()
	s.records.urgent.Store(true)
	return s.session.Close()
}

// gatherer is what the session writes its records to. It holds them back until
// one is urgent. That includes the answer to a client's change of keys, which is
// due only before our next data, and so never meets a stale deadline.
type gatherer struct {
	net.Conn
	urgent atomic.Bool
	held   *bufpool.Buffer // guarded by the session, which writes one record at a time
}

func (g *gatherer) Write(record []byte) (int, error) {
	urgent := g.urgent.Load()
	if g.held != nil && len(g.held.B)+len(record) > gatherBytes {
		if err := g.send(); err != nil {
			return 0, err
		}
	}
	if g.held == nil {
		if urgent {
			return g.Conn.Write(record)
		}
		g.held = bufpool.Get(gatherBytes)
		g.held.B = g.held.B[:0]
	}
	g.held.B = append(g.held.B, record...)
	if urgent {
		return len(record), g.send()
	}
	return len(record), nil
}

func (g *gatherer) send() error {
	_, err := g.Conn.Write(g.held.B)
	g.held.Release()
	g.held = nil
	return err
}
