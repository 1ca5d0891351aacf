package sasl

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth"
)

// State is how far a connection has come.
type State int8

// A Session passes through the first three in order. A login that has a
// lifetime may go back to Proving, and Failed is final.
const (
	Greeting State = iota // no mechanism is chosen yet
	Proving               // tokens are being exchanged
	LoggedIn
	Failed
)

// Session is the logins of one connection.
type Session struct {
	realm     *Realm
	state     State
	mechanism string
	exchange  exchange

	principal auth.Principal // empty until the first login
	expires   time.Time
}

// NewSession returns the Session of a new connection.
func (r *Realm) NewSession() *Session { return &Session{realm: r} }

// State says what may come next.
func (s *Session) State() State { return s.state }

// Principal returns who has logged in, or "" if nobody ever has.
func (s *Session) Principal() auth.Principal { return s.principal }

// Mechanism returns the enabled mechanism that was chosen, if one was.
func (s *Session) Mechanism() string { return s.mechanism }

// Lifetime returns how long each login lasts, or 0 for ever.
func (s *Session) Lifetime() time.Duration { return s.realm.offers[s.mechanism].lifetime }

// Expired reports whether the last login has outlived that.
func (s *Session) Expired() bool { return !s.expires.IsZero() && time.Now().After(s.expires) }

// Current reports whether the last login's password is still the user's.
func (s *Session) Current(ctx context.Context) bool {
	return s.state == LoggedIn && s.exchange.current(ctx)
}

// Begin starts a login, or the renewal of one.
func (s *Session) Begin(mechanism string) *Failure {
	offer, enabled := s.realm.offers[mechanism]
	switch {
	case s.state != Greeting && s.state != LoggedIn:
		return s.fail(&Failure{Code: kerr.IllegalSaslState, Reason: "a second SaslHandshake came during a login"})
	case !enabled:
		reason := fmt.Sprintf("mechanism %.20q is not among sasl.enabled.mechanisms, %s", mechanism, strings.Join(s.realm.Mechanisms, ","))
		return s.fail(&Failure{Code: kerr.UnsupportedSaslMechanism, Reason: reason})
	case s.state == LoggedIn && mechanism != s.mechanism:
		return s.fail(refuse("a login must be renewed with the same mechanism"))
	}
	s.state, s.mechanism, s.exchange = Proving, mechanism, offer.begin()
	return nil
}

// Step answers the client's next token, which it does not keep.
func (s *Session) Step(ctx context.Context, token []byte) ([]byte, *Failure) {
	if s.state != Proving {
		return nil, s.fail(&Failure{Code: kerr.IllegalSaslState, Reason: "a token came outside a login"})
	}
	answer, user, failure := s.exchange.step(ctx, token)
	switch {
	case failure != nil:
		return nil, s.fail(failure)
	case user == "":
		return answer, nil
	case s.principal != "" && s.principal != auth.User(user):
		return nil, s.fail(refuse("a login must be renewed by the same user"))
	}
	s.state, s.principal = LoggedIn, auth.User(user)
	if lifetime := s.Lifetime(); lifetime > 0 {
		s.expires = time.Now().Add(lifetime)
	}
	return answer, nil
}

// Interrupt ends a login, because something other than a token has come.
func (s *Session) Interrupt(reason string) *Failure {
	return s.fail(&Failure{Code: kerr.IllegalSaslState, Reason: reason})
}

func (s *Session) fail(failure *Failure) *Failure {
	s.state, s.exchange = Failed, nil
	return failure
}
