package console

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"strings"

	"go.uber.org/zap"
)

// failureLog takes what package http logs. That names each client's address,
// and so must go in a field for repeats to be held back.
type failureLog struct{ logger *zap.Logger }

func (l failureLog) Write(line []byte) (int, error) {
	// Probes connect and leave.
	if reason := strings.TrimSpace(string(line)); !strings.HasSuffix(reason, ": EOF") {
		l.logger.Warn("an HTTP connection failed", zap.String("reason", reason))
	}
	return len(line), nil
}

// tlsSpotter names a TLS handshake that comes to a plaintext address. Package http
// names only the reverse, and would wait in silence for the end of a line.
type tlsSpotter struct {
	net.Listener
	logger *zap.Logger
}

func (l tlsSpotter) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if _, secured := conn.(*tls.Conn); secured || err != nil {
		return conn, err
	}
	return &plainConn{Conn: conn, logger: l.logger}, nil
}

// tlsHello is how a handshake starts, and no HTTP request.
var tlsHello = []byte{0x16, 0x03}

type plainConn struct {
	net.Conn
	logger *zap.Logger
	begun  bool
}

func (c *plainConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if c.begun {
		return n, err
	}
	if c.begun = true; bytes.HasPrefix(b[:n], tlsHello) {
		c.logger.Warn("an HTTP connection failed", zap.Stringer("remote", c.RemoteAddr()),
			zap.String("reason", "the client speaks TLS, and this address plaintext; see highwater.http.ssl.enable"))
		return 0, io.EOF
	}
	return n, err
}
