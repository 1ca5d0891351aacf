package server

import (
	"bytes"
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/auth"
	"highwater/internal/auth/sasl"
	"highwater/internal/auth/users"
	"highwater/internal/metadata"
)

// recording is a connection that says what it was given and hangs up, and the
// listener that accepts it once.
type recording struct {
	net.Conn // for addresses and deadlines
	said     *bytes.Reader
	accepted bool
	closed   func()
}

func (r *recording) Read(p []byte) (int, error)  { return r.said.Read(p) }
func (r *recording) Write(p []byte) (int, error) { return len(p), nil }
func (r *recording) Addr() net.Addr              { return r.LocalAddr() }
func (r *recording) Close() error                { r.closed(); return nil }

func (r *recording) Accept() (net.Conn, error) {
	if r.accepted {
		return nil, net.ErrClosed
	}
	r.accepted = true
	return r, nil
}

// witness is a Router that notes who got a request other than ApiVersions served.
type witness struct{ callers []auth.Principal }

func (w *witness) Route(_ *Listener, key, version int16) (*Route, error) {
	flexible := key == kmsg.SASLAuthenticate.Int16() && version >= 2
	return &Route{Class: Class(uint16(key) % 3), Flexible: flexible, Serve: func(_ context.Context, call *Call) (Reply, error) {
		if key != kmsg.ApiVersions.Int16() {
			w.callers = append(w.callers, call.Identity.Principal)
		}
		return nil, nil
	}}, nil
}

func aliceOnly(t testing.TB) *sasl.Realm {
	images, loaded := metadata.NewStore(), make(chan struct{})
	close(loaded)
	nobody := struct {
		*users.Directory
		*users.Decoys
	}{&users.Directory{Image: images.Image, Ready: loaded}, &users.Decoys{Image: images.Image}}
	realm, err := sasl.Load(func(key string) (string, string) {
		return map[string]string{
			"sasl.server.max.receive.size": "4096", "connection.failed.authentication.delay.ms": "0",
			"plain.connections.max.reauth.ms": "3600000", "scram-sha-256.connections.max.reauth.ms": "0",
			"plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required user_alice="secret";`,
		}[key], key
	}, "TEST", []string{auth.Plain, auth.ScramSHA256}, nobody)
	if err != nil {
		t.Fatal(err)
	}
	return realm
}

// callersOf plays bytes to a SASL listener.
func callersOf(t testing.TB, realm *sasl.Realm, input []byte) []auth.Principal {
	near, far := net.Pipe()
	defer near.Close()
	defer far.Close()
	router, closed := new(witness), make(chan struct{})
	s := New(roomy, router, zap.NewNop())
	s.AdmitClients()
	socket := &recording{Conn: far, said: bytes.NewReader(input), closed: sync.OnceFunc(func() { close(closed) })}
	s.Serve(socket, Listener{Name: "TEST", Clients: true, Nodes: true, Protocol: auth.SASLPlaintext, SASL: realm})
	select {
	case <-closed:
	case <-time.After(patience):
		t.Error("the connection stayed open")
	}
	s.Close()
	return router.callers
}

func FuzzLogin(f *testing.F) {
	const password = "\x00alice\x00secret"
	request := func(r kmsg.Request) []byte { return kmsg.NewRequestFormatter().AppendRequest(nil, r, 1) }
	handshake := func(version int16, mechanism string) []byte {
		return request(&kmsg.SASLHandshakeRequest{Version: version, Mechanism: mechanism})
	}
	token := func(version int16, text string) []byte {
		return request(&kmsg.SASLAuthenticateRequest{Version: version, SASLAuthBytes: []byte(text)})
	}
	realm, work := aliceOnly(f), request(new(kmsg.MetadataRequest))
	for _, good := range [][]byte{
		slices.Concat(request(new(kmsg.ApiVersionsRequest)), handshake(1, auth.Plain), token(2, password), work),
		slices.Concat(handshake(0, auth.Plain), kbin.AppendBytes(nil, []byte(password)), work),
		slices.Concat(handshake(1, auth.Plain), token(0, password), handshake(1, auth.Plain), token(1, password), work),
	} {
		if len(callersOf(f, realm, good)) != 1 {
			f.Errorf("%q was not served", good)
		}
		f.Add(good)
	}
	f.Add(work)
	f.Add(slices.Concat(handshake(1, auth.Plain), token(1, "\x00alice\x00guess"), work))
	f.Add(slices.Concat(handshake(1, auth.ScramSHA256), token(2, "n,,n=alice,r=abc"), work))
	f.Add(slices.Concat(handshake(0, auth.ScramSHA256), kbin.AppendBytes(nil, []byte("n,,n=alice,r=abc")), work))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, caller := range callersOf(t, realm, input) {
			if caller != "User:alice" || !bytes.Contains(input, []byte(password)) {
				t.Fatalf("%s was served", caller)
			}
		}
	})
}
