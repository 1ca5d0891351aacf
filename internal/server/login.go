package server

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/auth/sasl"
)

// login is the gate of a connection to a SASL listener. Every frame passes it
// before it is read. A nil login lets all through.
type login struct {
	conn    *conn
	realm   *sasl.Realm
	session *sasl.Session
	counts  *loginStats
	route   Route // of the current request, if it is a step of the login

	deadline *time.Timer // runs until the connection has logged in
	bare     bool        // tokens come without a header, after SaslHandshake v0
	early    bool        // it was judged before admission, by users that may have been stale
}

// beginLogin closes the gate, if the listener has one.
func (c *conn) beginLogin() (end func()) {
	realm := c.call.Listener.SASL
	if realm == nil {
		return func() {}
	}
	l := &login{conn: c, realm: realm, session: realm.NewSession(), counts: &c.server.stats.listener(c.call.Listener.Name).logins}
	l.deadline = time.AfterFunc(c.server.settings.HandshakeTimeout, func() {
		c.turnOut(limitHandshake.refuse("it did not log in within %s", c.server.settings.HandshakeTimeout))
	})
	c.login = l
	return func() { l.deadline.Stop() }
}

// pause stops the deadline while it is the node that keeps the client waiting.
func (l *login) pause() (resume func()) {
	if l == nil || !l.deadline.Stop() {
		return func() {}
	}
	return func() { l.deadline.Reset(l.conn.server.settings.HandshakeTimeout) }
}

// advance serves what is not framed as a request, and ends a failed connection.
func (l *login) advance() error {
	if l == nil {
		return nil
	}
	for l.bare && l.session.State() == sasl.Proving {
		if err := l.serveBareToken(); err != nil {
			return err
		}
	}
	if l.session.State() == sasl.Failed {
		return errEnded
	}
	return nil
}

// screen returns the route that a request may take now, given the router's.
func (l *login) screen(route *Route, key kmsg.Key, size int) (*Route, error) {
	if l == nil {
		return route, nil
	}
	state := l.session.State()
	if state == sasl.LoggedIn && (key != kmsg.SASLHandshake || l.session.Lifetime() == 0) {
		if l.session.Expired() {
			l.counts.expired.Add(1)
			return nil, fmt.Errorf("the login of %s has outlived connections.max.reauth.ms", l.session.Principal())
		}
		return route, nil
	}
	switch {
	case key == kmsg.SASLHandshake:
		route, l.route = &l.route, Route{Class: Control, Serve: l.handshake}
	case key == kmsg.SASLAuthenticate && state == sasl.Proving:
		route, l.route = &l.route, Route{Class: Control, Flexible: route.Flexible, Serve: l.authenticate}
	case state == sasl.Proving:
		route, l.route = &l.route, Route{Class: Control, Flexible: route.Flexible, Serve: l.stray}
	case key != kmsg.ApiVersions:
		return nil, l.abandon(fmt.Sprintf("API %d (%s) came before a login; the listener requires SASL", key, APIName(key.Int16())))
	}
	return route, l.checkSize(size)
}

// serves reports whether a request is a step of the login. Those do not wait
// for admission, which itself waits for other nodes to log in.
func (l *login) serves(route *Route) bool { return l != nil && route == &l.route }

func (l *login) checkSize(size int) error {
	if size < 0 || size > l.realm.MaxRequestBytes {
		return l.abandon(fmt.Sprintf("a frame of %d bytes is above sasl.server.max.receive.size, %d", uint32(size), l.realm.MaxRequestBytes))
	}
	return nil
}

// confirm judges an early login again once the node has caught up, so that a user
// who was deleted while it was down does not slip in, as a client or as a node.
func (l *login) confirm(route *Route) error {
	if l == nil || !l.early || l.serves(route) || l.conn.call.Early() {
		return nil
	}
	if l.early = false; !l.session.Current(l.conn.ctx) {
		return errors.New("it logged in while this node was starting, with a credential that has since changed or been stored anew")
	}
	return nil
}

func (l *login) succeed(renewal bool) {
	l.deadline.Stop()
	l.counts.of(renewal).succeeded.Add(1)
	l.conn.call.Identity.Principal = l.session.Principal()
	l.conn.server.logger.Debug("accepted a login", l.describe(zap.String("principal", string(l.session.Principal())))...)
}

// fail records a failure, and returns when it may be answered.
func (l *login) fail(failure *sasl.Failure) {
	delay := time.After(l.realm.FailureDelay) // First, so that it hides the time of what follows.
	l.deadline.Stop()
	l.record(failure)
	select {
	case <-delay:
	case <-l.conn.ctx.Done():
	}
}

// abandon records a failure that gets no answer.
func (l *login) abandon(reason string) error {
	l.record(&sasl.Failure{Reason: reason})
	return errEnded
}

func (l *login) record(failure *sasl.Failure) {
	l.counts.of(l.renewing()).failed.Add(1)
	fields := l.describe(zap.String("reason", failure.Reason))
	if failure.User != "" {
		fields = append(fields, zap.String("user", failure.User))
	}
	if l.conn.server.ctx.Err() == nil {
		l.conn.server.logger.Warn("refused a login", fields...)
	}
}

func (l *login) renewing() bool { return l.session.Principal() != "" }

func (l *login) describe(outcome zap.Field) []zap.Field {
	call := &l.conn.call
	return []zap.Field{
		zap.String("listener", call.Listener.Name), zap.Stringer("remote", call.Remote), zap.String("mechanism", l.session.Mechanism()), outcome,
	}
}
