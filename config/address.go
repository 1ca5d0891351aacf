package config

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var hostNamePattern = regexp.MustCompile(`^[\w.-]*$`)

// address is a host, which may be empty, and a port.
type address struct {
	host string // An IPv6 address has no brackets.
	port uint16
}

func parseAddress(s string) (address, error) {
	host, portText, err := net.SplitHostPort(s)
	if err != nil {
		return address{}, fmt.Errorf("%q is not host:port, or [host]:port for IPv6", s)
	}
	if _, err := netip.ParseAddr(host); err != nil && !hostNamePattern.MatchString(host) {
		return address{}, fmt.Errorf("%q is not a host name or an IP address", host)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return address{}, fmt.Errorf("the port of %q is not from 1 to 65535", s)
	}
	return address{host, uint16(port)}, nil
}

func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(int(a.port))) }

// isWildcard reports whether the address means every interface. That can be
// bound, but not dialled.
func (a address) isWildcard() bool { return a.host == "" || net.ParseIP(a.host).IsUnspecified() }

func (a address) isLoopback() bool {
	return strings.EqualFold(a.host, "localhost") || net.ParseIP(a.host).IsLoopback()
}

// collidesWith reports whether both addresses cannot be bound at once. A name
// may stand for any interface, so only two IP addresses can share a port.
func (a address) collidesWith(b address) bool {
	ipA, ipB := net.ParseIP(a.host), net.ParseIP(b.host)
	return a.port == b.port && (ipA == nil || ipB == nil || a.isWildcard() || b.isWildcard() || ipA.Equal(ipB))
}

// bindable returns what to bind so as to be reached at a. Another host than
// loopback may be a proxy's or a container's name, and not ours to bind.
func (a address) bindable() address {
	if a.isLoopback() {
		return a
	}
	return address{port: a.port}
}
