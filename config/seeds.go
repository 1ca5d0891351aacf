package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/kafka"
)

// Seed is a controller through which a node finds its cluster.
type Seed struct {
	NodeID  int32 // -1 if it comes from controller.quorum.bootstrap.servers.
	Address string
}

// resolveSeeds leaves c.seeds empty for a node on its own, whose address is
// not known until the listeners are.
func (c *Config) resolveSeeds() error {
	key, parse := keyBootstrap, parseBootstrapServer
	if len(c.List(keyVoters)) > 0 {
		key, parse = keyVoters, parseVoter
		if len(c.List(keyBootstrap)) > 0 {
			c.warn(keyBootstrap, "is ignored because %s is set", keyVoters)
		}
	}
	for _, item := range c.List(key) {
		seed, err := parse(item)
		if err != nil {
			return invalid(key, "%w", err)
		}
		for _, earlier := range c.seeds {
			if strings.EqualFold(earlier.Address, seed.Address) {
				return invalid(key, "the address %s is listed twice", seed.Address)
			}
			if earlier.NodeID == seed.NodeID && seed.NodeID != kafka.NoNode {
				return invalid(key, "node %d is listed twice", seed.NodeID)
			}
		}
		c.seeds = append(c.seeds, seed)
	}

	isVoter := slices.ContainsFunc(c.seeds, func(s Seed) bool { return s.NodeID == c.nodeID })
	switch {
	case !c.IsController() && len(c.seeds) == 0:
		return invalid(keyVoters, "a node without the controller role needs this or %s, to find its cluster", keyBootstrap)
	case !c.IsController() && isVoter:
		return invalid(keyVoters, "lists this node (%s=%d), but %s lacks controller", keyNodeID, c.nodeID, keyRoles)
	case c.IsController() && key == keyVoters && !isVoter:
		return invalid(keyVoters, "does not list this node (%s=%d), but %s has controller; to join without a vote, use %s",
			keyNodeID, c.nodeID, keyRoles, keyBootstrap)
	}
	return nil
}

func parseVoter(item string) (Seed, error) {
	idText, rest, found := strings.Cut(item, "@")
	id, err := strconv.ParseUint(idText, 10, 31)
	if !found || err != nil {
		return Seed{}, fmt.Errorf("%q is not id@host:port", item)
	}
	seed, err := parseBootstrapServer(rest)
	seed.NodeID = int32(id)
	return seed, err
}

func parseBootstrapServer(item string) (Seed, error) {
	if _, rest, ok := strings.Cut(item, "://"); ok { // Kafka allows a listener's name, and ignores it.
		item = rest
	}
	addr, err := parseAddress(item)
	if err != nil {
		return Seed{}, err
	}
	if addr.isWildcard() {
		return Seed{}, fmt.Errorf("%q names no host to connect to", item)
	}
	return Seed{NodeID: kafka.NoNode, Address: addr.String()}, nil
}

// ownSeed returns the address under which the seeds list this controller.
// Without ids, only a loopback address with our own port is surely ours.
func (c *Config) ownSeed(port uint16) (address, bool) {
	var onLoopback []address
	for _, seed := range c.seeds {
		addr, _ := parseAddress(seed.Address)
		if seed.NodeID == c.nodeID {
			return addr, true
		}
		if seed.NodeID == kafka.NoNode && addr.isLoopback() && addr.port == port {
			onLoopback = append(onLoopback, addr)
		}
	}
	if len(onLoopback) != 1 {
		return address{}, false
	}
	return onLoopback[0], true
}
