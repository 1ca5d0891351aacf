package scenario

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth/login"
	"highwater/test/cluster"
	"highwater/test/pki"
	"highwater/test/secure"
)

const (
	keyStoreKey  = "ssl.keystore.location"
	expirySeries = "highwater_certificate_expiry_timestamp_seconds"
)

// withTLS is one node with a second listener, SSL at port 9094, and an HTTP address that speaks TLS.
func withTLS(stores map[string]string) cluster.Shape {
	return cluster.Combined(1, slices.Concat(secure.Lines(stores), []string{"highwater.http.address=:9404", "highwater.http.ssl.enable=true"})...)
}

func addTLSListener(c *cluster.Cluster, settings ...string) *cluster.Node {
	n := c.Node(1)
	n.Terminate()
	n.Settings = append([]string{"listeners=PLAINTEXT://node1:9092,CONTROLLER://node1:9093,SSL://node1:9094"}, settings...)
	n.Start()
	c.AwaitReady()
	return n
}

// shownAt returns the common name in the certificate at an address.
func shownAt(t *testing.T, c *cluster.Cluster, ca *pki.Authority, address string) string {
	t.Helper()
	socket, err := c.DialWith(t.Context(), new(login.Client), address)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	config := ca.Client(nil)
	config.ServerName = "node1"
	session := tls.Client(socket, config)
	if err := session.Handshake(); err != nil {
		t.Fatal(err)
	}
	return session.ConnectionState().PeerCertificates[0].Subject.CommonName
}

func TestARenewedCertificateIsServedWithNoRestart(t *testing.T) {
	ca := pki.New("ca")
	stores := ca.Settings(t, pki.PKCS12, ca.Issue("CN=old", "node1"))
	cluster.Run(t, withTLS(stores), func(t *testing.T, c *cluster.Cluster) {
		n, expiry := addTLSListener(c), time.Now().Add(90*24*time.Hour).Truncate(time.Second)
		renewed := ca.IssueBetween(time.Now(), expiry, "CN=new", "node1").KeyStore(pki.PKCS12)
		for _, step := range []struct {
			file   []byte
			shown  string
			expiry time.Time
		}{{renewed[:len(renewed)/2], "old", pki.NotAfter}, {renewed, "new", expiry}} {
			if err := os.WriteFile(stores[keyStoreKey], step.file, 0o600); err != nil {
				t.Fatal(err)
			}
			time.Sleep(10 * time.Second)
			for listener, address := range map[string]string{"SSL": "node1:9094", "HTTP": "node1:9404"} {
				if shown, metric := shownAt(t, c, ca, address), n.Metric(expirySeries, listener); shown != step.shown || int64(metric) != step.expiry.Unix() {
					t.Errorf("%s shows %s until %.0f, want %s until %d", listener, shown, metric, step.shown, step.expiry.Unix())
				}
			}
		}
		if complaints := strings.Count(c.Journal(), "keeping the old key store"); complaints != 2 || !c.Logged("took up a new key store") {
			t.Errorf("the half-written file was logged %d times, want once for each listener, and then the whole one", complaints)
		}
	})
}

func TestKafkasRequestToReadAStoreAgainSucceeds(t *testing.T) {
	ca := pki.New("ca")
	stores := ca.Settings(t, pki.JKS, ca.Issue("CN=node", "node1"))
	own := ca.Settings(t, pki.JKS, nil)["ssl.truststore.location"]
	cluster.Run(t, withTLS(stores), func(t *testing.T, c *cluster.Cluster) {
		const prefix = "listener.name.ssl."
		addTLSListener(c, prefix+"ssl.truststore.location="+own)
		admin := kadm.NewClient(c.Client())
		for _, alter := range []func(context.Context, []kadm.AlterConfig, ...int32) (kadm.AlterConfigsResponses, error){
			admin.AlterBrokerConfigs, admin.AlterBrokerConfigsState,
		} {
			for _, edit := range []struct {
				key, value string
				want       error
			}{
				{keyStoreKey, stores[keyStoreKey], nil},
				{"ssl.keystore.password", pki.Password, nil},
				{"ssl.truststore.location", own, nil},
				{"ssl.truststore.location", stores["ssl.truststore.location"], kerr.InvalidRequest},
				{keyStoreKey, "/elsewhere", kerr.InvalidRequest},
			} {
				outcomes, err := alter(t.Context(), []kadm.AlterConfig{{Name: prefix + edit.key, Value: &edit.value}}, 1)
				if err != nil || outcomes[0].Err != edit.want { //nolint:errorlint // kadm does not wrap it.
					t.Errorf("setting %s to %s gave %v, %v; want %v", edit.key, edit.value, outcomes, err, edit.want)
				}
			}
		}
		if c.Logged(pki.Password) || len(c.Image().Configured()) > 0 {
			t.Error("the password was logged, or a setting stored")
		}
	})
}

func TestAnUnreadableStoreStopsTheStart(t *testing.T) {
	ca := pki.New("ca")
	cluster.Run(t, withTLS(ca.Settings(t, pki.JKS, ca.Issue("CN=node", "node1"))), func(t *testing.T, c *cluster.Cluster) {
		n := addTLSListener(c)
		n.Terminate()
		good := n.Settings
		for _, key := range []string{keyStoreKey, "listener.name.ssl.ssl.key.password", "listener.name.http.ssl.truststore.password"} {
			n.Settings = append(slices.Clone(good), key+"=mistaken")
			if err := n.TryStart(); err == nil || !strings.HasPrefix(err.Error(), key+": ") {
				t.Fatalf("a bad %s gave %v", key, err)
			}
		}
		n.Settings = good
		n.Start()
	})
}

func TestTheHTTPAddressSpeaksOnlyTLS(t *testing.T) {
	ca := pki.New("ca")
	stores := ca.Settings(t, pki.PEM, ca.Issue("CN=node", "node1"))
	stores["ssl.client.auth"] = "required" // That is for Kafka clients, and not for probes.
	cluster.Run(t, withTLS(stores), func(t *testing.T, c *cluster.Cluster) {
		client := http.Client{Transport: &http.Transport{
			DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return c.Dial(ctx, address) },
			TLSClientConfig: ca.Client(nil), DisableKeepAlives: true,
		}}
		for scheme, want := range map[string]bool{"https": true, "http": false} {
			var body []byte
			reply, err := client.Get(scheme + "://node1:9404/metrics")
			if err == nil {
				body, err = io.ReadAll(reply.Body)
				reply.Body.Close()
			}
			if strings.Contains(string(body), expirySeries) != want {
				t.Errorf("%s gave %.80q, %v", scheme, body, err)
			}
		}
		c.Await("the mistake to be logged", func() bool { return c.Logged("HTTP request to an HTTPS server") })
	})
}
