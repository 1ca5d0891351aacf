// Package users knows the SCRAM users: what makes a credential acceptable, how a
// new cluster's users are written down, and which credentials a node believes
// while its metadata is empty or behind. No error of its holds a secret.
package users

import (
	"bytes"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth"
	"highwater/internal/kafka"
)

// The bounds of a credential's iterations, which are Kafka's. The least is also the default.
const (
	MinIterations = 4096
	MaxIterations = 16384
)

const (
	saltBytes    = 32
	maxSaltBytes = 256
	maxNameBytes = 1024
)

// Mechanism is a SCRAM mechanism, by its number on the wire.
type Mechanism int8

// The mechanisms.
const (
	SHA256 Mechanism = 1
	SHA512 Mechanism = 2
)

// Mechanisms returns them all.
func Mechanisms() []Mechanism { return []Mechanism{SHA256, SHA512} }

// MechanismNamed returns the mechanism of that SASL name, if it is one of SCRAM.
func MechanismNamed(name string) (Mechanism, bool) {
	for _, m := range Mechanisms() {
		if m.String() == name {
			return m, true
		}
	}
	return 0, false
}

func (m Mechanism) String() string {
	switch m {
	case SHA256:
		return auth.ScramSHA256
	case SHA512:
		return auth.ScramSHA512
	}
	return "UNKNOWN"
}

func (m Mechanism) newHash() hash.Hash {
	if m == SHA256 {
		return sha256.New()
	}
	return sha512.New()
}

// Secret is a salted password, as AlterUserScramCredentials carries it.
// Whoever holds one can log in, so only its Credential is ever stored.
type Secret struct {
	Mechanism      Mechanism
	Salt           []byte
	Iterations     int32
	SaltedPassword []byte
}

// NewSalt returns a random salt.
func NewSalt() []byte {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // It never fails.
	return salt
}

// Salt derives a Secret. Like Kafka, it takes the password's bytes as they are,
// without SASLprep.
func (m Mechanism) Salt(password string, salt []byte, iterations int32) (Secret, error) {
	if err := checkSalting(salt, iterations); err != nil {
		return Secret{}, err
	}
	salted, err := pbkdf2.Key(m.newHash, password, salt, int(iterations), m.newHash().Size())
	return Secret{m, salt, iterations, salted}, err
}

// Credential returns what a server keeps of s, if s is acceptable.
func (s Secret) Credential() (auth.Credential, error) {
	if err := checkSalting(s.Salt, s.Iterations); err != nil {
		return auth.Credential{}, err
	}
	stored := s.Mechanism.newHash()
	if len(s.SaltedPassword) == 0 {
		return auth.Credential{}, unacceptable("the salted password is empty")
	}
	stored.Write(s.sign("Client Key"))
	return auth.Credential{Salt: bytes.Clone(s.Salt), Iterations: s.Iterations, StoredKey: stored.Sum(nil), ServerKey: s.sign("Server Key")}, nil
}

func (s Secret) sign(text string) []byte {
	mac := hmac.New(s.Mechanism.newHash, s.SaltedPassword)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// FromPassword returns the credential of a password, for a mechanism's SASL name.
func FromPassword(mechanism, password string, salt []byte, iterations int32) (auth.Credential, error) {
	m, ok := MechanismNamed(mechanism)
	if !ok {
		return auth.Credential{}, errUnknownMechanism
	}
	secret, err := m.Salt(password, salt, iterations)
	if err != nil {
		return auth.Credential{}, err
	}
	return secret.Credential()
}

var errUnknownMechanism = kafka.Errorf(kerr.UnsupportedSaslMechanism, "the mechanism must be %v or %v", SHA256, SHA512)

// Check returns why no credential can have that name and mechanism.
func Check(name string, m Mechanism) error {
	switch {
	case name == "" || len(name) > maxNameBytes || !utf8.ValidString(name):
		return unacceptable("a user's name must be 1 to %d bytes of UTF-8", maxNameBytes)
	case m != SHA256 && m != SHA512:
		return errUnknownMechanism
	}
	return nil
}

func checkSalting(salt []byte, iterations int32) error {
	switch {
	case iterations < MinIterations || iterations > MaxIterations:
		return unacceptable("iterations must be from %d to %d", MinIterations, MaxIterations)
	case len(salt) == 0 || len(salt) > maxSaltBytes:
		return unacceptable("the salt must be 1 to %d bytes", maxSaltBytes)
	}
	return nil
}

func unacceptable(format string, args ...any) error {
	return kafka.Errorf(kerr.UnacceptableCredential, format, args...)
}
