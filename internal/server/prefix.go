package server

import (
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	sizeBytes      = 4
	prefixBytes    = sizeBytes + 4 // the size, key and version: enough to route a frame
	minHeaderBytes = 10            // key, version, correlation id, a null client id
)

// readPrefix routes the next frame and checks its size, which includes the size
// field, before any memory is set aside for it.
func (c *conn) readPrefix() (*Route, int, error) {
	if err := c.need(sizeBytes); err != nil {
		return nil, 0, err
	}
	size := int(int32(binary.BigEndian.Uint32(c.in.unread())))
	if size < minHeaderBytes {
		return nil, 0, fmt.Errorf("a frame of %d bytes is not a Kafka request", size)
	}
	if err := c.need(prefixBytes); err != nil {
		return nil, 0, err
	}
	header := c.in.unread()[sizeBytes:]
	key, version := int16(binary.BigEndian.Uint16(header)), int16(binary.BigEndian.Uint16(header[2:]))
	route, err := c.server.router.Route(c.call.Listener, key, version)
	if err != nil {
		return nil, 0, fmt.Errorf("a frame of %d bytes%s: %w", size, guessProtocol(c.in.unread()), err)
	}
	if err := c.checkSize(c.classOf(route), size); err != nil {
		return nil, 0, fmt.Errorf("a %s frame of %d bytes%s: %w", APIName(key), size, guessProtocol(c.in.unread()), err)
	}
	route, err = c.login.screen(route, kmsg.Key(key), size)
	return route, sizeBytes + size, err
}

// guessProtocol names the two that are most often sent here by mistake.
func guessProtocol(prefix []byte) string {
	switch {
	case prefix[0] == 0x16 && prefix[1] == 0x03:
		return " (it looks like a TLS handshake)"
	case string(prefix[:4]) == "GET " || string(prefix[:4]) == "POST":
		return " (it looks like HTTP)"
	}
	return ""
}

// checkSize comes before any memory is set aside for a frame.
func (c *conn) checkSize(class Class, size int) error {
	limit, most := limitRequest, c.server.settings.MaxRequestBytes
	switch control := c.server.settings.MaxControlBytes; {
	case class == Internal:
		limit, most = limitNodeRequest, maxNodeFrameBytes
	case class == Control && control < most:
		limit, most = limitControlRequest, control
	}
	if size > most {
		return limit.refuse("it is above the limit of %d", most)
	}
	return nil
}

// classOf gives a node's limits only to a caller that is allowed to be one. In an
// API that nodes share with clients, it must have passed as a node before.
func (c *conn) classOf(route *Route) Class {
	switch {
	case route.Class == Internal && !c.call.fromNode && route.Trusts != nil && !route.Trusts(&c.call):
		return Control
	case route.Class == Control && route.FromNode != nil && c.isNode():
		return Internal
	}
	return route.Class
}

// isNode reports whether the caller has passed as a node, where nodes call.
func (c *conn) isNode() bool { return c.call.fromNode && c.call.Listener.hasNodes() }
