package pki

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// Format is a value of ssl.keystore.type.
type Format string

// The formats of stores.
const (
	PEM    Format = "PEM"
	PKCS12 Format = "PKCS12"
	JKS    Format = "JKS"
)

// Password opens every PKCS#12 and JKS store. PEM stores have none.
const Password = "store-s3cret"

// KeyPEM returns the private key, in PKCS#8.
func (id *Identity) KeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(id.Key))})
}

// ChainPEM returns the certificates.
func (id *Identity) ChainPEM() []byte { return certificatesPEM(id.Chain) }

// KeyStore returns the content of a file for ssl.keystore.location.
func (id *Identity) KeyStore(format Format) []byte {
	switch format {
	case PKCS12:
		return must(pkcs12.Modern2023.WithIterations(1).Encode(id.Key, id.Chain[0], id.Chain[1:], Password))
	case JKS:
		entry := keystore.PrivateKeyEntry{CreationTime: notBefore, PrivateKey: must(x509.MarshalPKCS8PrivateKey(id.Key))}
		for _, cert := range id.Chain {
			entry.CertificateChain = append(entry.CertificateChain, jksCertificate(cert))
		}
		store := keystore.New()
		check(store.SetPrivateKeyEntry("key", entry, []byte(Password)))
		return encodeJKS(store)
	default:
		return append(id.KeyPEM(), id.ChainPEM()...)
	}
}

// TrustStore returns the content of a file for ssl.truststore.location, which trusts a and others.
func (a *Authority) TrustStore(format Format, others ...*Authority) []byte {
	trusted := []*x509.Certificate{a.Chain[0]}
	for _, other := range others {
		trusted = append(trusted, other.Chain[0])
	}
	switch format {
	case PKCS12:
		return must(pkcs12.Modern2023.WithIterations(1).EncodeTrustStore(trusted, Password))
	case JKS:
		store := keystore.New()
		for i, cert := range trusted {
			check(store.SetTrustedCertificateEntry(strconv.Itoa(i), keystore.TrustedCertificateEntry{CreationTime: notBefore, Certificate: jksCertificate(cert)}))
		}
		return encodeJKS(store)
	default:
		return certificatesPEM(trusted)
	}
}

// Settings writes stores into a directory of the test's, and returns Kafka's
// settings for a node or a client that trusts a, and shows own unless that is nil.
func (a *Authority) Settings(t testing.TB, format Format, own *Identity) map[string]string {
	t.Helper()
	settings, err := a.WriteStores(t.TempDir(), format, own)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

// WriteStores is Settings with a directory of the caller's, which holds one pair of stores.
func (a *Authority) WriteStores(dir string, format Format, own *Identity) (map[string]string, error) {
	stores := map[string][]byte{"truststore": a.TrustStore(format)}
	if own != nil {
		stores["keystore"] = own.KeyStore(format)
	}
	settings := map[string]string{}
	for name, content := range stores {
		path := filepath.Join(dir, name+"."+strings.ToLower(string(format)))
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, err
		}
		settings["ssl."+name+".location"], settings["ssl."+name+".type"] = path, string(format)
		if format != PEM {
			settings["ssl."+name+".password"] = Password
		}
	}
	return settings, nil
}

func certificatesPEM(certs []*x509.Certificate) (text []byte) {
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	return text
}

func jksCertificate(cert *x509.Certificate) keystore.Certificate {
	return keystore.Certificate{Type: "X.509", Content: cert.Raw}
}

func encodeJKS(store keystore.KeyStore) []byte {
	var content bytes.Buffer
	check(store.Store(&content, []byte(Password)))
	return content.Bytes()
}
