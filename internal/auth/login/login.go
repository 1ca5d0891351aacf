// Package login is the calling side of a secured connection: it verifies the
// server, and proves who is calling. Nodes and the commands share it. A
// connection that cannot be secured is closed, never used in the clear.
package login

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"highwater/internal/auth"
)

// Client says how to secure connections. The zero Client leaves them as they are.
type Client struct {
	TLS       func(host string) *tls.Config // nil for none
	Mechanism sasl.Mechanism                // nil for none
}

// Password returns the way to log in with a mechanism. SCRAM also has the server
// prove that it knows the password.
func Password(mechanism, name, password string) (sasl.Mechanism, error) {
	switch mechanism {
	case auth.Plain:
		return plain.Auth{User: name, Pass: password}.AsMechanism(), nil
	case auth.ScramSHA256:
		return scram.Auth{User: name, Pass: password}.AsSha256Mechanism(), nil
	case auth.ScramSHA512:
		return scram.Auth{User: name, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("%.40q is not supported; choose among %s, %s and %s", mechanism, auth.Plain, auth.ScramSHA256, auth.ScramSHA512)
}

// CheckMechanism returns an error unless Password knows the mechanism.
func CheckMechanism(mechanism string) error {
	_, err := Password(mechanism, "", "")
	return err
}

// Open makes a new connection ready for requests, or closes it. host is the
// name that the server's certificate must bear. If the login will expire, the
// result is a *Session.
func (c *Client) Open(ctx context.Context, socket net.Conn, host string) (net.Conn, error) {
	conn, err := c.Encrypt(ctx, socket, host)
	if err != nil || c.Mechanism == nil {
		return conn, err
	}
	session := &Session{Conn: conn, mechanism: c.Mechanism}
	switch err := session.logIn(ctx); {
	case err != nil:
		return nil, err
	case session.renewAt.IsZero():
		return conn, nil
	}
	return session, nil
}

// Encrypt is the first half of Open, for a Kafka client that logs in by itself.
func (c *Client) Encrypt(ctx context.Context, socket net.Conn, host string) (net.Conn, error) {
	if c.TLS == nil {
		return socket, nil
	}
	conn := tls.Client(socket, c.TLS(host))
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, &Error{Step: "TLS", Cause: err}
	}
	return abrupt{conn}, nil
}

// abrupt closes without TLS's farewell, which could wait for a stalled peer.
// Frames have lengths, so an end needs no proof.
type abrupt struct{ *tls.Conn }

func (a abrupt) Close() error { return a.NetConn().Close() }
