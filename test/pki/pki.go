// Package pki is a certificate authority for tests. What it issues is valid
// both today and on synctest's clock, which starts in the year 2000.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net"
	"slices"
	"strings"
	"time"
)

var (
	notBefore = time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)
	// NotAfter is when certificates expire, unless a test chooses.
	NotAfter = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
)

// Identity is a private key and its certificates, its own first.
type Identity struct {
	Key   *ecdsa.PrivateKey
	Chain []*x509.Certificate
}

// Authority issues certificates.
type Authority struct{ Identity }

// New returns an authority that nobody else vouches for.
func New(name string) *Authority {
	key, template := newKey(), authorityTemplate(name)
	return &Authority{Identity{key, []*x509.Certificate{sign(template, template, key, key)}}}
}

// Intermediate returns an authority that a vouches for.
func (a *Authority) Intermediate(name string) *Authority {
	return &Authority{*a.issue(authorityTemplate(name))}
}

// Issue returns an identity that serves for both ends of a connection. The
// subject is written as in a principal, "CN=billing,O=Acme", with no escapes.
// hosts are names or IP addresses.
func (a *Authority) Issue(subject string, hosts ...string) *Identity {
	return a.IssueBetween(notBefore, NotAfter, subject, hosts...)
}

// IssueBetween is Issue with a chosen time of validity.
func (a *Authority) IssueBetween(from, until time.Time, subject string, hosts ...string) *Identity {
	template := &x509.Certificate{
		RawSubject: encodeSubject(subject), NotBefore: from, NotAfter: until,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return a.issue(template)
}

// Client returns the settings of a Go client that trusts a, and shows own unless that is nil.
func (a *Authority) Client(own *Identity) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(a.Chain[0])
	if own != nil {
		shown := &tls.Certificate{PrivateKey: own.Key}
		for _, cert := range own.Chain {
			shown.Certificate = append(shown.Certificate, cert.Raw)
		}
		// Even to a server that asks for another authority's.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return shown, nil }
	}
	return config
}

func (a *Authority) issue(template *x509.Certificate) *Identity {
	key := newKey()
	return &Identity{key, slices.Insert(slices.Clone(a.Chain), 0, sign(template, a.Chain[0], key, a.Key))}
}

func authorityTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: notBefore, NotAfter: NotAfter,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
}

var attributes = map[string]asn1.ObjectIdentifier{
	"CN": {2, 5, 4, 3}, "C": {2, 5, 4, 6}, "L": {2, 5, 4, 7}, "ST": {2, 5, 4, 8}, "O": {2, 5, 4, 10}, "OU": {2, 5, 4, 11},
}

// encodeSubject keeps the order, which pkix.Name would not. A certificate holds the parts last first.
func encodeSubject(subject string) []byte {
	var parts pkix.RDNSequence
	for _, part := range slices.Backward(strings.Split(subject, ",")) {
		keyword, value, _ := strings.Cut(part, "=")
		if attributes[keyword] == nil {
			panic("pki: a subject is written as CN=name,O=other, not as " + subject)
		}
		parts = append(parts, pkix.RelativeDistinguishedNameSET{{Type: attributes[keyword], Value: value}})
	}
	return must(asn1.Marshal(parts))
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func sign(template, issuer *x509.Certificate, key, issuerKey *ecdsa.PrivateKey) *x509.Certificate {
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey))))
}

// must is for calls that do no I/O, and fail only on a mistake in the test.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
