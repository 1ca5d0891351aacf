// Package secure gives the settings of a secured cluster and of its clients,
// for both test/cluster and test/proc.
package secure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/auth"
	"highwater/internal/auth/login"
	"highwater/test/pki"
)

// The users that every plan has. Both are super users.
const (
	Admin = "admin"
	Node  = "node"
)

// Secret is a part of every password, for a test to look for.
const Secret = "s3cret"

// Password returns a user's password.
func Password(user string) string { return user + "-" + Secret }

// Authority vouches for every node and user.
var Authority = sync.OnceValue(func() *pki.Authority { return pki.New("Test cluster") })

// Plan says how all of a cluster's listeners are secured. The zero Plan secures nothing.
type Plan struct {
	Protocol  auth.Protocol // SSL requires certificates, which name the users
	Mechanism string        // PLAIN if empty
	ACLs      bool
	Users     []string // besides Admin and Node
}

// ACLs is the cheapest plan in which users have names and permissions.
func ACLs(users ...string) Plan { return Plan{Protocol: auth.SASLPlaintext, ACLs: true, Users: users} }

// Full is TLS, SCRAM and ACLs.
func Full(users ...string) Plan {
	return Plan{Protocol: auth.SASLSSL, Mechanism: auth.ScramSHA256, ACLs: true, Users: users}
}

// Listener returns the name of the brokers' listener, which is its protocol.
func (p Plan) Listener() string { return string(cmp.Or(p.Protocol, auth.Plaintext)) }

func (p Plan) mechanism() string { return cmp.Or(p.Mechanism, auth.Plain) }

// Settings returns those of a node whose certificate names hosts.
func (p Plan) Settings(hosts ...string) map[string]string {
	s := map[string]string{}
	if p.Protocol != "" {
		s["listener.security.protocol.map"] = fmt.Sprintf("CONTROLLER:%s,%[1]s:%[1]s", p.Protocol)
	}
	if p.Protocol.TLS() {
		maps.Copy(s, Stores(Authority(), Authority().Issue("CN="+Node, hosts...)))
	}
	if p.Protocol == auth.SSL {
		s["ssl.client.auth"], s["ssl.principal.mapping.rules"] = "required", "RULE:^CN=(.*)$/$1/"
	}
	if p.Protocol.SASL() {
		var plain, scram []string
		for _, user := range slices.Concat([]string{Admin, Node}, p.Users) {
			plain = append(plain, fmt.Sprintf("user_%s=%q", user, Password(user)))
			scram = append(scram, fmt.Sprintf("%s=[name=%s,password=%s]", p.Mechanism, user, Password(user)))
		}
		if p.mechanism() != auth.Plain {
			s["highwater.sasl.initial.users"], plain = strings.Join(scram, ","), nil
		}
		s["sasl.enabled.mechanisms"], s["sasl.jaas.config"] = p.mechanism(), p.JAAS(Node, Password(Node), plain...)
	}
	if p.ACLs {
		s["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
		s["super.users"] = "User:" + Admin + ";User:" + Node
	}
	return s
}

// JAAS returns a value for sasl.jaas.config.
func (p Plan) JAAS(user, password string, options ...string) string {
	module := "scram.ScramLoginModule"
	if p.mechanism() == auth.Plain {
		module = "plain.PlainLoginModule"
	}
	return fmt.Sprintf("org.apache.kafka.common.security.%s required username=%q password=%q %s;", module, user, password, strings.Join(options, " "))
}

// Stores returns the settings that trust an authority, and show own unless that is nil.
func Stores(trusted *pki.Authority, own *pki.Identity) map[string]string {
	oneLine := func(pem []byte) string { return strings.Join(strings.Fields(string(pem)), " ") }
	s := map[string]string{"ssl.truststore.type": "PEM", "ssl.truststore.certificates": oneLine(trusted.ChainPEM())}
	if own != nil {
		s["ssl.keystore.type"], s["ssl.keystore.key"], s["ssl.keystore.certificate.chain"] = "PEM", oneLine(own.KeyPEM()), oneLine(own.ChainPEM())
	}
	return s
}

// Properties returns those of a Kafka client that is user.
func (p Plan) Properties(user string) map[string]string {
	properties := map[string]string{}
	switch p.Protocol {
	case auth.SSL:
		properties = Stores(Authority(), Authority().Issue("CN="+user))
	case auth.SASLSSL:
		properties = Stores(Authority(), nil)
	}
	if p.Protocol.SASL() {
		properties["sasl.mechanism"], properties["sasl.jaas.config"] = p.mechanism(), p.JAAS(user, Password(user))
	}
	properties["security.protocol"] = p.Listener()
	return properties
}

// CommandConfig writes Properties to a file, and returns its path.
func (p Plan) CommandConfig(t testing.TB, user string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), user+".properties")
	if err := os.WriteFile(path, []byte(strings.Join(Lines(p.Properties(user)), "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Lines returns settings as "key=value", in order.
func Lines(settings map[string]string) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		lines = append(lines, key+"="+settings[key])
	}
	return lines
}

// Login returns what secures user's connections.
func (p Plan) Login(user string) *login.Client {
	client, err := login.FromProperties(p.Properties(user))
	if err != nil {
		panic(err) // Only a mistaken Plan does this.
	}
	return client
}

// Options returns those of a franz-go client that is user. dial is nil for TCP.
func (p Plan) Options(user string, dial func(ctx context.Context, network, address string) (net.Conn, error)) []kgo.Opt {
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	client := p.Login(user)
	options := []kgo.Opt{kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		host, _, _ := net.SplitHostPort(address)
		return client.Encrypt(ctx, socket, host)
	})}
	if client.Mechanism != nil {
		options = append(options, kgo.SASL(client.Mechanism))
	}
	return options
}
