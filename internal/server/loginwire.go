package server

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/sasl"
)

func (l *login) handshake(_ context.Context, call *Call) (Reply, error) {
	reader := kbin.Reader{Src: call.Body}
	mechanism := reader.String()
	if !reader.Ok() {
		return nil, l.abandon("a SaslHandshake request is cut short")
	}
	if l.session.State() == sasl.LoggedIn {
		l.deadline.Reset(l.conn.server.settings.HandshakeTimeout)
	}
	resp := &kmsg.SASLHandshakeResponse{Version: call.Version, SupportedMechanisms: l.realm.Mechanisms}
	if failure := l.session.Begin(mechanism); failure != nil {
		l.fail(failure)
		resp.ErrorCode = failure.Code.Code
	}
	l.bare = call.Version == 0
	return loginReply{resp, resp.ErrorCode}, nil
}

func (l *login) authenticate(_ context.Context, call *Call) (Reply, error) {
	reader := kbin.Reader{Src: call.Body}
	read := reader.Bytes
	if call.Version >= 2 {
		read = reader.CompactBytes
	}
	token := read()
	if !reader.Ok() {
		return nil, l.abandon("a SaslAuthenticate request is cut short")
	}
	answer, failure := l.step(token)
	resp := &kmsg.SASLAuthenticateResponse{Version: call.Version, SASLAuthBytes: answer}
	switch {
	case failure != nil && failure.Code == nil:
		return nil, errEnded
	case failure != nil:
		resp.ErrorCode, resp.ErrorMessage = failure.Code.Code, &failure.Message
	case l.session.State() == sasl.LoggedIn:
		resp.SessionLifetimeMillis = l.session.Lifetime().Milliseconds()
	}
	return loginReply{resp, resp.ErrorCode}, nil
}

// stray ends a login that another request has interrupted. A stranger's request
// is never decoded, so only a reply with one error code for all of it can say why.
func (l *login) stray(_ context.Context, call *Call) (Reply, error) {
	failure := l.session.Interrupt(fmt.Sprintf("API %d (%s) came in the middle of a login", call.Key, APIName(call.Key)))
	l.fail(failure)
	resp := kmsg.ResponseForKey(call.Key)
	if resp == nil {
		return nil, errEnded
	}
	resp.SetVersion(call.Version)
	blank := resp.AppendTo(nil)
	if code := reflect.ValueOf(resp).Elem().FieldByName("ErrorCode"); code.IsValid() {
		code.SetInt(int64(failure.Code.Code))
	}
	if bytes.Equal(resp.AppendTo(nil), blank) { // It would read as a success.
		return nil, errEnded
	}
	return loginReply{resp, failure.Code.Code}, nil
}

// serveBareToken serves a frame that is a token and nothing else. Such a reply
// has no place for an error, so a failure only closes the connection.
func (l *login) serveBareToken() error {
	c := l.conn
	if err := c.need(sizeBytes); err != nil {
		return err
	}
	size := int(int32(binary.BigEndian.Uint32(c.in.unread())))
	if err := l.checkSize(size); err != nil {
		return err
	}
	size += sizeBytes
	if err := c.readFrame(Control, size); err != nil {
		return err
	}
	answer, failure := l.step(c.in.unread()[sizeBytes:size])
	c.in.discard(size)
	if failure != nil {
		return errEnded
	}
	c.replies.drain() // The handshake's reply goes first.
	c.replies.out.B = kbin.AppendBytes(c.replies.out.B, answer)
	return nil
}

func (l *login) step(token []byte) ([]byte, *sasl.Failure) {
	renewal := l.renewing()
	if l.conn.call.Early() {
		l.early = true
	}
	answer, failure := l.session.Step(l.conn.ctx, token)
	switch {
	case failure != nil:
		l.fail(failure)
	case l.session.State() == sasl.LoggedIn:
		l.succeed(renewal)
	}
	return answer, failure
}

// loginReply is a Reply that is known at once.
type loginReply struct {
	response kmsg.Response
	code     int16
}

func (loginReply) Ready() bool           { return true }
func (loginReply) Await(context.Context) {}
func (loginReply) Release()              {}

func (r loginReply) Encode(out *Output) error {
	out.B = r.response.AppendTo(out.B)
	out.CountError(r.code)
	return nil
}
