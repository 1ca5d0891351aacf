package sasl

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"hash"

	"highwater/internal/auth"
)

// scram serves one login by SCRAM (RFC 5802), without channel binding.
type scram struct {
	mechanism string
	hash      func() hash.Hash
	users     Users

	// From the first message on.
	first       clientFirst
	credentials []auth.Credential // a decoy unless known
	known       bool
	nonce       string // the client's and ours
	challenge   string

	proved auth.Credential // the one that fitted
}

func (s *scram) step(ctx context.Context, token []byte) ([]byte, string, *Failure) {
	if s.challenge == "" {
		failure := s.greet(ctx, string(token))
		return []byte(s.challenge), "", failure
	}
	return s.verify(string(token))
}

func (s *scram) greet(ctx context.Context, message string) *Failure {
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
	credentials, err := s.users.Credentials(ctx, first.user, s.mechanism)
	if err != nil {
		return &Failure{Reason: "this node has yet to load its users"}
	}
	decoy := decoy(s.users, first.user, s.mechanism) // For every user, so that each takes as long.
	if s.known = len(credentials) > 0; !s.known {
		credentials = append(credentials, decoy)
	}
	s.first, s.credentials, s.nonce = first, credentials, first.nonce+rand.Text()
	s.challenge = fmt.Sprintf("r=%s,s=%s,i=%d", s.nonce, base64.StdEncoding.EncodeToString(credentials[0].Salt), credentials[0].Iterations)
	return nil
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
	for _, c := range s.credentials {
		if s.proves(final.proof, c.StoredKey, transcript) && s.known {
			s.proved = c
			return base64.StdEncoding.AppendEncode([]byte("v="), sign(s.hash, c.ServerKey, transcript)), s.first.user, nil
		}
	}
	return nil, "", wrongPassword(s.first.user, s.known)
}

func (s *scram) proves(proof, storedKey []byte, transcript string) bool {
	clientKey := sign(s.hash, storedKey, transcript)
	subtle.XORBytes(clientKey, clientKey, proof)
	digest := s.hash()
	digest.Write(clientKey)
	return hmac.Equal(digest.Sum(nil), storedKey)
}

func (s *scram) current(ctx context.Context) bool {
	return s.users.Accepts(ctx, s.first.user, s.mechanism, s.proved)
}

func sign(hash func() hash.Hash, key []byte, text string) []byte {
	mac := hmac.New(hash, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
