package config

import (
	"strconv"
	"strings"
)

const (
	keyMaxConnections = "max.connections"
	keyConnectionRate = "max.connection.creation.rate"
	keyPerAddress     = "max.connections.per.ip"
	keyOverrides      = "max.connections.per.ip.overrides"
)

var connectionSettings = []setting{
	{keyMaxConnections, intFrom(1), "2147483647",
		"Further connections are closed at once, but nodes still get in. The default means as many as fit: half the limit on open files, one for each 64 KiB of GOMEMLIMIT, and at most 100,000. A listener may have a limit of its own besides."},
	{keyPerAddress, intFrom(0), "2147483647",
		"The same for one address. The default means three quarters of as many as fit."},
	{keyOverrides, text, "",
		"Other limits for some addresses, as in `10.0.0.7:500,[fd00::1]:0,proxy.example:9000`. Names are resolved at the start."},
	{keyConnectionRate, intFrom(1), "10000",
		"New connections a second. Further ones wait to be accepted. A listener may have a limit of its own besides."},
	{"highwater.max.connection.creation.rate.per.ip", intFrom(1), "5000",
		"New connections a second from one address. Further ones are closed at once."},
	{"connections.max.idle.ms", longFrom(-1), "600000",
		"Close a connection that has been idle this long, or has read nothing of a reply. -1 never does."},
	{"highwater.connections.max.handshake.ms", longFrom(1), "10000",
		"Close a connection whose TLS handshake, or whose SASL login, has taken this long."},
	{"highwater.connections.max.stall.ms", longFrom(1), "30000",
		"Close a connection that has been silent this long in the middle of a request."},
	{"highwater.max.in.flight.requests.per.connection", intFrom(1), "64",
		"How many Produce requests of one connection may wait for their replies. Reading pauses then. Other requests are served one at a time."},
	{"highwater.unread.replies.max.bytes", longFrom(-1), "-1",
		"The memory for replies that clients have yet to read. Beyond it, those who do not read are disconnected. -1 and 0 mean 64 MiB, or an eighth of GOMEMLIMIT if that is less."},
}

// AddressLimits returns max.connections.per.ip.overrides, by host.
func (c *Config) AddressLimits() map[string]int {
	limits, _ := c.parseAddressLimits() // Load has checked.
	return limits
}

func (c *Config) parseAddressLimits() (map[string]int, error) {
	limits := make(map[string]int)
	for _, entry := range c.List(keyOverrides) {
		colon := strings.LastIndex(entry, ":")
		host := strings.Trim(entry[:max(colon, 0)], "[] ")
		count, err := strconv.ParseUint(strings.TrimSpace(entry[colon+1:]), 10, 31)
		if host == "" || err != nil {
			return nil, invalid(keyOverrides, "%q is not an address, a colon and a number of connections", entry)
		}
		limits[host] = int(count)
	}
	return limits, nil
}

func (c *Config) checkAddressLimits() error {
	limits, err := c.parseAddressLimits()
	if err == nil && len(limits) == 0 && c.Int(keyPerAddress) == 0 {
		return invalid(keyPerAddress, "0 would let nobody in; list the addresses that may connect in %s", keyOverrides)
	}
	return err
}
