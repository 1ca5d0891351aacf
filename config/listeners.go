package config

import (
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

var (
	defaultClientAddress     = address{"localhost", 9092}
	defaultControllerAddress = address{"localhost", 9093}
)

// Listener is an address to bind, and the one that others are given for it.
type Listener struct {
	Name           string // As the listeners setting spells it.
	BindAddress    string // host:port; the host may be empty.
	AdvertisedHost string // Never empty. An IPv6 address has no brackets.
	AdvertisedPort uint16
	Controller     bool // It belongs to the controller role, and serves no clients.
}

// AdvertisedAddress returns host:port, ready to be dialled.
func (l Listener) AdvertisedAddress() string {
	return net.JoinHostPort(l.AdvertisedHost, strconv.Itoa(int(l.AdvertisedPort)))
}

func (c *Config) resolveListeners() error {
	names := c.List(keyControllerNames)
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !listenerNamePattern.MatchString(name) }) {
		return invalid(keyControllerNames, "%q is not a list of listener names", c.String(keyControllerNames))
	}
	c.controllerListener = names[0]

	advertised, err := c.parseEndpoints(keyAdvertised)
	if err != nil {
		return err
	}
	bound, err := c.endpointsToBind(advertised)
	if err != nil {
		return err
	}
	if e, ok := bound.find(c.controllerListener); ok {
		c.controllerListener = e.name
	}
	if err := c.resolveProtocols(bound); err != nil {
		return err
	}
	if err := c.checkBound(bound); err != nil {
		return err
	}
	if err := c.checkAdvertised(advertised, bound); err != nil {
		return err
	}
	for _, e := range bound {
		public, err := c.publicAddress(e, advertised)
		if err != nil {
			return err
		}
		c.listeners = append(c.listeners, Listener{e.name, e.String(), public.host, public.port, c.isControllerName(e.name)})
		if e.name == c.controllerListener && len(c.seeds) == 0 {
			c.seeds = []Seed{{NodeID: c.nodeID, Address: public.String()}}
		}
	}
	return c.resolveInterBroker(bound)
}

// isAlone reports whether the settings name no other node.
func (c *Config) isAlone() bool {
	return !slices.ContainsFunc(c.seeds, func(s Seed) bool { return s.NodeID != c.nodeID })
}

func (c *Config) isControllerName(name string) bool {
	return slices.ContainsFunc(c.List(keyControllerNames), func(n string) bool { return strings.EqualFold(n, name) })
}

// forClients leaves out the controller's endpoints.
func (c *Config) forClients(es endpoints) endpoints {
	return slices.DeleteFunc(slices.Clone(es), func(e endpoint) bool { return c.isControllerName(e.name) })
}

// endpointsToBind returns the listeners setting, completed with what the
// node's roles need and the other settings imply.
func (c *Config) endpointsToBind(advertised endpoints) (endpoints, error) {
	bound, err := c.parseEndpoints(keyListeners)
	if err != nil {
		return nil, err
	}
	// Whoever sets both has described the controller's listener themselves.
	if len(bound) > 0 && c.given[keyControllerNames] {
		return bound, nil
	}
	if len(bound) == 0 && c.IsBroker() {
		for _, e := range c.forClients(advertised) {
			bound = append(bound, endpoint{e.name, e.bindable()})
		}
		if len(bound) == 0 {
			bound = endpoints{{plaintext, defaultClientAddress}}
		}
		if c.container { // Even what is advertised as localhost arrives through a published port.
			for i := range bound {
				bound[i].host = ""
			}
		}
	}
	if _, has := bound.find(c.controllerListener); has || !c.IsController() {
		return bound, nil
	}
	if e, ok := advertised.find(c.controllerListener); ok {
		bound = append(bound, endpoint{c.controllerListener, e.bindable()})
	} else if own, ok := c.ownSeed(defaultControllerAddress.port); ok {
		bound = append(bound, endpoint{c.controllerListener, own.bindable()})
	} else if len(c.seeds) == 0 {
		bound = append(bound, endpoint{c.controllerListener, defaultControllerAddress})
	}
	return bound, nil
}

// checkBound requires each role to have its listeners, and each listener its
// role and its port.
func (c *Config) checkBound(bound endpoints) error {
	for _, name := range c.List(keyControllerNames) {
		switch _, has := bound.find(name); {
		case c.IsController() && !has:
			return invalid(keyListeners, "lacks %s://host:port, which a controller needs because %s names it", name, keyControllerNames)
		case !c.IsController() && has:
			return invalid(keyListeners, "%s is a controller's listener, but %s lacks controller", name, keyRoles)
		}
	}
	switch clients := c.forClients(bound); {
	case c.IsBroker() && len(clients) == 0:
		return invalid(keyListeners, "has no listener for clients, but %s has broker", keyRoles)
	case !c.IsBroker() && len(clients) > 0:
		return invalid(keyListeners, "%s is not in %s, but %s lacks broker", clients[0].name, keyControllerNames, keyRoles)
	}
	for i, e := range bound {
		for _, earlier := range bound[:i] {
			if e.collidesWith(earlier.address) {
				return invalid(keyListeners, "%s and %s both use port %d; give each its own, as NAME://host:port", earlier.name, e.name, e.port)
			}
		}
	}
	return nil
}

func (c *Config) checkAdvertised(advertised, bound endpoints) error {
	for _, e := range advertised {
		if e.host != "" && e.isWildcard() {
			return invalid(keyAdvertised, "nobody can connect to %s; give %s a host name or address of this machine", e.host, e.name)
		}
		if _, has := bound.find(e.name); has {
			continue
		}
		if c.IsBroker() && !c.isControllerName(e.name) {
			return invalid(keyAdvertised, "%s is not in %s", e.name, keyListeners)
		}
		c.warn(keyAdvertised, "%s is ignored because it belongs to a role that this node lacks", e.name)
	}
	return nil
}

// publicAddress returns where others reach a listener.
func (c *Config) publicAddress(bound endpoint, advertised endpoints) (address, error) {
	public := bound.address
	if e, ok := advertised.find(bound.name); ok {
		public = e.address
	} else if !c.isControllerName(bound.name) && len(c.List(keyListeners)) == 0 && c.isAlone() {
		public = defaultClientAddress // In a container too, where it suits clients on the host.
	} else if bound.name == c.controllerListener {
		if own, ok := c.ownSeed(bound.port); ok {
			public = own
		} else if len(c.seeds) == 0 && public.isWildcard() {
			public.host = "localhost" // A node on its own must not depend on its name resolving.
		}
		if public.port != bound.port {
			c.warn(keyVoters, "lists this node at port %d, but %s binds port %d", public.port, bound.name, bound.port)
		}
	}
	if public.isWildcard() {
		public.host = c.hostname
	}
	if public.host == "" {
		host, err := os.Hostname()
		if err != nil {
			return address{}, invalid(keyAdvertised, "%s needs a host, as this machine's name is unknown: %w", bound.name, err)
		}
		public.host = host
	}
	return public, nil
}

func (c *Config) resolveInterBroker(bound endpoints) error {
	if !c.IsBroker() {
		return nil
	}
	clients, name, protocol := c.forClients(bound), c.String(keyInterBroker), c.String(keyInterBrokerProtocol)
	switch {
	case name != "" && c.given[keyInterBrokerProtocol]:
		return invalid(keyInterBroker, "cannot be set together with %s", keyInterBrokerProtocol)
	case name == "" && len(clients) == 1 && (!c.given[keyInterBrokerProtocol] || string(c.Protocol(clients[0].name)) == protocol):
		name = clients[0].name
	case name == "":
		name = protocol
	}
	blamed := keyInterBroker
	if c.given[keyInterBrokerProtocol] {
		blamed = keyInterBrokerProtocol
	}
	e, ok := clients.find(name)
	if !ok {
		var choices []string
		for _, e := range clients {
			choices = append(choices, e.name)
		}
		return invalid(blamed, "must name one of the broker's listeners (%s), not %q", strings.Join(choices, ", "), name)
	}
	if actual := c.Protocol(e.name); c.given[keyInterBrokerProtocol] && string(actual) != protocol {
		return invalid(blamed, "asks for %s, but the listener of that name uses %s", protocol, actual)
	}
	c.interBroker = e.name
	return nil
}
