package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"highwater/internal/auth"
	"highwater/internal/auth/certs"
	"highwater/internal/vfs"
	"highwater/test/memnet"
	"highwater/test/pki"
)

var authority = pki.New("ca")

// tlsListener requires certificates, and knows only those of one organisation.
func tlsListener(t *testing.T) Listener {
	settings := authority.Settings(t, pki.PEM, authority.Issue("CN=node", "kafka"))
	settings["ssl.client.auth"], settings["ssl.principal.mapping.rules"] = "required", "RULE:^CN=(.*),O=Acme$/$1/"
	store, err := certs.Load(func(key string) (string, string) { return settings[key], key })
	if err != nil {
		t.Fatal(err)
	}
	return Listener{Name: "TEST", Clients: true, Protocol: auth.SSL, TLS: store}
}

// writeCounter counts the writes to all the connections that it accepts.
type writeCounter struct {
	net.Listener
	writes atomic.Int64
}

type countedConn struct {
	net.Conn
	writes *atomic.Int64
}

func (l *writeCounter) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return countedConn{socket, &l.writes}, err
}

func (c countedConn) Write(data []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(data)
}

func loopback(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func startTLS(t *testing.T, l net.Listener) *fixture {
	f := newFixture(t, roomy)
	f.address = l.Addr().String()
	f.Serve(l, tlsListener(t))
	f.AdmitClients()
	return f
}

func (c client) showing(own *pki.Identity) client {
	config := authority.Client(own)
	config.ServerName = "kafka"
	return client{tls.Client(c.Conn, config), c.t}
}

var billing = authority.Issue("CN=billing,O=Acme")

func TestFramesOfAnySizeCrossTLS(t *testing.T) {
	c := startTLS(t, loopback(t)).dial().showing(billing)
	for i, size := range []int{1, recordBytes - 8, recordBytes - 7, gatherBytes, 3 << 20} {
		c.roundTrip(keyBulk, int32(i), body(doEcho, size))
	}
}

func TestAReplyOverTLSTakesFewWrites(t *testing.T) {
	const regions, regionBytes = 32, sendfileBytes + 1
	content := body(0, regions*regionBytes)
	bothWays(t, content, func(t *testing.T, file vfs.File, _ *atomic.Int64, _ bool) {
		counter := &writeCounter{Listener: loopback(t)}
		f := startTLS(t, counter)
		var parts []*testRegion
		var want []byte
		for offset := 0; offset < len(content); offset += regionBytes {
			parts = append(parts, &testRegion{file: file, offset: offset, length: regionBytes})
			want = append(append(want, content[offset:][:regionBytes]...), '|')
		}
		f.replyWith("|", parts...)
		c := f.dial().showing(billing)
		c.roundTrip(keyBulk, 1, body(doEcho, 5))

		before := counter.writes.Load()
		c.send(frame(keyControl, 2, []byte{doCustom}))
		c.expect(2, want)
		if writes, most := counter.writes.Load()-before, int64(len(want)/(gatherBytes-recordBytes)+1); writes > most {
			t.Errorf("%d bytes took %d writes, want at most %d", len(want), writes, most)
		}
	})
}

func TestAHangUpBehindTLSHurriesWhatWaits(t *testing.T) {
	f := startTLS(t, loopback(t))
	c := f.dial().showing(billing)
	c.send(frame(keyControl, 1, body(doPark, 5)), frame(keyControl, 2, body(doEcho, 4*homeBytes)))
	parked := f.next(1)
	_ = c.Close()
	receive(t, parked.hurried)
}

func TestARefusedClientLearnsWhyAndIsNotServed(t *testing.T) {
	for name, c := range map[string]struct {
		shown         *pki.Identity
		heard, logged string
	}{
		"no certificate":    {nil, "certificate required", "didn't provide a certificate"},
		"another authority": {pki.New("other").Issue("CN=billing,O=Acme"), "unknown certificate authority", "unknown authority"},
		"no rule":           {authority.Issue("CN=billing,O=Other"), "EOF", "ssl.principal.mapping.rules"},
	} {
		t.Run(name, func(t *testing.T) {
			f := startTLS(t, loopback(t))
			socket := f.dial()
			stranger := socket.showing(c.shown)
			stranger.send(frame(keyBulk, 1, body(doEcho, 5)))
			if _, err := stranger.Read(make([]byte, 1)); err == nil || !strings.Contains(err.Error(), c.heard) {
				t.Errorf("the client heard %v", err)
			}
			socket.rest() // The alert leaves before the failure is logged.
			failures := f.stats.listener("TEST").logins.first.failed.Load()
			if !strings.Contains(f.reasons(), c.logged) || len(f.served) > 0 || failures != 1 {
				t.Errorf("%d requests were served, %d failures counted, and the log says %q", len(f.served), failures, f.reasons())
			}
		})
	}
}

func TestTheWrongProtocolIsNamedInTheLog(t *testing.T) {
	secure := startTLS(t, loopback(t))
	_ = secure.dial().Close() // A probe is not worth a line.
	c := secure.dial()
	c.send(frame(keyBulk, 1, body(doEcho, 5)))
	c.rest()
	secure.Close()
	if secure.logs.Len() != 1 || !strings.Contains(secure.reasons(), "speaks plaintext") {
		t.Errorf("the TLS listener logged %q", secure.reasons())
	}

	plain := start(t, roomy)
	if _, err := plain.dial().showing(billing).Write([]byte("x")); err == nil || !strings.Contains(plain.reasons(), "TLS handshake") {
		t.Errorf("got %v, and the plaintext listener logged %q", err, plain.reasons())
	}
}

// startTLSInMemory is startTLS for fake time.
func startTLSInMemory(t *testing.T) (f *fixture, dial func() client) {
	network := memnet.New()
	l, err := network.Host("kafka").Listen(":9093")
	if err != nil {
		t.Fatal(err)
	}
	return startTLS(t, l), func() client {
		socket, err := network.Host("client").Dial(context.Background(), "kafka:9093")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = socket.Close() })
		return client{socket, t}
	}
}

func TestAStalledHandshakeEndsAndHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, dial := startTLSInMemory(t)
		stalled, began := dial(), time.Now()
		stalled.send([]byte{0x16, 3, 1, 1, 0, 1})
		good := dial().showing(billing)
		good.roundTrip(keyBulk, 1, body(doEcho, 5))
		if time.Since(began) > time.Second {
			t.Errorf("a good client waited %s", time.Since(began))
		}
		stalled.rest()
		if took := time.Since(began); took.Round(time.Second) != f.settings.HandshakeTimeout || !strings.Contains(f.reasons(), "limit of 10s") {
			t.Errorf("it ended after %s, and the log says %q", took, f.reasons())
		}
		time.Sleep(f.settings.HandshakeTimeout)
		good.roundTrip(keyBulk, 2, body(doEcho, 5))
	})
}

func TestCloseDoesNotWaitForATLSClientThatNeverReads(t *testing.T) {
	f := startTLS(t, loopback(t))
	c := f.dial().showing(billing)
	c.send(frame(keyBulk, 1, body(doEcho, 12<<20))) // more than the sockets buffer
	f.next(1)
	closed := make(chan struct{})
	go func() {
		f.Close()
		close(closed)
	}()
	receive(t, closed)
	if got, _ := io.ReadAll(c); bytes.HasSuffix(got, body(doEcho, 12<<20)) {
		t.Error("the reply was never blocked")
	}
}
