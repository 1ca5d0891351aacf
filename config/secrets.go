package config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"highwater/internal/auth"
)

// secretsDir is where the apache/kafka and Confluent images look for stores and their passwords.
const secretsDir = "/etc/kafka/secrets"

const jvmOptions = "KAFKA_OPTS"

// jaasOption matches the option among those that names a JAAS file.
var jaasOption = regexp.MustCompile(`-Djava\.security\.auth\.login\.config==?("[^"]*"|'[^']*'|[^\s"']+)`)

// credentialKeys matches the keys that the images' variables for key stores and
// users turn into. Those that a listener needs are replaced by Kafka's keys.
var credentialKeys = regexp.MustCompile(
	`^(ssl\.\w+\.(filename|credentials)|tls\..*|(client|controller|inter\.broker|certificate)\.(users?|passwords?)(\.file)?|client\.listener\.name)$`)

// adoptImageSecrets does what the other images' start scripts do with their
// variables for key stores and users. It reads no file that no listener needs.
func (c *Config) adoptImageSecrets() error {
	if options := jaasOption.FindAllStringSubmatch(lookupVariable(c.environ, jvmOptions), -1); options != nil {
		c.imply(keyJAASFile, filepath.Join(c.root, strings.Trim(options[len(options)-1][1], `"'`)), jvmOptions)
	}
	listeners := c.usableListeners()
	if c.anyUses(listeners, auth.Protocol.TLS) || c.Bool(keyHTTPTLS) {
		if err := c.adoptSecretsDir(); err != nil {
			return err
		}
		if err := c.adoptBitnamiStores(); err != nil {
			return err
		}
	}
	if c.anyUses(listeners, auth.Protocol.SASL) {
		return c.adoptBitnamiUsers()
	}
	return nil
}

func (c *Config) adoptSecretsDir() error {
	for _, v := range []struct {
		from, to string
		read     bool // The file holds the value, and is not itself the value.
	}{
		{"ssl.keystore.filename", keyKeyStore, false},
		{"ssl.truststore.filename", keyTrustStore, false},
		{"ssl.keystore.credentials", keyKeyStorePassword, true},
		{"ssl.key.credentials", keyKeyPassword, true},
		{"ssl.truststore.credentials", keyTrustStorePassword, true},
	} {
		name, origin := c.take(v.from)
		if name == "" {
			continue
		}
		value := filepath.Join(c.root, secretsDir, name)
		if v.read {
			var err error
			if value, err = readSecret(value, v.from); err != nil {
				// The name stays out, since the password itself is often put in its place.
				if failure, ok := errors.AsType[*fs.PathError](err); ok {
					return invalid(v.from, "must name the file in %s that holds the password: %w", secretsDir, failure.Err)
				}
				return err
			}
		}
		c.imply(v.to, value, origin)
	}
	return nil
}

// take returns a key that only an image's scripts know, which then no longer counts as ignored.
func (c *Config) take(key string) (value, origin string) {
	delete(c.given, key)
	return c.values[key], c.origins[key]
}

// imply sets a key on behalf of a variable, unless another variable or an override names the key itself.
func (c *Config) imply(key, value, origin string) {
	if spelt, given := c.givenAs(key); given {
		if c.origins[spelt] != originFile {
			return
		}
		key = spelt
	}
	key = strings.ToLower(key)
	c.values[key], c.origins[key], c.given[key] = value, origin, true
}

// readSecret returns a file's text, without what editors add around it.
func readSecret(path, key string) (string, error) {
	data, err := readSmallFile(path)
	if err != nil {
		return "", invalid(key, "%w", err)
	}
	text, err := decodeText(data)
	if err != nil {
		return "", invalid(key, "%s: %w", path, err)
	}
	return strings.TrimSpace(text), nil
}
