package login

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"

	"highwater/internal/auth"
	"highwater/internal/auth/certs"
	"highwater/internal/auth/jaas"
)

// FromProperties reads the properties of a Kafka client. An error starts with
// the key at fault, and holds no secret.
func FromProperties(properties map[string]string) (*Client, error) {
	lookup := func(key string) (value, name string) {
		if value, set := properties[key]; set {
			return strings.TrimSpace(value), key
		}
		return "", ""
	}
	named, _ := lookup("security.protocol")
	protocol := cmp.Or(auth.Protocol(strings.ToUpper(named)), auth.Plaintext)
	if protocol != auth.Plaintext && !protocol.TLS() && !protocol.SASL() {
		return nil, fmt.Errorf("security.protocol: %.40q is not %s, %s, %s or %s", named, auth.Plaintext, auth.SSL, auth.SASLPlaintext, auth.SASLSSL)
	}
	client := new(Client)
	if protocol.TLS() {
		store, err := certs.Load(lookup)
		if err != nil {
			return nil, err
		}
		client.TLS = store.Client
	}
	if protocol.SASL() {
		var err error
		if client.Mechanism, err = clientMechanism(lookup); err != nil {
			return nil, err
		}
	}
	return client, nil
}

func clientMechanism(lookup auth.Lookup) (sasl.Mechanism, error) {
	named, _ := lookup("sasl.mechanism")
	named = cmp.Or(strings.ToUpper(named), "GSSAPI") // Kafka's default.
	if err := CheckMechanism(named); err != nil {
		return nil, fmt.Errorf("sasl.mechanism: %w", err)
	}
	text, _ := lookup("sasl.jaas.config")
	name, password, err := readLogin(text, named)
	if err != nil {
		return nil, fmt.Errorf("sasl.jaas.config: %w", err)
	}
	return Password(named, name, password)
}

func readLogin(text, mechanism string) (name, password string, err error) {
	missing := errors.New(`needs a login module with username="..." and password="..."`)
	if text == "" {
		return "", "", missing
	}
	modules, err := jaas.Parse(text)
	if err != nil {
		return "", "", err
	}
	options, err := jaas.Choose(modules, mechanism)
	if err != nil {
		return "", "", err
	}
	name, password, ok := options.Login()
	if !ok {
		return "", "", missing
	}
	return name, password, nil
}
