package node

import (
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"highwater/config"
	"highwater/internal/capacity"
	"highwater/internal/server"
)

const (
	mostConnections = 100_000

	// connectionBytes is what a busy connection takes without any budget: its
	// stacks, its own buffer and those of TLS.
	connectionBytes = 64 << 10
)

func serverSettings(cfg *config.Config, machine capacity.Limits) (server.Settings, error) {
	budget := func(key string, usual, partsOfHeap int64) int64 {
		if bytes := cfg.Int64(key); bytes > 0 {
			return bytes
		}
		return machine.Fit(usual, partsOfHeap)
	}
	connections, err := connectionLimits(cfg, machine)
	return server.Settings{
		MaxRequestBytes:    cfg.Int("socket.request.max.bytes"),
		MaxControlBytes:    cfg.Int("highwater.non.produce.request.max.bytes"),
		MaxDecodedBytes:    cfg.Int("highwater.decoded.request.max.bytes"),
		MaxInFlight:        cfg.Int("highwater.max.in.flight.requests.per.connection"),
		QueuedRequestBytes: budget("queued.max.request.bytes", 128<<20, 6),
		UnreadReplyBytes:   budget("highwater.unread.replies.max.bytes", 64<<20, 8),
		Connections:        connections,
		HandshakeTimeout:   cfg.Duration("highwater.connections.max.handshake.ms"),
		StallTimeout:       cfg.Duration("highwater.connections.max.stall.ms"),
		IdleTimeout:        cfg.Duration("connections.max.idle.ms"),
	}, err
}

// connectionLimits leaves files for logs, and for nodes when clients have all theirs.
func connectionLimits(cfg *config.Config, machine capacity.Limits) (limits server.ConnectionLimits, err error) {
	fit := int(machine.Fit(mostConnections, connectionBytes))
	if machine.Files > 0 {
		fit = min(fit, machine.Files/2)
	}
	orElse := func(key string, derived int) int {
		if chosen := cfg.Int(key); chosen < math.MaxInt32 {
			return chosen
		}
		return derived
	}
	limits.Total = orElse("max.connections", fit)
	limits.ForNodes = max(fit-limits.Total, fit/8, 1)
	limits.PerAddress = orElse("max.connections.per.ip", max(fit, limits.Total)*3/4)
	limits.NoOtherAddress = cfg.Int("max.connections.per.ip") == 0
	limits.Rate = cfg.Int("max.connection.creation.rate")
	limits.RatePerAddress = cfg.Int("highwater.max.connection.creation.rate.per.ip")
	limits.Overrides, err = resolved(cfg.AddressLimits())
	return limits, err
}

// resolved spells each address as a connection's is spelled.
func resolved(byHost map[string]int) (map[string]int, error) {
	byAddress := make(map[string]int)
	for host, limit := range byHost {
		addresses, err := net.LookupHost(host) // An address is returned as it is.
		if err != nil {
			return nil, fmt.Errorf("max.connections.per.ip.overrides: %w", err)
		}
		for _, address := range addresses {
			if ip, err := netip.ParseAddr(address); err == nil {
				byAddress[ip.Unmap().String()] = limit
			}
		}
	}
	return byAddress, nil
}

// withLimits adds what decides how many connections a listener takes.
func withLimits(cfg *config.Config, l server.Listener) server.Listener {
	own := func(key string) (limit int) {
		if value, name := cfg.ForListener(l.Name)(key); name != key {
			limit, _ = strconv.Atoi(value) // Load has checked.
		}
		return limit
	}
	l.MaxConnections, l.MaxRate = own("max.connections"), own("max.connection.creation.rate")
	l.Followers = l.Clients && l.Name == cfg.InterBrokerListener()
	l.Reserved = l.Followers && slices.ContainsFunc(cfg.Listeners(), func(other config.Listener) bool {
		return !other.Controller && other.Name != l.Name
	})
	return l
}
