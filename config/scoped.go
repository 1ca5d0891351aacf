package config

import (
	"slices"
	"strings"

	"highwater/internal/auth"
)

const scopePrefix = "listener.name."

// perListener lists the settings that a listener may have its own value of, as
// listener.name.NAME.KEY or listener.name.NAME.MECHANISM.KEY.
var perListener = func() []string {
	keys := []string{keyMechanisms, keyJAAS, "connections.max.reauth.ms", "sasl.server.max.receive.size", "sasl.server.callback.handler.class"}
	keys = append(keys, keyMaxConnections, keyConnectionRate)
	for _, s := range slices.Concat(tlsSettings, principalSettings) {
		keys = append(keys, s.name)
	}
	return keys
}()

// splitScoped returns the listener, with any mechanism, that a key is for, and
// the setting in the table that it stands in for there.
func splitScoped(key string) (scope, base string, ok bool) {
	if rest, ok := strings.CutPrefix(key, scopePrefix); ok && printable(rest) == rest {
		for _, base := range perListener {
			if scope, ok := strings.CutSuffix(rest, "."+base); ok {
				return scope, base, true
			}
		}
	}
	return "", "", false
}

// spells reports whether a key, or a part of one, was written for name. A dot
// stands for any separator, because that is what most people's variables turn
// SASL_SSL into, and ignoring them would leave a listener less protected.
func spells(written, name string) bool {
	name = strings.ToLower(name)
	if len(written) != len(name) {
		return false
	}
	for i := range len(name) {
		if written[i] != name[i] && (written[i] != '.' || name[i] != '_' && name[i] != '-') {
			return false
		}
	}
	return true
}

// inForce returns the table, followed by the listeners' own settings.
func (c *Config) inForce() []setting {
	all := slices.Clone(settings)
	for _, key := range c.givenKeys() {
		if _, base, ok := splitScoped(key); ok {
			s := mustFind(base)
			s.name = key
			all = append(all, s)
		}
	}
	return all
}

// ForListener returns the settings as one listener has them. A key may start
// with a mechanism, as in plain.sasl.jaas.config. The first of these that is
// set wins: the listener's for the mechanism, the listener's, the node's.
func (c *Config) ForListener(listener string) auth.Lookup {
	return func(key string) (value, name string) {
		scoped := scopePrefix + strings.ToLower(listener+"."+key)
		_, base, ok := splitScoped(scoped)
		if !ok {
			return c.String(key), key
		}
		for _, wanted := range []string{scoped, scopePrefix + listener + "." + base} {
			if name, ok := c.givenAs(wanted); ok {
				return c.values[name], name
			}
		}
		if base == keyClientAuth && c.Protocol(listener) != auth.SSL {
			return "none", scoped // The node's value is for listeners that have no other way to know a client.
		}
		return c.values[base], base
	}
}

// givenAs returns the spelling in which a scoped key was given.
func (c *Config) givenAs(key string) (string, bool) {
	if exact := strings.ToLower(key); c.given[exact] {
		return exact, true
	}
	for _, given := range c.givenKeys() {
		if spells(given, key) {
			return given, true
		}
	}
	return "", false
}

// listenerOf returns the listener, among names, that a scope is for.
func listenerOf(scope string, names []string) (string, bool) {
	for _, name := range names {
		if spells(scope, name) || slices.ContainsFunc(mechanisms, func(m string) bool { return spells(scope, name+"."+m) }) {
			return name, true
		}
	}
	return "", false
}
