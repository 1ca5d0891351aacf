package certs

import (
	"crypto/cipher"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509/pkix"
	"encoding/asn1"
)

var tripleDES = asn1.ObjectIdentifier{1, 2, 840, 113549, 3, 7}

// tripleDESKey is an encrypted PKCS#8 key as openssl req writes it: PBES2
// (RFC 8018) with the one cipher that the library lacks there.
type tripleDESKey struct {
	Method struct {
		ID         asn1.ObjectIdentifier
		Parameters struct {
			Derivation struct {
				ID         asn1.ObjectIdentifier
				Parameters pbkdf2Parameters
			}
			Cipher pkix.AlgorithmIdentifier
		}
	}
	Encrypted []byte
}

func asTripleDES(der []byte) (key tripleDESKey, ok bool) {
	_, err := asn1.Unmarshal(der, &key)
	return key, err == nil && key.Method.Parameters.Cipher.Algorithm.Equal(tripleDES)
}

// decrypt returns noise, or nothing, for a wrong password. It leaves the
// padding on, as the key's own length says where that starts.
func (k tripleDESKey) decrypt(password string) []byte {
	derivation, iv := k.Method.Parameters.Derivation.Parameters, k.Method.Parameters.Cipher.Parameters.Bytes
	hash := sha1.New
	if derivation.Hash.Algorithm.Equal(hmacSHA256.Algorithm) {
		hash = sha256.New
	}
	secret, err := pbkdf2.Key(hash, password, derivation.Salt, derivation.Iterations, 3*des.BlockSize)
	if err != nil || len(iv) != des.BlockSize || len(k.Encrypted)%des.BlockSize != 0 {
		return nil
	}
	plain := make([]byte, len(k.Encrypted))
	cipher.NewCBCDecrypter(must(des.NewTripleDESCipher(secret)), iv).CryptBlocks(plain, k.Encrypted)
	return plain
}
