package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"go.uber.org/zap"
)

const (
	// A refused client has this long to read why, during which we drop at most this much from it.
	alertTimeout = time.Second
	alertBytes   = 64 << 10
)

// handshake secures a new connection to a TLS listener, and names its client.
// It logs a failure itself, apart from other reasons to close.
func (c *conn) handshake() error {
	socket, ok := c.socket.(*tlsSocket)
	if !ok {
		return nil
	}
	listener := c.call.Listener
	err := socket.handshake(time.Now().Add(c.server.settings.HandshakeTimeout))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return limitHandshake.refuse("the TLS handshake took longer than the limit of %s", c.server.settings.HandshakeTimeout)
	}
	// Where clients log in, a certificate only lets them try.
	if err == nil && !listener.Protocol.SASL() {
		c.call.Identity.Principal, err = listener.TLS.Principal(socket.session.ConnectionState())
	}
	if err == nil {
		c.call.tally.identify(&c.call)
		return nil
	}
	// Probes connect and leave.
	if !errors.Is(err, io.EOF) && !peerIsGone(err) && c.server.ctx.Err() == nil {
		c.server.stats.listener(listener.Name).logins.first.failed.Add(1)
		c.server.logger.Warn("a TLS handshake failed", zap.String("listener", listener.Name),
			zap.Stringer("remote", c.call.Remote), zap.NamedError("reason", explainHandshake(err)))
		if failure, ok := errors.AsType[tls.RecordHeaderError](err); !ok || failure.Conn == nil {
			deliverAlert(socket.Conn)
		}
	}
	return errEnded
}

func explainHandshake(err error) error {
	if failure, ok := errors.AsType[tls.RecordHeaderError](err); ok && failure.Conn != nil {
		return fmt.Errorf("the client speaks plaintext%s, and this listener TLS; see its security.protocol", guessProtocol(failure.RecordHeader[:]))
	}
	return err
}

// deliverAlert waits for a refused client to hang up. In TLS 1.3 it is already
// sending requests, and to close on those would reset the connection. It would
// then retry for ever, and never say that its certificate is at fault.
func deliverAlert(socket net.Conn) {
	if tcp, ok := socket.(interface{ CloseWrite() error }); ok && tcp.CloseWrite() == nil {
		_ = socket.SetReadDeadline(time.Now().Add(alertTimeout))
		_, _ = io.CopyN(io.Discard, socket, alertBytes)
	}
}
