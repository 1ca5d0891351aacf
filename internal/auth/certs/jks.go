package certs

import (
	"bytes"
	"crypto/sha1"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding/charmap"
)

var jksMagic = []byte{0xfe, 0xed, 0xfe, 0xed}

func (o opener) jks(data []byte) (*bundle, error) {
	if o.storePassword == "" && !o.withKeys {
		data = withoutPassword(data)
	}
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	switch err := store.Load(bytes.NewReader(data), jksPassword(o.storePassword)); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the store is cut short: %w", err)
	case err != nil:
		return nil, errStorePassword
	}
	held := new(bundle)
	for _, alias := range store.Aliases() {
		chain, _ := store.GetPrivateKeyEntryCertificateChain(alias) // Empty unless it is a key's entry.
		switch trusted, err := store.GetTrustedCertificateEntry(alias); {
		case err == nil:
			chain = []keystore.Certificate{trusted.Certificate}
		case !o.withKeys:
			chain = chain[:min(len(chain), 1)] // As in Java, a key's entry vouches only for itself.
		default:
			entry, err := store.GetPrivateKeyEntry(alias, jksPassword(o.keyPassword))
			if err != nil {
				return nil, errKeyPassword
			}
			if err := held.addKey(x509.ParsePKCS8PrivateKey(entry.PrivateKey)); err != nil {
				return nil, err
			}
		}
		for _, cert := range chain {
			if err := held.addCertificate(cert.Content); err != nil {
				return nil, err
			}
		}
	}
	return held, nil
}

// withoutPassword gives a store the checksum of the empty password. Java reads
// a trust store unchecked if it is given none, and many settings rely on that.
func withoutPassword(data []byte) []byte {
	body := data[:max(len(data)-sha1.Size, 0)]
	sum := sha1.Sum(slices.Concat([]byte("Mighty Aphrodite"), body)) // The format's own salt.
	return slices.Concat(body, sum[:])
}

// jksPassword suits the library, which takes each byte for one of Java's characters.
func jksPassword(password string) []byte {
	if latin, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password)); err == nil {
		return latin
	}
	return []byte(password)
}
