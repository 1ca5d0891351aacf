package certs

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"
	"time"

	"highwater/test/pki"
)

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantShown(t *testing.T, server *tls.Config, ca *pki.Authority, name string) {
	t.Helper()
	client := ca.Client(nil)
	client.ServerName = "kafka"
	if _, seen, err := shake(server, client); err != nil {
		t.Fatal(err)
	} else if got := seen.PeerCertificates[0].Subject.CommonName; got != name {
		t.Fatalf("the server shows %s, want %s", got, name)
	}
}

func TestOnlyAGoodRenewalReplacesTheKey(t *testing.T) {
	ca, now := pki.New("ca"), time.Now().Truncate(time.Second)
	renewed := ca.IssueBetween(now.Add(-time.Hour), now.Add(time.Hour), "CN=new", "kafka")
	for _, format := range []pki.Format{pki.PEM, pki.PKCS12, pki.JKS} {
		t.Run(string(format), func(t *testing.T) {
			given := ca.Settings(t, format, ca.Issue("CN=old", "kafka"))
			store, path, whole := load(t, given), given["ssl.keystore.location"], renewed.KeyStore(format)
			server := store.Server()
			for name, bad := range map[string][]byte{
				"empty": nil, "half": whole[:len(whole)/2], "nearly whole": whole[:len(whole)-10],
				"expired":   ca.IssueBetween(now.Add(-2*time.Hour), now.Add(-time.Hour), "CN=bad", "kafka").KeyStore(format),
				"too early": ca.IssueBetween(now.Add(time.Hour), now.Add(2*time.Hour), "CN=bad", "kafka").KeyStore(format),
				"another's": (&pki.Identity{Key: ca.Issue("CN=x").Key, Chain: renewed.Chain}).KeyStore(format),
			} {
				write(t, path, bad)
				if changed, err := store.ReloadKeys(); changed || err == nil {
					t.Fatalf("a store that is %s gave %t, %v", name, changed, err)
				}
			}
			wantShown(t, server, ca, "old")

			write(t, path, whole)
			for _, want := range []bool{true, false} {
				if changed, err := store.ReloadKeys(); changed != want || err != nil {
					t.Fatalf("got %t, %v; want %t", changed, err, want)
				}
			}
			wantShown(t, server, ca, "new")
			if got := store.Expiry(); !got.Equal(now.Add(time.Hour)) {
				t.Errorf("it expires at %s", got)
			}
		})
	}
}

func TestARenewalBySwappingALinkAsKubernetesDoes(t *testing.T) {
	ca, mount := pki.New("ca"), t.TempDir()
	link := func(name, target string) {
		must(0, os.Symlink(target, filepath.Join(mount, "next")))
		must(0, os.Rename(filepath.Join(mount, "next"), filepath.Join(mount, name)))
	}
	publish := func(name string) {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "tls.pem"), ca.Issue("CN="+name, "kafka").KeyStore(pki.PEM))
		link("..data", dir)
	}
	publish("old")
	link("tls.pem", "..data/tls.pem")
	store := load(t, settings{"ssl.keystore.location": filepath.Join(mount, "tls.pem")})
	publish("new")
	must(store.ReloadKeys())
	wantShown(t, store.Server(), ca, "new")
}

func TestNoSessionOutlivesTheTrustThatLetItIn(t *testing.T) {
	ours, theirs := pki.New("ours"), pki.New("theirs")
	given := ours.Settings(t, pki.JKS, ours.Issue("CN=node", "kafka"))
	path := given["ssl.truststore.location"]
	write(t, path, ours.TrustStore(pki.JKS, theirs))
	store := load(t, given, requireCertificate)
	server, client := store.Server(), ours.Client(theirs.Issue("CN=guest"))
	client.ServerName, client.ClientSessionCache = "kafka", tls.NewLRUClientSessionCache(1)

	write(t, path, nil)
	if _, err := store.ReloadTrust(); err == nil {
		t.Error("an empty trust store was taken")
	}
	if _, _, err := shake(server, client); err != nil {
		t.Fatal(err)
	}
	write(t, path, ours.TrustStore(pki.JKS))
	must(store.ReloadTrust())
	if _, _, err := shake(server, client); err == nil {
		t.Error("the guest is still let in")
	}
}
