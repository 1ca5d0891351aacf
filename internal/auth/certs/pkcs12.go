package certs

import (
	"crypto"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"

	"software.sslmate.com/src/go-pkcs12"
)

// The outer layers of PKCS#12 (RFC 7292). The library decrypts, but takes only
// a store with one key or with nothing but Java's trusted certificates. So we
// take a store apart, and hand it the pieces one at a time: see repack.go.
type (
	pfx struct {
		Version  int
		AuthSafe safe
		MAC      asn1.RawValue `asn1:"optional"`
	}
	// safe holds bags, in the clear or encrypted.
	safe struct {
		Type    asn1.ObjectIdentifier
		Content asn1.RawValue `asn1:"tag:0,explicit,optional"`
	}
	// bag holds a key or a certificate.
	bag struct {
		Type       asn1.ObjectIdentifier
		Value      asn1.RawValue `asn1:"tag:0,explicit"`
		Attributes asn1.RawValue `asn1:"optional"`
	}
)

var (
	clearSafe       = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}
	clearKeyBag     = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 1}
	encryptedKeyBag = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 2}
	certificateBag  = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 3}
)

func (o opener) pkcs12(data []byte) (*bundle, error) {
	var store pfx
	var safes []safe
	if _, err := asn1.Unmarshal(data, &store); err != nil || store.AuthSafe.unpack(&safes) != nil {
		return nil, errors.New("not a whole store in PEM, PKCS#12 or JKS")
	}
	// The library checks the password before it objects to anything in the layout.
	if _, err := pkcs12.DecodeTrustStore(data, o.storePassword); errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, errStorePassword
	}
	held := new(bundle)
	for _, s := range safes {
		if err := o.openSafe(s, held); err != nil {
			return nil, err
		}
	}
	return held, nil
}

// unpack decodes what a safe holds in the clear.
func (s safe) unpack(into any) error {
	var der []byte
	_, err := asn1.Unmarshal(s.Content.Bytes, &der)
	if err == nil {
		_, err = asn1.Unmarshal(der, into)
	}
	return err
}

// openSafe relies on keys lying in clear safes, each encrypted by itself, as keytool and OpenSSL put them.
func (o opener) openSafe(s safe, held *bundle) error {
	if s.Type.Equal(clearSafe) {
		var bags, certificates []bag
		if err := s.unpack(&bags); err != nil {
			return fmt.Errorf("the store is damaged: %w", err)
		}
		for _, b := range bags {
			if b.Type.Equal(certificateBag) {
				certificates = append(certificates, b)
			} else if o.withKeys && (b.Type.Equal(clearKeyBag) || b.Type.Equal(encryptedKeyBag)) {
				if err := held.addKey(o.openKeyBag(b)); err != nil {
					return err
				}
			}
		}
		s = safeOf(certificates...)
	}
	certs, err := decryptCertificates(s, o.storePassword)
	held.certs = append(held.certs, certs...)
	return err
}

func (o opener) openKeyBag(b bag) (crypto.PrivateKey, error) {
	if b.Type.Equal(clearKeyBag) {
		return x509.ParsePKCS8PrivateKey(b.Value.Bytes)
	}
	return decryptKey(b.Value.Bytes, o.keyPassword)
}
