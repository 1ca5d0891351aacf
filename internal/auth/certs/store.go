// Package certs turns Kafka's ssl.* settings into TLS configurations, keeps them
// up with renewed files, and names whoever shows a certificate. A renewal that
// cannot be read leaves the old store in force, and no error holds a secret.
package certs

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"sync/atomic"

	"highwater/internal/auth"
)

// Store is the TLS side of one listener or one client.
type Store struct {
	policy     policy
	clientAuth tls.ClientAuthType
	checksHost bool
	rules      rules

	keySource   source
	trustSource source
	keys        atomic.Pointer[keyring]
	trust       atomic.Pointer[trust]
}

// keyring is what a key store holds. It is empty if there is none.
type keyring struct {
	read    content
	entries []tls.Certificate
}

// trust is what a trust store holds.
type trust struct {
	read        content
	authorities []*x509.Certificate
	pool        *x509.CertPool // nil for the system's
}

// setting is a value, and the key to blame for it.
type setting struct{ value, name string }

func (s setting) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", s.name, fmt.Errorf(format, args...))
}

// Load reads the settings and the stores that they name. An error starts with
// the key at fault, and holds no secret.
//
// An empty value means Kafka's default, but for
// ssl.endpoint.identification.algorithm, where it turns the check off. For that
// key, lookup answers either "https" or no name when it is unset.
func Load(lookup auth.Lookup) (*Store, error) {
	get := func(key string) setting {
		value, name := lookup(key)
		return setting{value, cmp.Or(name, key)}
	}
	algorithm, name := lookup("ssl.endpoint.identification.algorithm")
	s := &Store{
		checksHost: algorithm != "" || name == "",
		keySource: source{
			location: get("ssl.keystore.location"), password: get("ssl.keystore.password"),
			key: get("ssl.keystore.key"), keyPassword: get("ssl.key.password"), certificates: get("ssl.keystore.certificate.chain"),
		},
		trustSource: source{
			location: get("ssl.truststore.location"), password: get("ssl.truststore.password"),
			certificates: get("ssl.truststore.certificates"),
		},
	}
	var err error
	if s.policy, err = parsePolicy(get("ssl.enabled.protocols"), get("ssl.cipher.suites")); err != nil {
		return nil, err
	}
	if s.clientAuth, err = parseClientAuth(get("ssl.client.auth")); err != nil {
		return nil, err
	}
	if s.rules, err = parseRules(get("ssl.principal.mapping.rules")); err != nil {
		return nil, err
	}
	if _, err := s.ReloadKeys(); err != nil {
		return nil, err
	}
	if _, err := s.ReloadTrust(); err != nil {
		return nil, err
	}
	return s, nil
}

func parseClientAuth(s setting) (tls.ClientAuthType, error) {
	switch strings.ToLower(s.value) {
	case "", "none":
		return tls.NoClientCert, nil
	case "requested":
		return tls.VerifyClientCertIfGiven, nil
	case "required":
		return tls.RequireAndVerifyClientCert, nil
	}
	return 0, s.errorf("%q is not none, requested or required", s.value)
}

// CanServe returns an error unless there is a certificate to show.
func (s *Store) CanServe() error {
	if len(s.keys.Load().entries) == 0 {
		return s.keySource.location.errorf("a listener that speaks TLS needs a key store, or ssl.keystore.key")
	}
	return nil
}

// Server returns a listener's configuration. Each handshake uses the stores as they are then.
func (s *Store) Server() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := s.config()
		config.ClientAuth, config.ClientCAs = s.clientAuth, s.trust.Load().pool
		config.VerifyConnection = s.policy.checkSuite
		return config, nil
	}}
}

// Client returns the configuration for one connection to host. It holds the
// stores as they are now, so ask again for each dial.
func (s *Store) Client(host string) *tls.Config {
	config, roots := s.config(), s.trust.Load().pool
	config.ServerName = host
	// Go's own check is replaced, not dropped: it can neither leave the name out nor match it as Java does.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		err := verifyChain(state.PeerCertificates, roots)
		if err == nil && s.checksHost {
			err = verifyHost(state.PeerCertificates[0], cmp.Or(host, state.ServerName))
		}
		if err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return s.policy.checkSuite(state)
	}
	return config
}

func (s *Store) config() *tls.Config {
	return &tls.Config{
		Certificates: s.keys.Load().entries,
		MinVersion:   s.policy.min, MaxVersion: s.policy.max, CipherSuites: s.policy.suites,
		// With no resumption, no session outlives the trust that let it in. Kafka's connections are long.
		SessionTicketsDisabled: true,
		// A frame is of no use until it is whole, so small first records would only cost.
		DynamicRecordSizingDisabled: true,
	}
}

// Principal names the client of a finished handshake: auth.Anonymous if it showed no certificate.
func (s *Store) Principal(state tls.ConnectionState) (auth.Principal, error) {
	if len(state.VerifiedChains) == 0 {
		return auth.Anonymous, nil
	}
	subject, err := spellSubject(state.PeerCertificates[0].RawSubject)
	if err != nil {
		return "", err
	}
	name, err := s.rules.apply(subject)
	if err != nil {
		return "", err
	}
	return auth.User(name), nil
}
