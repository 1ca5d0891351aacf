// Package sasl checks logins, by PLAIN and by SCRAM. It does no I/O.
//
// A stranger cannot tell an unknown user from a wrong password: both take the
// same steps, do the same work and get the same words. Secrets are compared in
// constant time, and no error quotes one.
package sasl

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"highwater/internal/auth"
	"highwater/internal/auth/jaas"
)

// Users are those who may log in with SCRAM.
type Users interface {
	// Credentials returns those that prove a name, all with one salt and number
	// of iterations. It may wait until it knows.
	Credentials(ctx context.Context, name, mechanism string) ([]auth.Credential, error)
	// Accepts reports whether a credential that once proved a name still does.
	Accepts(ctx context.Context, name, mechanism string, proved auth.Credential) bool
	// Sample returns the credential of some user, which pick chooses, if there is one.
	Sample(mechanism string, pick uint32) (auth.Credential, bool)
	// Secret keys the salts that unknown users are given. Real salts are the
	// same on every node and after a restart, so it should be too.
	Secret() []byte
}

// Realm says who may log in on one listener, and how. It does not change.
type Realm struct {
	// Mechanisms are those enabled, in the order of the setting.
	Mechanisms []string
	// MaxRequestBytes caps a frame until its sender has logged in.
	MaxRequestBytes int
	// FailureDelay is how long a failed login waits for its answer.
	FailureDelay time.Duration

	offers map[string]offer
}

// offer is one enabled mechanism.
type offer struct {
	begin    func() exchange
	lifetime time.Duration // of a login; 0 is for ever
}

// exchange is the server's half of one login.
type exchange interface {
	// step answers a token. It names the user once that is proved.
	step(ctx context.Context, token []byte) (answer []byte, user string, failure *Failure)
	// current reports whether the password that was proved is still the user's.
	current(ctx context.Context) bool
}

// Load reads a listener's settings. An error starts with the key at fault.
func Load(lookup auth.Lookup, listener string, mechanisms []string, users Users) (*Realm, error) {
	maxBytes, err := number(lookup, "sasl.server.max.receive.size")
	if err != nil {
		return nil, err
	}
	r := &Realm{Mechanisms: mechanisms, MaxRequestBytes: int(maxBytes), offers: make(map[string]offer)}
	if r.FailureDelay, err = millis(lookup, "connection.failed.authentication.delay.ms"); err != nil {
		return nil, err
	}
	for _, mechanism := range mechanisms {
		if err := r.enable(lookup, listener, mechanism, users); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Realm) enable(lookup auth.Lookup, listener, mechanism string, users Users) error {
	// SCRAM takes nothing from the module, but one that cannot be honoured is refused.
	options, key, err := jaas.ForListener(lookup, listener, mechanism)
	if err != nil {
		return err
	}
	var o offer
	switch mechanism {
	case auth.Plain:
		passwords := newPlain(options.Users())
		if options == nil || len(passwords) == 0 && len(r.Mechanisms) == 1 {
			return fmt.Errorf(`%s: listener %s enables PLAIN, but no PlainLoginModule gives it a user_NAME="PASSWORD"`, key, listener)
		}
		o.begin = func() exchange { return passwords }
	case auth.ScramSHA256:
		o.begin = func() exchange { return &scram{mechanism: mechanism, hash: sha256.New, users: users} }
	case auth.ScramSHA512:
		o.begin = func() exchange { return &scram{mechanism: mechanism, hash: sha512.New, users: users} }
	default:
		_, key := lookup("sasl.enabled.mechanisms")
		return fmt.Errorf("%s: %s is not supported", key, mechanism)
	}
	o.lifetime, err = millis(lookup, strings.ToLower(mechanism)+".connections.max.reauth.ms")
	r.offers[mechanism] = o
	return err
}

func number(lookup auth.Lookup, key string) (int64, error) {
	text, name := lookup(key)
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s: %q is not a number from 0 up", name, text)
	}
	return n, nil
}

func millis(lookup auth.Lookup, key string) (time.Duration, error) {
	// Clients add a lifetime to their clocks, in nanoseconds, and that must not overflow.
	const longest = math.MaxInt64 / 4 / int64(time.Millisecond)
	n, err := number(lookup, key)
	return time.Duration(min(n, longest)) * time.Millisecond, err
}
