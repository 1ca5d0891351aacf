package certs

import (
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"strings"
	"testing"
	"time"

	"highwater/internal/auth"
	"highwater/test/pki"
)

type settings = map[string]string

func tryLoad(layers ...settings) (*Store, error) {
	all := settings{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return Load(func(key string) (value, name string) {
		if value, ok := all[key]; ok {
			return value, key
		}
		return "", ""
	})
}

func load(t *testing.T, layers ...settings) *Store {
	t.Helper()
	store, err := tryLoad(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

// pipe is buffered, since an end that refuses sends its alert while the other is still writing.
func pipe() (near, far net.Conn) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	far = must(net.Dial("tcp", listener.Addr().String()))
	return must(listener.Accept()), far
}

// shake returns what each end knows after a handshake.
func shake(server, client *tls.Config) (atServer, atClient tls.ConnectionState, err error) {
	near, far := pipe()
	refused := make(chan error)
	go func() {
		conn := tls.Client(far, client)
		err := conn.Handshake()
		atClient = conn.ConnectionState()
		if err == nil {
			_, _ = io.Copy(io.Discard, conn) // Takes a ticket or an alert.
		}
		far.Close()
		refused <- err
	}()
	conn := tls.Server(near, server)
	err = conn.Handshake()
	near.Close()
	err = errors.Join(err, <-refused)
	return conn.ConnectionState(), atClient, err
}

var requireCertificate = settings{"ssl.client.auth": "required"}

func TestEachFormatServesBothEnds(t *testing.T) {
	root := pki.New("root")
	issuer := root.Intermediate("issuer")
	for _, format := range []pki.Format{pki.PEM, pki.PKCS12, pki.JKS} {
		t.Run(string(format), func(t *testing.T) {
			misnamed := settings{"ssl.keystore.type": "JKS", "ssl.truststore.type": "PEM"}
			server := load(t, root.Settings(t, format, issuer.Issue("CN=node", "kafka")), requireCertificate, misnamed)
			client := load(t, root.Settings(t, format, issuer.Issue("CN=billing,O=Acme,OU=Money")))
			state, _, err := shake(server.Server(), client.Client("kafka"))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := server.Principal(state); got != auth.User("CN=billing,O=Acme,OU=Money") {
				t.Errorf("the client is %q, %v", got, err)
			}
		})
	}
}

func TestWhoIsLetInUnderEachClientAuth(t *testing.T) {
	ca := pki.New("ca")
	stores := ca.Settings(t, pki.PEM, ca.Issue("CN=node", "kafka"))
	clients := map[string]*pki.Identity{
		"none": nil, "trusted": ca.Issue("CN=a"), "untrusted": pki.New("ca").Issue("CN=a"),
		"expired": ca.IssueBetween(time.Unix(0, 0), time.Unix(1, 0), "CN=a"),
	}
	for clientAuth, admitted := range map[string]map[string]auth.Principal{
		"none":      {"none": auth.Anonymous, "trusted": auth.Anonymous, "untrusted": auth.Anonymous, "expired": auth.Anonymous},
		"requested": {"none": auth.Anonymous, "trusted": "User:CN=a"},
		"required":  {"trusted": "User:CN=a"},
	} {
		server := load(t, stores, settings{"ssl.client.auth": clientAuth})
		for name, shown := range clients {
			client := ca.Client(shown)
			client.ServerName = "kafka"
			var got auth.Principal
			state, _, err := shake(server.Server(), client)
			if err == nil {
				got, err = server.Principal(state)
			}
			if got != admitted[name] {
				t.Errorf("%s: a client with a certificate that is %s became %q (%v)", clientAuth, name, got, err)
			}
		}
	}
}

func TestAClientChecksTheAuthorityAndTheName(t *testing.T) {
	ca := pki.New("ca")
	anyName := settings{"ssl.endpoint.identification.algorithm": ""}
	for name, c := range map[string]struct {
		shown  *pki.Identity
		host   string
		client settings
		want   bool
	}{
		"a listed address":             {ca.Issue("CN=x", "10.0.0.1"), "10.0.0.1", nil, true},
		"a common name alone":          {ca.Issue("CN=kafka"), "kafka", nil, true},
		"a common name beside others":  {ca.Issue("CN=kafka", "other"), "kafka", nil, false},
		"an address as a common name":  {ca.Issue("CN=10.0.0.1"), "10.0.0.1", nil, false},
		"no name to check":             {ca.Issue("CN=x", "other"), "", nil, false},
		"another name, unchecked":      {ca.Issue("CN=x", "other"), "kafka", anyName, true},
		"another authority, unchecked": {pki.New("ca").Issue("CN=x", "kafka"), "kafka", anyName, false},
	} {
		server, client := load(t, ca.Settings(t, pki.PEM, c.shown)), load(t, ca.Settings(t, pki.PEM, nil), c.client)
		_, _, err := shake(server.Server(), client.Client(c.host))
		if refused := errors.As(err, new(*tls.CertificateVerificationError)); (err == nil) != c.want || refused == c.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestVersionsAndSuites(t *testing.T) {
	const aes128, aes256, ecdhe = "TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"
	ca := pki.New("ca")
	stores := ca.Settings(t, pki.PEM, ca.Issue("CN=kafka", "kafka"))
	for _, c := range []struct {
		protocols, suites string
		clientMax, want   uint16 // want is 0 for a refusal
	}{
		{"", "", tls.VersionTLS13, tls.VersionTLS13},
		{"", "", tls.VersionTLS12, tls.VersionTLS12},
		{"TLSv1.2, TLSv1.1, TLSv1", "", tls.VersionTLS13, tls.VersionTLS12},
		{"TLSv1.2, TLSv1.1, TLSv1", "", tls.VersionTLS11, 0},
		{"TLSv1.3", "", tls.VersionTLS12, 0},
		{"", aes128 + ",TLS_CHACHA20_POLY1305_SHA256", tls.VersionTLS13, tls.VersionTLS13},
		{"", aes128, tls.VersionTLS12, 0},
		{"", aes256 + ",TLS_DHE_RSA_WITH_AES_256_GCM_SHA384," + ecdhe, tls.VersionTLS13, tls.VersionTLS12},
	} {
		client := ca.Client(nil)
		client.ServerName, client.MinVersion, client.MaxVersion = "kafka", tls.VersionTLS10, c.clientMax
		state, _, err := shake(load(t, stores, settings{"ssl.enabled.protocols": c.protocols, "ssl.cipher.suites": c.suites}).Server(), client)
		suite := tls.CipherSuiteName(state.CipherSuite)
		if (err != nil) != (c.want == 0) || err == nil && (state.Version != c.want || c.suites != "" && !strings.Contains(c.suites, suite)) {
			t.Errorf("%+v: settled on %s with %s, %v", c, tls.VersionName(state.Version), suite, err)
		}
	}
}
