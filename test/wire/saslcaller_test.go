package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"highwater/internal/auth"
	"highwater/internal/auth/login"
	"highwater/test/cluster"
	"highwater/test/secure"
)

var saslMechanisms = []string{auth.Plain, auth.ScramSHA256, auth.ScramSHA512}

// saslNode is one node on which alice and bob may use every mechanism.
func saslNode(settings ...string) cluster.Shape {
	initial := "highwater.sasl.initial.users=SCRAM-SHA-256=[name=alice,password=alice-s3cret],SCRAM-SHA-512=[name=alice,password=alice-s3cret]"
	settings = append([]string{"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512", initial}, settings...)
	return cluster.Combined(1, settings...).Secured(secure.Plan{Protocol: auth.SASLPlaintext, Users: []string{"alice", "bob"}})
}

func proofOf(mechanism, user, password string) sasl.Mechanism {
	switch mechanism {
	case auth.Plain:
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	case auth.ScramSHA256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	}
	return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
}

func asAlice(mechanism string) sasl.Mechanism {
	return proofOf(mechanism, "alice", secure.Password("alice"))
}

// saslCaller is a connection that takes each step of a login by itself.
type saslCaller struct {
	t      *testing.T
	socket net.Conn
}

func callNode1(t *testing.T, c *cluster.Cluster) saslCaller {
	t.Helper()
	return callNode1With(t, c, new(login.Client))
}

func callNode1With(t *testing.T, c *cluster.Cluster, client *login.Client) saslCaller {
	t.Helper()
	socket, err := c.DialWith(t.Context(), client, c.Node(1).Address())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	return saslCaller{t, socket}
}

func (s saslCaller) write(data []byte) { _, _ = s.socket.Write(data) } // The next read shows a failure.

func (s saslCaller) post(request kmsg.Request) {
	s.write(kmsg.NewRequestFormatter().AppendRequest(nil, request, 7))
}

// frame returns nil if the node closes the connection instead.
func (s saslCaller) frame() []byte {
	s.t.Helper()
	_ = s.socket.SetReadDeadline(time.Now().Add(cluster.Patience))
	var size [4]byte
	if _, err := io.ReadFull(s.socket, size[:]); errors.Is(err, os.ErrDeadlineExceeded) {
		s.t.Fatal("neither a reply nor a closed connection")
	} else if err != nil {
		return nil
	}
	frame := make([]byte, binary.BigEndian.Uint32(size[:]))
	if _, err := io.ReadFull(s.socket, frame); err != nil {
		s.t.Fatal(err)
	}
	return frame
}

func (s saslCaller) ask(request kmsg.Request) kmsg.Response {
	s.t.Helper()
	s.post(request)
	frame, reply := s.frame(), request.ResponseKind()
	if frame == nil {
		s.t.Fatalf("%s closed the connection", kmsg.NameForKey(request.Key()))
	}
	body := frame[4:]
	if request.IsFlexible() {
		body = body[1:]
	}
	if err := reply.ReadFrom(body); err != nil {
		s.t.Fatal(err)
	}
	return reply
}

func (s saslCaller) handshake(version int16, mechanism string) *kmsg.SASLHandshakeResponse {
	s.t.Helper()
	return s.ask(&kmsg.SASLHandshakeRequest{Version: version, Mechanism: mechanism}).(*kmsg.SASLHandshakeResponse)
}

// bareTokens stands for the version of SaslAuthenticate after SaslHandshake v0, which uses none.
const bareTokens = -1

// logIn returns the last reply, which is nil if a bare token closed the connection.
func (s saslCaller) logIn(proof sasl.Mechanism, version int16) (reply *kmsg.SASLAuthenticateResponse) {
	s.t.Helper()
	if err := kerr.ErrorForCode(s.handshake(min(version+1, 1), proof.Name()).ErrorCode); err != nil {
		s.t.Fatal(err)
	}
	conversation, token, err := proof.Authenticate(s.t.Context(), "")
	for done := false; !done && err == nil; {
		if reply = s.offer(token, version); reply == nil || reply.ErrorCode != 0 {
			return reply
		}
		done, token, err = conversation.Challenge(reply.SASLAuthBytes)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return reply
}

func (s saslCaller) offer(token []byte, version int16) *kmsg.SASLAuthenticateResponse {
	s.t.Helper()
	if version != bareTokens {
		return s.ask(&kmsg.SASLAuthenticateRequest{Version: version, SASLAuthBytes: token}).(*kmsg.SASLAuthenticateResponse)
	}
	s.write(kbin.AppendBytes(nil, token))
	if answer := s.frame(); answer != nil {
		return &kmsg.SASLAuthenticateResponse{SASLAuthBytes: answer}
	}
	return nil
}

func (s saslCaller) wantServed() {
	s.t.Helper()
	if reply := s.ask(new(kmsg.MetadataRequest)).(*kmsg.MetadataResponse); len(reply.Brokers) == 0 {
		s.t.Fatalf("got %+v", reply)
	}
}

// wantShutOut returns at once if the connection is closed, or closes at the next request.
func (s saslCaller) wantShutOut() {
	s.t.Helper()
	s.post(new(kmsg.MetadataRequest))
	s.wantClosedAfter(0)
}

func (s saslCaller) wantClosedAfter(wait time.Duration) {
	s.t.Helper()
	start := time.Now()
	if frame := s.frame(); frame != nil || time.Since(start).Round(time.Second) != wait {
		s.t.Fatalf("got %q after %s, want the connection closed after %s", frame, time.Since(start), wait)
	}
}
