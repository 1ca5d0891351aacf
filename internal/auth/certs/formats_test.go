package certs

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"highwater/test/pki"
)

// The passwords in testdata/make.sh.
const (
	storeSecret = "store-secret"
	keySecret   = "key-secret"
)

func keysIn(file, storePassword, keyPassword string) settings {
	return settings{"ssl.keystore.location": "testdata/" + file, "ssl.keystore.password": storePassword, "ssl.key.password": keyPassword}
}

func trustIn(file, password string) settings {
	return settings{"ssl.truststore.location": "testdata/" + file, "ssl.truststore.password": password}
}

func TestKeyStoresAsTheToolsWriteThem(t *testing.T) {
	client := load(t, trustIn("trust-openssl.pem", ""))
	for _, c := range []struct {
		file, storePassword, keyPassword string
		chain                            int
	}{
		{"keys-keytool.jks", storeSecret, keySecret, 2},
		{"keys-keytool.pkcs12", storeSecret, "", 2},
		{"keys-java8.pkcs12", storeSecret, storeSecret, 2},
		{"keys-java.pkcs12", storeSecret, keySecret, 2},
		{"keys-openssl.pkcs12", storeSecret, "", 2}, // without the stranger's certificate beside it
		{"keys-openssl1.pkcs12", storeSecret, "", 1},
		{"keys-clear.pkcs12", storeSecret, "", 1},
		{"keys-nopassword.pkcs12", "", "", 1},
		{"keys-aes.pem", "", keySecret, 1},
		{"keys-pbe.pem", "", keySecret, 1},
		{"keys-des3.pem", "", keySecret, 1},
		{"keys-pkcs1.pem", "", "", 2},
		{"keys-dumped.pem", "", "", 2},
	} {
		t.Run(c.file, func(t *testing.T) {
			_, seen, err := shake(load(t, keysIn(c.file, c.storePassword, c.keyPassword)).Server(), client.Client("kafka"))
			if err != nil || len(seen.PeerCertificates) != c.chain {
				t.Errorf("the client saw %d certificates, want %d: %v", len(seen.PeerCertificates), c.chain, err)
			}
		})
	}
}

func TestTrustStoresAsTheToolsWriteThem(t *testing.T) {
	server := load(t, keysIn("keys-pkcs1.pem", "", ""))
	for _, trusting := range []settings{
		trustIn("trust-keytool.jks", storeSecret),
		trustIn("trust-keytool.jks", ""),
		trustIn("trust-keytool.pkcs12", storeSecret),
		trustIn("trust-openssl.pkcs12", storeSecret),
		trustIn("keys-keytool.jks", storeSecret), // One file for both, whose key stays shut.
		trustIn("keys-java.pkcs12", storeSecret),
		trustIn("keys-aes.pem", ""), // It holds the server's own certificate.
	} {
		if _, _, err := shake(server.Server(), load(t, trusting).Client("kafka")); err != nil {
			t.Errorf("%v: %v", trusting, err)
		}
	}
}

func TestAStoreWithTwoKeysShowsTheOneThatTheClientNames(t *testing.T) {
	server, client := load(t, keysIn("keys-two.pkcs12", storeSecret, "")), load(t, trustIn("trust-openssl.pem", ""))
	for _, host := range []string{"kafka", "second"} {
		if _, _, err := shake(server.Server(), client.Client(host)); err != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestInlinePEMInAnyLayout(t *testing.T) {
	root := pki.New("root")
	node := root.Intermediate("issuer").Issue("CN=node", "kafka")
	for _, newline := range []string{"\n", "\r\n", " ", "", `\n`, " \\\n    "} {
		laidOut := func(pem []byte) string { return strings.ReplaceAll(string(pem), "\n", newline) }
		store := load(t, requireCertificate, settings{
			"ssl.keystore.key": laidOut(node.KeyPEM()), "ssl.keystore.certificate.chain": laidOut(node.ChainPEM()),
			"ssl.truststore.certificates": laidOut(root.ChainPEM()),
		})
		if _, _, err := shake(store.Server(), store.Client("kafka")); err != nil {
			t.Errorf("with %q between lines: %v", newline, err)
		}
	}
}

func TestABadSettingIsNamedAndNoSecretShown(t *testing.T) {
	const wrong = "wrong-secret"
	ca := pki.New("ca")
	one, other := ca.Issue("CN=one"), ca.Issue("CN=other")
	key, chain := string(one.KeyPEM()), string(one.ChainPEM())
	for _, c := range []struct {
		given      settings
		key, cause string
	}{
		{keysIn("missing", "", ""), "ssl.keystore.location", "no such file"},
		{keysIn(".", "", ""), "ssl.keystore.location", "directory"},
		{keysIn("subjects.txt", "", ""), "ssl.keystore.location", "PEM, PKCS#12 or JKS"},
		{keysIn("trust-keytool.jks", storeSecret, ""), "ssl.keystore.location", "no private key"},
		{keysIn("keys-old.pem", "", keySecret), "ssl.keystore.location", "openssl pkcs8"},
		{keysIn("keys-keytool.jks", wrong, keySecret), "ssl.keystore.password", "wrong"},
		{keysIn("keys-keytool.jks", "", keySecret), "ssl.keystore.password", "wrong"},
		{keysIn("keys-openssl.pkcs12", wrong, ""), "ssl.keystore.password", "wrong"},
		{keysIn("keys-keytool.jks", storeSecret, ""), "ssl.key.password", "does not open"},
		{keysIn("keys-java.pkcs12", storeSecret, wrong), "ssl.key.password", "does not open"},
		{keysIn("keys-aes.pem", "", ""), "ssl.key.password", "does not open"},
		{keysIn("keys-pbe.pem", "", wrong), "ssl.key.password", "does not open"},
		{keysIn("keys-des3.pem", "", wrong), "ssl.key.password", "does not open"},
		{trustIn("trust-keytool.jks", wrong), "ssl.truststore.password", "wrong"},
		{trustIn("trust-keytool.pkcs12", ""), "ssl.truststore.password", "wrong"},
		{settings{"ssl.truststore.location": os.DevNull}, "ssl.truststore.location", "not a whole store"},
		{settings{"ssl.truststore.certificates": wrong}, "ssl.truststore.certificates", "no certificate"},
		{settings{"ssl.truststore.certificates": chain, "ssl.truststore.location": "x"}, "ssl.truststore.location", "together"},
		{settings{"ssl.keystore.key": wrong, "ssl.keystore.certificate.chain": chain}, "ssl.keystore.key", "no private key"},
		{settings{"ssl.keystore.key": key[:90], "ssl.keystore.certificate.chain": chain}, "ssl.keystore.key", "no end"},
		{settings{"ssl.keystore.key": key}, "ssl.keystore.certificate.chain", "no certificate"},
		{settings{"ssl.keystore.key": key, "ssl.keystore.certificate.chain": string(other.ChainPEM())}, "ssl.keystore.certificate.chain", "no certificate for"},
		{settings{"ssl.client.auth": "yes"}, "ssl.client.auth", "required"},
		{settings{"ssl.enabled.protocols": "TLSv1,TLSv1.1"}, "ssl.enabled.protocols", "needs"},
		{settings{"ssl.enabled.protocols": "TLSv1.2,QUIC"}, "ssl.enabled.protocols", "QUIC"},
		{settings{"ssl.cipher.suites": "TLS_RSA_WITH_RC4_128_SHA"}, "ssl.cipher.suites", "none can be used"},
		{settings{"ssl.principal.mapping.rules": "DEFAULT,RULE:a/b"}, "ssl.principal.mapping.rules", "rule 2"},
		{settings{"ssl.principal.mapping.rules": "RULE:(?=a)/b/"}, "ssl.principal.mapping.rules", "rule 1"},
	} {
		_, err := tryLoad(c.given)
		if err == nil {
			t.Errorf("%v was accepted", c.given)
			continue
		}
		text := err.Error()
		if !strings.HasPrefix(text, c.key+": ") || !strings.Contains(text, c.cause) || strings.Contains(text, "-secret") || strings.Contains(text, key[30:60]) {
			t.Errorf("got %q, want %s blamed for %q", text, c.key, c.cause)
		}
	}
}

// FuzzStore wants no panic from the layers that we take apart ourselves.
func FuzzStore(f *testing.F) {
	for _, name := range []string{"keys-clear.pkcs12", "keys-keytool.jks", "keys-pkcs1.pem"} {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
		f.Add(data[:len(data)/2])
	}
	passwordBased := []byte{0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x05} // The start of PKCS#5's identifiers.
	file := source{location: setting{"file", "location"}, password: setting{storeSecret, "password"}, keyPassword: setting{keySecret, "key"}}
	f.Fuzz(func(t *testing.T, data []byte) {
		if bytes.Contains(data, passwordBased) {
			t.Skip("a store chooses how long its password takes to check")
		}
		if entries, err := file.parseKeys(content(data)); err == nil && len(entries) == 0 {
			t.Error("a key store with no key was accepted")
		}
		if authorities, err := file.parseAuthorities(content(data)); err == nil && len(authorities) == 0 {
			t.Error("a trust store with no certificate was accepted, which would trust the system's")
		}
	})
}
