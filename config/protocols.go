package config

import (
	"slices"
	"strings"
)

const plaintext = "PLAINTEXT"

// protocols are Kafka's security protocols.
var protocols = []string{plaintext, "SSL", "SASL_PLAINTEXT", "SASL_SSL"}

// checkProtocols refuses to use a listener in the clear unless that is what
// was asked for. An entry for a listener that is not in use asks for nothing.
func (c *Config) checkProtocols(bound endpoints) error {
	mapped, err := c.parseProtocolMap()
	if err != nil {
		return err
	}
	check := func(name, namedIn string) error {
		protocol, blamed := mapped[strings.ToUpper(name)], keyProtocolMap
		if protocol == "" {
			protocol, blamed = c.impliedProtocol(name), namedIn
		}
		switch protocol {
		case plaintext:
			return nil
		case "":
			return invalid(keyProtocolMap, "has no entry for the listener %s; add %[1]s:%s", name, plaintext)
		default:
			return invalid(blamed, "the listener %s asks for %s, but only %s is supported", name, protocol, plaintext)
		}
	}
	for _, e := range bound {
		if err := check(e.name, keyListeners); err != nil {
			return err
		}
	}
	if protocol := c.String(keyInterBrokerProtocol); protocol != plaintext {
		return invalid(keyInterBrokerProtocol, "asks for %s, but only %s is supported", protocol, plaintext)
	}
	return check(c.controllerListener, keyControllerNames) // A broker dials it without binding it.
}

// impliedProtocol returns the protocol of a listener that the map leaves out,
// or "" if it would be a guess.
func (c *Config) impliedProtocol(name string) string {
	if upper := strings.ToUpper(name); slices.Contains(protocols, upper) {
		return upper
	}
	if c.isControllerName(name) && (!c.given[keyControllerNames] || c.String(keyProtocolMap) == "") {
		return plaintext
	}
	return ""
}

// parseProtocolMap returns protocols by listener name, all in upper case.
func (c *Config) parseProtocolMap() (map[string]string, error) {
	mapped := make(map[string]string)
	for _, item := range c.List(keyProtocolMap) {
		name, protocol, _ := strings.Cut(strings.ToUpper(item), ":")
		name, protocol = strings.TrimSpace(name), strings.TrimSpace(protocol)
		if !listenerNamePattern.MatchString(name) || !slices.Contains(protocols, protocol) {
			return nil, invalid(keyProtocolMap, "%q is not NAME:PROTOCOL with a protocol among %s", item, strings.Join(protocols, ", "))
		}
		if _, twice := mapped[name]; twice {
			return nil, invalid(keyProtocolMap, "%s is listed twice", name)
		}
		mapped[name] = protocol
	}
	return mapped, nil
}
