package config

import (
	"regexp"
	"slices"
	"strings"
)

// credentialKeys matches the keys that the images' variables for key stores and
// users turn into. As in Kafka, they protect nothing until a listener's
// protocol asks for it, which checkProtocols refuses.
var credentialKeys = regexp.MustCompile(
	`^(ssl\.\w+\.(filename|credentials)|tls\..*|(client|controller|inter\.broker|certificate)\.(users?|passwords?)(\.file)?|client\.listener\.name)$`)

// checkProtection refuses what would be dangerous to ignore, besides a
// listener's protocol.
func (c *Config) checkProtection() error {
	if c.given[keyAuthorizer] {
		return invalid(keyAuthorizer, "access control is not supported, so every client could do everything; remove the setting to accept that")
	}
	for _, key := range c.ignoredKeys() {
		if c.values[key] != "" && closestKey(key) == keyAuthorizer {
			return invalid(printable(key), "looks like %s, and access control is not supported; remove the setting to accept that", keyAuthorizer)
		}
	}
	const bitnamiGuard = "ALLOW_PLAINTEXT_LISTENER"
	if value := strings.ToLower(lookupVariable(c.environ, bitnamiGuard)); !slices.Contains([]string{"", "yes", "true", "1"}, value) {
		return invalid(bitnamiGuard, "forbids %s, which is the only protocol that is supported; set it to yes to accept that", plaintext)
	}
	if strings.Contains(lookupVariable(c.environ, "KAFKA_OPTS"), "java.security.auth.login.config") {
		c.warn("KAFKA_OPTS", "names a JAAS file, which is not read: no listener authenticates its clients")
	}
	return nil
}
