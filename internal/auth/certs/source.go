package certs

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"slices"
)

// maxStoreBytes is some twenty times the size of a store with every public authority.
const maxStoreBytes = 4 << 20

var (
	errStorePassword = errors.New("the password is wrong, or the store is damaged")
	errKeyPassword   = errors.New("the password does not open the private key")
)

// source is where a key store or a trust store comes from: a file, or PEM text.
type source struct {
	location, password setting
	key, keyPassword   setting
	certificates       setting
}

// content is a store's file. Comparing it finds a renewal however that was put
// in place: by a write, a rename, or a link that now points elsewhere.
type content string

// bundle is what a store holds, in any format.
type bundle struct {
	keys  []crypto.PrivateKey
	certs []*x509.Certificate
}

func (s source) isInline() bool { return s.key.value != "" || s.certificates.value != "" }

func (s source) read() (content, error) {
	if s.location.value == "" {
		return "", nil
	}
	if s.isInline() {
		return "", s.location.errorf("cannot be set together with %s", s.certificates.name)
	}
	file, err := os.Open(s.location.value)
	if err != nil {
		return "", s.location.errorf("%w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxStoreBytes+1))
	switch {
	case err != nil:
		return "", s.location.errorf("%w", err)
	case len(data) > maxStoreBytes:
		return "", s.location.errorf("%s is too large to be a store", s.location.value)
	}
	return content(data), nil
}

// openingPassword returns the private key's.
func (s source) openingPassword() setting {
	if s.keyPassword.value == "" && s.password.value != "" {
		return setting{s.password.value, s.keyPassword.name}
	}
	return s.keyPassword
}

// parseKeys returns nothing only if the source is not set.
func (s source) parseKeys(read content) ([]tls.Certificate, error) {
	held, origin, err := s.decode(read, true)
	switch {
	case err != nil || held == nil:
		return nil, err
	case len(held.keys) == 0 && s.isInline():
		return nil, s.key.errorf("holds no private key")
	case len(held.keys) == 0:
		return nil, origin.errorf("holds no private key")
	}
	var entries []tls.Certificate
	for _, key := range held.keys {
		chain := chainFor(key, held.certs)
		if chain == nil {
			return nil, origin.errorf("holds no certificate for the private key")
		}
		entry := tls.Certificate{PrivateKey: key, Leaf: chain[0]}
		for _, cert := range chain {
			entry.Certificate = append(entry.Certificate, cert.Raw)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// parseAuthorities returns nothing only if the source is not set.
func (s source) parseAuthorities(read content) ([]*x509.Certificate, error) {
	held, origin, err := s.decode(read, false)
	switch {
	case err != nil || held == nil:
		return nil, err
	case len(held.certs) == 0:
		return nil, origin.errorf("holds no certificate")
	}
	return held.certs, nil
}

// decode returns nil if the source is not set. origin is where the certificates came from.
func (s source) decode(read content, withKeys bool) (held *bundle, origin setting, err error) {
	if s.isInline() {
		held, err = s.decodeInline(withKeys)
		return held, s.certificates, err
	}
	if s.location.value == "" {
		return nil, s.location, nil
	}
	open := opener{s.password.value, s.openingPassword().value, withKeys}
	switch data := []byte(read); {
	case bytes.HasPrefix(data, jksMagic):
		held, err = open.jks(data)
	case bytes.Contains(data, []byte(pemBegin)):
		held, err = open.pem(data)
	default:
		held, err = open.pkcs12(data)
	}
	if err != nil {
		err = s.blame(s.location, err).errorf("%s: %w", s.location.value, err)
	}
	return held, s.location, err
}

func (s source) decodeInline(withKeys bool) (*bundle, error) {
	all := new(bundle)
	for _, text := range []setting{s.key, s.certificates} {
		held, err := opener{keyPassword: s.openingPassword().value, withKeys: withKeys}.pem([]byte(text.value))
		if err != nil {
			return nil, s.blame(text, err).errorf("%w", err)
		}
		all.keys, all.certs = append(all.keys, held.keys...), append(all.certs, held.certs...)
	}
	return all, nil
}

func (s source) blame(store setting, err error) setting {
	switch {
	case errors.Is(err, errStorePassword):
		return s.password
	case errors.Is(err, errKeyPassword):
		return s.keyPassword
	}
	return store
}

// opener decodes each format.
type opener struct {
	storePassword, keyPassword string
	withKeys                   bool // A trust store's keys stay shut.
}

// chainFor returns the certificate of a key and then its issuers, as far as
// certs has them, or nil. A store may hold them in any order, among others.
func chainFor(key crypto.PrivateKey, certs []*x509.Certificate) (chain []*x509.Certificate) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil
	}
	next := slices.IndexFunc(certs, func(cert *x509.Certificate) bool {
		public, ok := cert.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	for next >= 0 {
		last := certs[next]
		chain = append(chain, last)
		next = slices.IndexFunc(certs, func(cert *x509.Certificate) bool {
			return issued(cert, last) && !slices.ContainsFunc(chain, cert.Equal)
		})
	}
	return chain
}

// issued tells apart authorities of one name, as after a renewal, by their signatures.
func issued(issuer, cert *x509.Certificate) bool {
	return bytes.Equal(issuer.RawSubject, cert.RawIssuer) && !bytes.Equal(cert.RawSubject, cert.RawIssuer) &&
		issuer.CheckSignature(cert.SignatureAlgorithm, cert.RawTBSCertificate, cert.Signature) == nil
}
