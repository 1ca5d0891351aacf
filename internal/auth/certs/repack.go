package certs

import (
	"crypto"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"strings"
	"sync"

	"software.sslmate.com/src/go-pkcs12"
)

// The library has every cipher that stores use, some of which Go lacks, but
// applies them only to a whole store with a key and a certificate. So a piece is
// decrypted by packing it into such a store, beside a filler for what it lacks.

var (
	x509Certificate = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 22, 1}
	pbkdf2Algorithm = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}
	pbmac1Algorithm = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 14}
	hmacSHA256      = pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 2, 840, 113549, 2, 9}}
)

type pbkdf2Parameters struct {
	Salt       []byte
	Iterations int
	KeyLength  int                      `asn1:"optional"`
	Hash       pkix.AlgorithmIdentifier `asn1:"optional"`
}

// filler is a key and a certificate that never leave this file.
var filler = sync.OnceValues(func() (key, certificate bag) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der := must(x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), private.Public(), private))
	return bag{Type: clearKeyBag, Value: tagged(must(x509.MarshalPKCS8PrivateKey(private)))},
		bag{Type: certificateBag, Value: tagged(encode(safe{x509Certificate, tagged(encode(der))}))}
})

// decryptKey opens an encrypted PKCS#8 key, from a store or from PEM.
func decryptKey(der []byte, password string) (crypto.PrivateKey, error) {
	if encrypted, ok := asTripleDES(der); ok {
		if key, err := x509.ParsePKCS8PrivateKey(encrypted.decrypt(password)); err == nil {
			return key, nil
		}
		return nil, errKeyPassword
	}
	_, certificate := filler()
	key, _, _, err := pkcs12.DecodeChain(pack(password, safeOf(certificate, bag{Type: encryptedKeyBag, Value: tagged(der)})), password)
	// Only the text tells. A wrong password gives bad padding or, rarely, good padding around noise.
	if err != nil && (strings.Contains(err.Error(), pkcs12.ErrDecryption.Error()) || strings.Contains(err.Error(), "decrypted private key")) {
		return nil, errKeyPassword
	}
	return key, err
}

func decryptCertificates(s safe, password string) ([]*x509.Certificate, error) {
	_, _, certs, err := pkcs12.DecodeChain(pack(password, safeOf(filler()), s), password)
	switch {
	case errors.Is(err, pkcs12.ErrDecryption):
		return nil, errStorePassword
	case err != nil:
		return nil, fmt.Errorf("cannot read the certificates: %w", err)
	}
	return certs, nil
}

// pack returns a store. Its checksum (RFC 9579) guards nothing, but the library takes no password without one.
func pack(password string, safes ...safe) []byte {
	type digest struct {
		Algorithm pkix.AlgorithmIdentifier
		Sum       []byte
	}
	type checksum struct {
		Digest     digest
		Salt       []byte
		Iterations int
	}
	body := encode(safes)
	derivation := pbkdf2Parameters{Salt: make([]byte, 16), Iterations: 1, KeyLength: sha256.Size, Hash: hmacSHA256}
	mac := hmac.New(sha256.New, must(pbkdf2.Key(sha256.New, password, derivation.Salt, derivation.Iterations, derivation.KeyLength)))
	mac.Write(body)
	method := algorithm(pbmac1Algorithm, []pkix.AlgorithmIdentifier{algorithm(pbkdf2Algorithm, derivation), hmacSHA256})
	sum := encode(checksum{digest{method, mac.Sum(nil)}, derivation.Salt, derivation.Iterations})
	return encode(pfx{3, safe{clearSafe, tagged(encode(body))}, asn1.RawValue{FullBytes: sum}})
}

func safeOf(bags ...bag) safe { return safe{clearSafe, tagged(encode(encode(bags)))} }

func algorithm(id asn1.ObjectIdentifier, parameters any) pkix.AlgorithmIdentifier {
	return pkix.AlgorithmIdentifier{Algorithm: id, Parameters: asn1.RawValue{FullBytes: encode(parameters)}}
}

func tagged(der []byte) asn1.RawValue {
	return asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: der}
}

func encode(value any) []byte { return must(asn1.Marshal(value)) }

// must is for calls that no content of a store can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
