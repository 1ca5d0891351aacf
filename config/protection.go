package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"highwater/internal/auth"
	"highwater/internal/topicconfig"
)

const pemBegin, pemEnd = "-----BEGIN ", "-----END "

// secretText matches a secret that may have been put where the name of its file belongs.
var secretText = regexp.MustCompile(`PRIVATE KEY-----|LoginModule\s+required`)

// Authorizes reports whether access control is on.
func (c *Config) Authorizes() bool { return c.String(keyAuthorizer) != "" }

// Authenticates reports whether any of this node's listeners turns strangers away.
func (c *Config) Authenticates() bool {
	return slices.ContainsFunc(c.ownListeners(), func(name string) bool {
		clientAuth, _ := c.ForListener(name)(keyClientAuth)
		return c.Protocol(name).SASL() || c.Protocol(name).TLS() && clientAuth == "required"
	})
}

// checkProtection refuses to run with less protection than was asked for. The
// stores and JAAS text are checked when the node reads them.
func (c *Config) checkProtection() error {
	for _, key := range c.ignoredKeys() {
		if c.values[key] != "" && !c.Authorizes() && closestKey(key) == keyAuthorizer {
			return invalid(printable(key), "looks like %s, without which every client could do everything; correct it or remove it", keyAuthorizer)
		}
		// The lines of a private key would each be shown, as the name of an unknown setting.
		if line := strings.ToUpper(key + " " + c.values[key]); strings.Contains(line, pemEnd) && !strings.Contains(line, pemBegin) {
			return invalid(keyInlineKey, "or another setting has PEM text that runs over lines; end each but the last with a backslash")
		}
	}
	for _, s := range c.inForce() {
		if s.Type != topicconfig.Password && secretText.MatchString(c.values[s.name]) {
			return invalid(s.name, "would be shown to others, but holds a private key or a login module; those go in %s and %s", keyInlineKey, keyJAAS)
		}
		if c.values["config.providers"] != "" && s.Type == topicconfig.Password && strings.Contains(c.values[s.name], "${") {
			return invalid(s.name, "refers to one of config.providers, which are not supported; give the secret itself, in the file or in a variable")
		}
	}
	for _, name := range c.ownListeners() {
		if err := c.checkListenerProtection(name); err != nil {
			return err
		}
	}
	if c.Bool(keyHTTPTLS) {
		return c.checkHasKey(HTTPListener)
	}
	return nil
}

func (c *Config) checkListenerProtection(name string) error {
	protocol, isController := c.Protocol(name), c.isControllerName(name)
	bound := c.IsController() || !isController

	const bitnamiGuard = "ALLOW_PLAINTEXT_LISTENER"
	forbidden := !slices.Contains([]string{"", "yes", "true", "1"}, strings.ToLower(lookupVariable(c.environ, bitnamiGuard)))
	if forbidden && protocol == auth.Plaintext && !isController {
		return invalid(bitnamiGuard, "forbids %s, which the listener %s uses; secure that, or set this to yes", plaintext, name)
	}
	if protocol.TLS() && bound {
		if err := c.checkHasKey(name); err != nil {
			return err
		}
	}
	if !protocol.SASL() {
		return nil
	}
	choices := strings.Join(mechanisms, ", ")
	enabled := c.Mechanisms(name)
	if _, key := c.ForListener(name)(keyMechanisms); bound {
		if len(enabled) == 0 {
			return invalid(key, "must list what clients log in to %s with, among %s", name, choices)
		}
		for _, mechanism := range enabled {
			if !slices.Contains(mechanisms, mechanism) {
				return invalid(key, "%.40q is not supported; choose among %s", mechanism, choices)
			}
		}
	}
	if name == c.interBroker || name == c.controllerListener {
		switch mechanism, key := c.LoginMechanism(name); {
		case !slices.Contains(mechanisms, mechanism):
			return invalid(key, "must be one of %s to log in to %s, not %.40q", choices, name, mechanism)
		case bound && !slices.Contains(enabled, mechanism):
			return invalid(key, "%s is not in the %s of the listener %s", mechanism, keyMechanisms, name)
		}
	}
	return nil
}

func (c *Config) checkHasKey(listener string) error {
	lookup := c.ForListener(listener)
	store, key := lookup(keyKeyStore)
	if inline, _ := lookup(keyInlineKey); store == "" && inline == "" {
		return invalid(key, "is needed, or else %s, because the listener %s speaks TLS", keyInlineKey, listener)
	}
	return nil
}

// warnOfIdleProtection points out what looks like protection and gives none.
func (c *Config) warnOfIdleProtection() {
	c.warnOfOpenController()
	c.warnOfPublicTrust()
	for _, key := range c.givenKeys() {
		if reason := c.whyIdle(key); reason != "" && c.values[key] != "" {
			c.warn(printable(cmp.Or(c.variableOf(key), key)), "has no effect, because %s", reason)
		}
	}
	if c.String(keyHTTPPassword) != "" && !c.Bool(keyHTTPTLS) {
		if addr, err := parseAddress(c.String(keyHTTPAddress)); err == nil && !addr.isLoopback() {
			c.warn(keyHTTPPassword, "crosses the network in the clear; set %s=true", keyHTTPTLS)
		}
	}
}

// warnOfOpenController is for a listener that is in the clear because nobody thought of it.
func (c *Config) warnOfOpenController() {
	for _, l := range c.listeners {
		_, chosen := c.protocols[strings.ToUpper(l.Name)]
		bound, _ := parseAddress(l.BindAddress)
		if l.Controller && !chosen && c.Protocol(l.Name) == auth.Plaintext && !bound.isLoopback() && c.Authenticates() {
			c.warn(keyProtocolMap, "has no entry for %s, so anybody who reaches %s can act as a node without authenticating", l.Name, l.BindAddress)
		}
	}
}

// warnOfPublicTrust is for a listener that would take any certificate that money can buy.
func (c *Config) warnOfPublicTrust() {
	for _, l := range c.listeners {
		lookup := c.ForListener(l.Name)
		clientAuth, _ := lookup(keyClientAuth)
		store, key := lookup(keyTrustStore)
		if inline, _ := lookup(keyInlineTrust); c.Protocol(l.Name).TLS() && clientAuth != "none" && store == "" && inline == "" {
			c.warn(key, "is not set, so %s accepts a client's certificate from any authority that the system trusts", l.Name)
		}
	}
}

func (c *Config) whyIdle(key string) string {
	among := func(settings []setting) bool {
		return slices.ContainsFunc(settings, func(s setting) bool { return s.name == key })
	}
	listeners, subject := c.usableListeners(), "no listener uses "
	if c.Bool(keyHTTPTLS) {
		listeners = append(listeners, HTTPListener)
	}
	if scope, base, scoped := splitScoped(key); scoped {
		listener, ok := listenerOf(scope, listeners)
		if !ok {
			return "this node has no such listener or mechanism"
		}
		key, listeners, subject = base, []string{listener}, "the listener "+listener+" does not use "
	} else if key == keyClientAuth && c.values[key] != "none" && !c.anyUses(listeners, func(p auth.Protocol) bool { return p == auth.SSL }) {
		return "no listener uses SSL; one that uses SASL_SSL heeds only " + scopePrefix + "NAME." + key
	}
	switch {
	case among(tlsSettings) && !c.anyUses(listeners, auth.Protocol.TLS) && !slices.Contains(listeners, HTTPListener):
		return subject + "TLS"
	case among(saslSettings) && key != keyInitialUsers && !c.anyUses(listeners, auth.Protocol.SASL):
		return subject + "SASL"
	case among(aclSettings) && !c.Authorizes():
		return keyAuthorizer + " is not set"
	case key == keyHTTPUser && c.String(keyHTTPPassword) == "":
		return keyHTTPPassword + " is not set"
	case key == keyHTTPAnonymous && c.Bool(key) && c.String(keyHTTPPassword) != "":
		return keyHTTPPassword + " is set"
	}
	return ""
}
