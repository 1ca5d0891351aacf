// Package auth names who is calling, and over what. The packages below it find
// that out (certs, sasl, users, jaas), prove it to others (login), and decide what
// it permits (acl).
package auth

import (
	"net"
	"strings"
)

// Principal is a type and a name, as in User:billing.
type Principal string

const userType = "User:"

// Anonymous is whoever has proved nothing.
const Anonymous Principal = userType + "ANONYMOUS"

// Self is a node that asks itself, in memory. It may do everything. No client
// can become it, since all who authenticate are users.
const Self Principal = "Node:self"

// User returns the principal of an authenticated name.
func User(name string) Principal { return Principal(userType + name) }

// Name returns the principal without its type.
func (p Principal) Name() string {
	_, name, _ := strings.Cut(string(p), ":")
	return name
}

// Identity is all that access control knows of a caller.
type Identity struct {
	Principal Principal
	Host      string // an IP address
}

// Stranger returns the identity of a connection before any handshake.
func Stranger(remote net.Addr) Identity {
	host, _, err := net.SplitHostPort(remote.String())
	if err != nil {
		host = remote.String()
	}
	return Identity{Anonymous, host}
}

// Protocol says how a listener is secured.
type Protocol string

// The protocols, by Kafka's names.
const (
	Plaintext     Protocol = "PLAINTEXT"
	SSL           Protocol = "SSL"
	SASLPlaintext Protocol = "SASL_PLAINTEXT"
	SASLSSL       Protocol = "SASL_SSL"
)

// TLS reports whether connections are encrypted.
func (p Protocol) TLS() bool { return p == SSL || p == SASLSSL }

// SASL reports whether callers log in.
func (p Protocol) SASL() bool { return p == SASLPlaintext || p == SASLSSL }

// The SASL mechanisms that we serve.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
)

// Credential is what a server keeps of a SCRAM password (RFC 5802). It is
// enough to guess the password offline, so it is never shown.
type Credential struct {
	Salt       []byte `json:"salt"`
	Iterations int32  `json:"iterations"`
	StoredKey  []byte `json:"storedKey"`
	ServerKey  []byte `json:"serverKey"`
}

// Lookup finds a setting of one listener or one client by Kafka's key. It also
// returns the name under which that was set, for an error to blame.
type Lookup func(key string) (value, name string)
