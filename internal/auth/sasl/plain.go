package sasl

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"strings"
)

// plain serves PLAIN (RFC 4616). It has each user's password as a digest, so
// that a comparison does not show the password's length.
type plain map[string][sha256.Size]byte

func newPlain(passwords map[string]string) plain {
	p := make(plain, len(passwords))
	for user, password := range passwords {
		p[user] = sha256.Sum256([]byte(password))
	}
	return p
}

func (p plain) step(_ context.Context, token []byte) ([]byte, string, *Failure) {
	fields := strings.SplitN(string(token), "\x00", 4)
	if len(fields) != 3 {
		return nil, "", refuse("the PLAIN message is malformed")
	}
	authzid, user, password := fields[0], fields[1], fields[2]
	if user == "" || password == "" {
		return nil, "", refuse("the username or the password is empty")
	}
	if failure := checkAuthzid(authzid, user); failure != nil {
		return nil, "", failure
	}
	want, known := p[user]
	if got := sha256.Sum256([]byte(password)); subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !known {
		return nil, "", wrongPassword(user, known)
	}
	return nil, user, nil
}

func (plain) current(context.Context) bool { return true }
