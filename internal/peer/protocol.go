package peer

import (
	"slices"
	"strings"

	"highwater/internal/auth"
)

// protocols are in the order of Kafka's ids. Nodes leave PLAINTEXT unsaid.
var protocols = []auth.Protocol{"", auth.SSL, auth.SASLPlaintext, auth.SASLSSL}

// ProtocolID returns the number by which a registration names a protocol.
func ProtocolID(p auth.Protocol) int16 { return int16(max(slices.Index(protocols, p), 0)) }

// ProtocolWithID undoes ProtocolID.
func ProtocolWithID(id int16) (p auth.Protocol, known bool) {
	if id < 0 || int(id) >= len(protocols) {
		return "", false
	}
	return protocols[id], true
}

// Label returns the listener's name, or NAME:PROTOCOL if its protocol is said.
func (e Endpoint) Label() string {
	if e.Protocol == "" {
		return e.Listener
	}
	return e.Listener + ":" + string(e.Protocol)
}

// Labelled returns the endpoint that has a Label and an address.
func Labelled(label, address string) Endpoint {
	name, protocol, _ := strings.Cut(label, ":")
	return Endpoint{Listener: name, Address: address, Protocol: auth.Protocol(protocol)}
}
