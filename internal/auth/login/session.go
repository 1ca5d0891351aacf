package login

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

const (
	// maxReplyBytes bounds what a server that has proved nothing can make us allocate.
	maxReplyBytes = 64 << 10
	// correlationID is among those that Kafka's clients keep for logins.
	correlationID = math.MaxInt32
	// longestLifetime keeps a server's "practically for ever" from overflowing.
	longestLifetime = 365 * 24 * time.Hour
)

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID("highwater-login"))

// Session is a connection whose login expires.
type Session struct {
	net.Conn
	mechanism sasl.Mechanism
	renewAt   time.Time // zero for never
}

// Renew logs in again if that is due. Call it before a request, while no reply
// is owed. A failure closes the connection.
func (s *Session) Renew(ctx context.Context) error {
	if s.renewAt.IsZero() || time.Now().Before(s.renewAt) {
		return nil
	}
	return s.logIn(ctx)
}

func (s *Session) logIn(ctx context.Context) error {
	began := time.Now()
	keep := context.AfterFunc(ctx, func() { _ = s.Close() })
	lifetime, err := s.converse(ctx)
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		_ = s.Close()
		return &Error{Step: s.mechanism.Name(), Cause: err}
	}
	s.renewAt = time.Time{}
	if lifetime > 0 {
		// Early enough for a request to arrive in time, and not all connections at once.
		s.renewAt = began.Add(lifetime/2 + rand.N(lifetime/4))
	}
	return nil
}

func (s *Session) converse(ctx context.Context) (lifetime time.Duration, err error) {
	offer := &kmsg.SASLHandshakeResponse{Version: 1}
	if err := s.exchange(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: s.mechanism.Name()}, offer); err != nil {
		return 0, err
	}
	switch err := kerr.ErrorForCode(offer.ErrorCode); {
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return 0, fmt.Errorf("the listener enables only %.40q: %w", offer.SupportedMechanisms, err)
	case errors.Is(err, kerr.IllegalSaslState):
		return 0, fmt.Errorf("the listener does not use SASL: %w", err)
	case err != nil:
		return 0, err
	}

	conversation, token, err := s.mechanism.Authenticate(ctx, "")
	for done := false; err == nil && !done; {
		answer := &kmsg.SASLAuthenticateResponse{Version: 1}
		if err := s.exchange(&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: token}, answer); err != nil {
			return 0, err
		}
		if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
			return 0, fmt.Errorf("the name or the password was not accepted: %w", err)
		}
		lifetime = time.Duration(min(answer.SessionLifetimeMillis, longestLifetime.Milliseconds())) * time.Millisecond
		done, token, err = conversation.Challenge(answer.SASLAuthBytes)
	}
	if err != nil {
		// The library's own words quote signatures, which help to guess a password.
		return 0, errors.New("the server did not prove that it knows the password")
	}
	return lifetime, nil
}

// exchange reads no byte beyond the reply, so the connection can be handed on.
func (s *Session) exchange(request kmsg.Request, reply kmsg.Response) error {
	if _, err := s.Write(formatter.AppendRequest(nil, request, correlationID)); err != nil {
		return err
	}
	var prefix [4]byte
	if _, err := io.ReadFull(s, prefix[:]); err != nil {
		return err
	}
	notKafka := errors.New("the reply is not Kafka's; the listener may expect TLS")
	size := binary.BigEndian.Uint32(prefix[:])
	if size < 4 || size > maxReplyBytes {
		return notKafka
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(s, frame); err != nil {
		return err
	}
	if binary.BigEndian.Uint32(frame) != correlationID || reply.ReadFrom(frame[4:]) != nil {
		return notKafka
	}
	return nil
}
