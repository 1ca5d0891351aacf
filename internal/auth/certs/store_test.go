package certs

import (
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"testing"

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

// shake returns what each end knows after a handshake.
func shake(server, client *tls.Config) (atServer, atClient tls.ConnectionState, err error) {
	near, far := net.Pipe()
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
