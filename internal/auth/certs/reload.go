package certs

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"time"
)

// ReloadKeys reads the key store again, and reports whether it has changed.
// After an error the old one stays in force.
func (s *Store) ReloadKeys() (changed bool, err error) {
	old := s.keys.Load()
	read, err := s.keySource.read()
	if err != nil || old != nil && old.read == read {
		return false, err
	}
	entries, err := s.keySource.parseKeys(read)
	if err != nil {
		return false, err
	}
	// A handshake takes the first entry that suits the peer.
	valid := slices.DeleteFunc(slices.Clone(entries), isOutOfDate)
	switch {
	case len(valid) > 0:
		entries = valid
	case old != nil && !isOutOfDate(old.entries[0]):
		leaf := entries[0].Leaf
		return false, s.keySource.location.errorf("the new certificate is valid only from %s to %s",
			leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	s.keys.Store(&keyring{read, entries})
	return true, nil
}

func isOutOfDate(entry tls.Certificate) bool {
	now := time.Now()
	return now.Before(entry.Leaf.NotBefore) || now.After(entry.Leaf.NotAfter)
}

// ReloadTrust does for the trust store what ReloadKeys does for the key store.
func (s *Store) ReloadTrust() (changed bool, err error) {
	old := s.trust.Load()
	read, err := s.trustSource.read()
	if err != nil || old != nil && old.read == read {
		return false, err
	}
	next := &trust{read: read}
	if next.authorities, err = s.trustSource.parseAuthorities(read); err != nil {
		return false, err
	}
	if len(next.authorities) > 0 {
		next.pool = x509.NewCertPool()
		for _, cert := range next.authorities {
			next.pool.AddCert(cert)
		}
	}
	s.trust.Store(next)
	return true, nil
}

// Expiry returns when the first of our own certificates, or of those that vouch
// for them in the key store, runs out. It is zero with no key store.
func (s *Store) Expiry() (first time.Time) {
	for _, entry := range s.keys.Load().entries {
		for _, der := range entry.Certificate {
			if cert, err := x509.ParseCertificate(der); err == nil && (first.IsZero() || cert.NotAfter.Before(first)) {
				first = cert.NotAfter
			}
		}
	}
	return first
}
