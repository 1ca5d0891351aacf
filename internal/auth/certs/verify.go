package certs

import (
	"crypto/x509"
	"errors"
	"net"
)

// verifyChain checks that roots vouch for a server.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	if len(chain) == 0 {
		return errors.New("the server showed no certificate")
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	_, err := chain[0].Verify(options)
	return err
}

// verifyHost checks that a certificate is for host. As in Java, and unlike in
// Go, the common name stands in if it lists no DNS names, which is how keytool
// makes them unless told otherwise.
func verifyHost(cert *x509.Certificate, host string) error {
	if len(cert.DNSNames) == 0 && cert.Subject.CommonName != "" && net.ParseIP(host) == nil {
		named := *cert
		named.DNSNames = []string{cert.Subject.CommonName}
		cert = &named
	}
	return cert.VerifyHostname(host)
}
