package sasl

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"hash"
	"math/big"

	"highwater/internal/auth"
)

// DefaultIterations is what Kafka's tools choose, and what an unknown user is told.
const DefaultIterations = 4096

// scram serves one login by SCRAM (RFC 5802), without channel binding.
type scram struct {
	mechanism string
	hash      func() hash.Hash
	users     Users

	// From the first message on.
	first      clientFirst
	credential auth.Credential // a decoy unless known
	known      bool
	nonce      string // the client's and ours
	challenge  string
}

func (s *scram) step(token []byte) ([]byte, string, *Failure) {
	if s.challenge == "" {
		failure := s.greet(string(token))
		return []byte(s.challenge), "", failure
	}
	return s.verify(string(token))
}

func (s *scram) greet(message string) *Failure {
	first, ok := parseClientFirst(message)
	switch {
	case !ok:
		return refuse("the first SCRAM message is malformed")
	case first.bindsChannel:
		return refuse("channel binding is not supported")
	case first.delegationToken:
		return refuse("delegation tokens are not supported")
	}
	if failure := checkAuthzid(first.authzid, first.user); failure != nil {
		return failure
	}
	s.first, s.credential = first, s.decoy(first.user)
	if credential, known := s.users.Credential(first.user, s.mechanism); known {
		s.credential, s.known = credential, true
	}
	s.nonce = first.nonce + rand.Text()
	s.challenge = fmt.Sprintf("r=%s,s=%s,i=%d", s.nonce, base64.StdEncoding.EncodeToString(s.credential.Salt), s.credential.Iterations)
	return nil
}

// decoy returns a credential that no password fits, the same at every try.
func (s *scram) decoy(user string) auth.Credential {
	seed := sign(sha256.New, s.users.Secret(), s.mechanism+" "+user)
	key := make([]byte, s.hash().Size())
	return auth.Credential{Salt: saltFrom(seed), Iterations: DefaultIterations, StoredKey: key, ServerKey: key}
}

func (s *scram) verify(message string) ([]byte, string, *Failure) {
	final, ok := parseClientFinal(message)
	switch {
	case !ok || len(final.proof) != s.hash().Size():
		return nil, "", refuse("the final SCRAM message is malformed")
	// Some clients leave the authorization id out here. It can only be the username.
	case final.header != s.first.header && final.header != plainHeader:
		return nil, "", refuse("the SCRAM header has changed")
	// librdkafka before 2.6.1 puts its own nonce in front once more.
	case final.nonce != s.nonce && final.nonce != s.first.nonce+s.nonce:
		return nil, "", refuse("the SCRAM nonce is not this login's")
	}
	transcript := s.first.bare + "," + s.challenge + "," + final.unproved
	clientKey := make([]byte, len(final.proof))
	subtle.XORBytes(clientKey, final.proof, sign(s.hash, s.credential.StoredKey, transcript))
	storedKey := s.hash()
	storedKey.Write(clientKey)
	if !hmac.Equal(storedKey.Sum(nil), s.credential.StoredKey) || !s.known {
		return nil, "", wrongPassword(s.first.user, s.known)
	}
	signature := sign(s.hash, s.credential.ServerKey, transcript)
	return base64.StdEncoding.AppendEncode([]byte("v="), signature), s.first.user, nil
}

func (s *scram) current() bool {
	now, known := s.users.Credential(s.first.user, s.mechanism)
	return known && hmac.Equal(now.StoredKey, s.credential.StoredKey)
}

func sign(hash func() hash.Hash, key []byte, text string) []byte {
	mac := hmac.New(hash, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// NewSalt returns a random salt that looks like an unknown user's.
func NewSalt() []byte {
	seed := make([]byte, sha256.Size)
	_, _ = rand.Read(seed) // It never fails.
	return saltFrom(seed)
}

// saltFrom writes 130 bits of a digest in base 36, as Kafka's tools write their salts.
func saltFrom(digest []byte) []byte {
	n := new(big.Int).SetBytes(digest)
	return n.Rsh(n, uint(8*len(digest)-130)).Append(nil, 36)
}
