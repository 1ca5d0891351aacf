package certs

import (
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const pemBegin = "-----BEGIN "

var (
	// pemBlock takes any layout, because a properties file joins the lines, with or without spaces.
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)
	// pemSpace is white space, and what is left of it when it was escaped for a parser that never came.
	pemSpace = regexp.MustCompile(`\s|\\[nr]?`)
)

func (o opener) pem(data []byte) (*bundle, error) {
	blocks := pemBlock.FindAllStringSubmatch(string(data), -1)
	if len(blocks) != strings.Count(string(data), pemBegin) {
		return nil, errors.New("a PEM block has no end")
	}
	held := new(bundle)
	for _, block := range blocks {
		label, body := block[1], block[2]
		isKey := strings.HasSuffix(label, "PRIVATE KEY")
		if label != "CERTIFICATE" && (!isKey || !o.withKeys) {
			continue
		}
		if strings.Contains(body, "Proc-Type:") {
			return nil, errors.New("the key is encrypted in OpenSSL's old way; convert it with openssl pkcs8 -topk8")
		}
		der, err := base64.StdEncoding.DecodeString(pemSpace.ReplaceAllString(body, ""))
		if err != nil {
			return nil, fmt.Errorf("a PEM block is damaged: %w", err)
		}
		if isKey {
			err = held.addKey(o.parseKey(label, der))
		} else {
			err = held.addCertificate(der)
		}
		if err != nil {
			return nil, err
		}
	}
	return held, nil
}

func (o opener) parseKey(label string, der []byte) (crypto.PrivateKey, error) {
	switch label {
	case "ENCRYPTED PRIVATE KEY":
		return decryptKey(der, o.keyPassword)
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(der)
	default:
		return x509.ParsePKCS8PrivateKey(der)
	}
}

func (b *bundle) addKey(key crypto.PrivateKey, err error) error {
	switch {
	case errors.Is(err, errKeyPassword):
		return err
	case err != nil:
		return fmt.Errorf("cannot read a private key, which must be RSA, ECDSA or Ed25519: %w", err)
	}
	b.keys = append(b.keys, key)
	return nil
}

func (b *bundle) addCertificate(der []byte) error {
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return fmt.Errorf("cannot read a certificate: %w", err)
	}
	b.certs = append(b.certs, cert)
	return nil
}
