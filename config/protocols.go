package config

import (
	"maps"
	"slices"
	"strings"

	"highwater/internal/auth"
	"highwater/internal/topicconfig"
)

const plaintext = string(auth.Plaintext)

// protocols are Kafka's security protocols.
var protocols = []string{plaintext, string(auth.SSL), string(auth.SASLPlaintext), string(auth.SASLSSL)}

// Protocol returns how a listener is secured, or "" if the settings do not say.
// That never happens for one that this node binds, or for the controllers'.
func (c *Config) Protocol(listener string) auth.Protocol {
	upper := strings.ToUpper(listener)
	switch protocol, mapped := c.protocols[upper]; {
	case mapped:
		return protocol
	case slices.Contains(protocols, upper):
		return auth.Protocol(upper)
	case c.isControllerName(listener) && (!c.given[keyControllerNames] || len(c.protocols) == 0):
		return auth.Plaintext
	default:
		return ""
	}
}

// Mechanisms returns what clients may log in to a listener with, in upper case.
func (c *Config) Mechanisms(listener string) []string {
	value, _ := c.ForListener(listener)(keyMechanisms)
	return topicconfig.SplitList(strings.ToUpper(value))
}

// LoginMechanism returns what this node logs in to another node's listener
// with, or "" if the settings do not say, and the key that chooses it.
func (c *Config) LoginMechanism(listener string) (mechanism, key string) {
	key = keyInterBrokerMechanism
	if c.isControllerName(listener) {
		key = keyControllerMechanism
	}
	if enabled := c.Mechanisms(listener); c.String(key) == "" && len(enabled) > 0 {
		return enabled[0], key
	}
	return strings.ToUpper(c.String(key)), key
}

// resolveProtocols never guesses: a guess could leave a listener in the clear.
func (c *Config) resolveProtocols(bound endpoints) error {
	c.protocols = make(map[string]auth.Protocol)
	for _, item := range c.List(keyProtocolMap) {
		name, protocol, _ := strings.Cut(strings.ToUpper(item), ":")
		name, protocol = strings.TrimSpace(name), strings.TrimSpace(protocol)
		if !listenerNamePattern.MatchString(name) || !slices.Contains(protocols, protocol) {
			return invalid(keyProtocolMap, "%q is not NAME:PROTOCOL with a protocol among %s", item, strings.Join(protocols, ", "))
		}
		if _, twice := c.protocols[name]; twice {
			return invalid(keyProtocolMap, "%s is listed twice", name)
		}
		c.protocols[name] = auth.Protocol(protocol)
	}
	for _, e := range append(slices.Clone(bound), endpoint{name: c.controllerListener}) { // A broker dials it without binding it.
		if c.Protocol(e.name) == "" {
			return invalid(keyProtocolMap, "has no entry for the listener %s; add one, such as %[1]s:%s", e.name, plaintext)
		}
	}
	return nil
}

// ownListeners names the listeners that this node binds, and the controllers'.
func (c *Config) ownListeners() []string {
	var names []string
	for _, l := range c.listeners {
		names = append(names, l.Name)
	}
	if !slices.Contains(names, c.controllerListener) {
		names = append(names, c.controllerListener)
	}
	return names
}

// usableListeners adds those that a controller may have to dial. Brokers tell
// it which, so any in its settings may be.
func (c *Config) usableListeners() []string {
	names := c.ownListeners()
	if !c.IsBroker() {
		names = append(names, slices.Sorted(maps.Keys(c.protocols))...)
		names = append(names, c.String(keyInterBrokerProtocol))
	}
	return names
}

func (c *Config) anyUses(listeners []string, uses func(auth.Protocol) bool) bool {
	return slices.ContainsFunc(listeners, func(name string) bool { return uses(c.Protocol(name)) })
}
