package interop

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/test/pki"
	"highwater/test/proc"
)

// route is where a client finds a cluster, and how it proves who it is.
type route struct {
	bootstrap []string

	authority        string      // The path of PEM; "" for no TLS.
	certificate, key string      // Paths of PEM, if the client shows a certificate.
	keyStore         string      // The same in PKCS#12 or JKS, under pki.Password.
	tls              *tls.Config // The same for a client in Go.

	mechanism, user, password string // "" for no SASL.
}

func inTheClear(c *proc.Cluster) route { return route{bootstrap: c.Bootstrap()} }

// through narrows the route to one broker, from which a client learns of the others.
func (r route) through(broker int) route {
	r.bootstrap = r.bootstrap[broker : broker+1]
	return r
}

func (r route) servers() string { return strings.Join(r.bootstrap, ",") }

func (r route) protocol() string {
	protocol := "PLAINTEXT"
	if r.authority != "" {
		protocol = "SSL"
	}
	if r.mechanism != "" {
		protocol = "SASL_" + protocol
	}
	return protocol
}

// settings are one library's, by its own names. An empty one is left out.
type settings map[string]string

func (s settings) given() settings {
	maps.DeleteFunc(s, func(_, value string) bool { return value == "" })
	return s
}

func (s settings) json() string {
	encoded, _ := json.Marshal(s.given()) // Strings always encode.
	return string(encoded)
}

func (s settings) pairs() (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(s.given())) {
		pairs = append(pairs, key+"="+s[key])
	}
	return pairs
}

func (r route) forJava() settings {
	s := settings{"bootstrap.servers": r.servers(), "security.protocol": r.protocol(), "sasl.mechanism": r.mechanism}
	if r.authority != "" {
		s["ssl.truststore.type"], s["ssl.truststore.location"] = "PEM", r.authority
	}
	if r.keyStore != "" {
		s["ssl.keystore.location"], s["ssl.keystore.password"] = r.keyStore, pki.Password
	}
	if r.mechanism != "" {
		module := "scram.ScramLoginModule"
		if r.mechanism == "PLAIN" {
			module = "plain.PlainLoginModule"
		}
		s["sasl.jaas.config"] = fmt.Sprintf("org.apache.kafka.common.security.%s required username=%q password=%q;", module, r.user, r.password)
	}
	return s
}

func (r route) forLibrdkafka() settings {
	return settings{
		"bootstrap.servers": r.servers(), "security.protocol": r.protocol(),
		"ssl.ca.location": r.authority, "ssl.certificate.location": r.certificate, "ssl.key.location": r.key,
		"sasl.mechanisms": r.mechanism, "sasl.username": r.user, "sasl.password": r.password,
	}
}

func (r route) forKafkaPython() settings {
	return settings{
		"bootstrap_servers": r.servers(), "security_protocol": r.protocol(), "ssl_cafile": r.authority,
		"sasl_mechanism": r.mechanism, "sasl_plain_username": r.user, "sasl_plain_password": r.password,
	}
}

func (r route) forKafkaJS() settings {
	return settings{"brokers": r.servers(), "authority": r.authority, "mechanism": r.mechanism, "username": r.user, "password": r.password}
}
