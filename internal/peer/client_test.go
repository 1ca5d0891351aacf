package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var nodeA, nodeB = Endpoint{Address: "a:9093"}, Endpoint{Address: "b:9093"}

// responder returns the bytes that answer a request, or nil for silence.
type responder func(at Endpoint, correlation int32, body string) []byte

func frame(correlation int32, body []byte) []byte {
	return kbin.AppendBytes(nil, append(kbin.AppendInt32(nil, correlation), body...))
}

// echo answers with its address and the request's body, unless told to be quiet.
func echo(at Endpoint, correlation int32, body string) []byte {
	if body == "quiet" {
		return nil
	}
	return frame(correlation, []byte(at.Address+" "+body))
}

// servers stands behind nodeA and nodeB.
type servers struct {
	respond responder

	mu       sync.Mutex
	dialled  []Endpoint
	received []string
}

func (s *servers) dial(_ context.Context, to Endpoint) (net.Conn, error) {
	if to != nodeA && to != nodeB {
		return nil, syscall.ECONNREFUSED
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialled = append(s.dialled, to)
	client, server := net.Pipe()
	go s.serve(to, server)
	return client, nil
}

func (s *servers) serve(at Endpoint, conn net.Conn) {
	defer conn.Close()
	for {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		r := kbin.Reader{Src: make([]byte, size)}
		if _, err := io.ReadFull(conn, r.Src); err != nil {
			return
		}
		_, correlation, _ := r.Span(4), r.Int32(), r.NullableString()
		s.mu.Lock()
		s.received = append(s.received, string(r.Src))
		s.mu.Unlock()
		if reply := s.respond(at, correlation, string(r.Src)); reply != nil {
			_, _ = conn.Write(reply)
		}
	}
}

func (s *servers) expectDials(t *testing.T, want ...Endpoint) {
	t.Helper()
	synctest.Wait()
	if !slices.Equal(s.dialled, want) {
		t.Errorf("dialled %v, want %v", s.dialled, want)
	}
}

func withClient(t *testing.T, respond responder, test func(*testing.T, *Client, *servers)) {
	synctest.Test(t, func(t *testing.T) {
		s := &servers{respond: respond}
		client := NewClient(s.dial, "test")
		defer client.Close()
		test(t, client, s)
	})
}

func say(text string) *Private { return &Private{APIKey: KeyQuorum, Body: []byte(text)} }

func expectEcho(t *testing.T, client *Client, to Endpoint, text string) {
	t.Helper()
	reply, err := client.Do(t.Context(), to, say(text))
	if err != nil || string(reply.(*Private).Body) != to.Address+" "+text {
		t.Errorf("%q got %+v, %v", text, reply, err)
	}
}

func notSent(err error) bool { return errors.As(err, new(*NotSentError)) }

func TestClientKeepsOneConnectionUntilTheEndpointChangesOrItIsClosed(t *testing.T) {
	withClient(t, echo, func(t *testing.T, client *Client, s *servers) {
		var callers sync.WaitGroup
		for _, text := range []string{"one", "two", "three"} {
			callers.Go(func() { expectEcho(t, client, nodeA, text) })
		}
		callers.Wait()
		expectEcho(t, client, nodeB, "four")
		client.Close()
		expectEcho(t, client, nodeB, "five")
		s.expectDials(t, nodeA, nodeB, nodeB)
	})
}

func TestSendExpectsNoReply(t *testing.T) {
	withClient(t, echo, func(t *testing.T, client *Client, s *servers) {
		if err := client.Send(t.Context(), nodeA, say("quiet")); err != nil {
			t.Fatal(err)
		}
		expectEcho(t, client, nodeA, "next")
		s.expectDials(t, nodeA)
		if want := []string{"quiet", "next"}; !slices.Equal(s.received, want) {
			t.Errorf("received %q, want %q", s.received, want)
		}
	})
}

func TestOnlyARequestThatNeverLeftIsReportedAsNotSent(t *testing.T) {
	withClient(t, echo, func(t *testing.T, client *Client, s *servers) {
		if _, err := client.Do(t.Context(), Endpoint{Address: "down:9093"}, say("")); !notSent(err) || !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("refused: %v", err)
		}
		timeOut := func(after time.Duration) error {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			_, err := client.Do(ctx, nodeA, say("quiet"))
			return err
		}
		unanswered := make(chan error)
		go func() { unanswered <- timeOut(time.Minute) }()
		synctest.Wait()
		if err := timeOut(time.Second); !notSent(err) {
			t.Errorf("waiting for its turn: %v", err)
		}
		if err := <-unanswered; notSent(err) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("unanswered: %v", err)
		}
		expectEcho(t, client, nodeA, "next")
		s.expectDials(t, nodeA, nodeA)
	})
}

func TestBadReplyIsAnErrorAndCostsTheConnection(t *testing.T) {
	for want, bad := range map[string][]byte{
		"reply to request 99": frame(99, nil),
		"not a Kafka reply":   []byte("HTTP/1.1 400"),
		"request 0, not 1":    kbin.AppendBytes(nil, nil),
	} {
		respond := func(at Endpoint, correlation int32, body string) []byte {
			if body == "first" {
				return bad
			}
			return echo(at, correlation, body)
		}
		withClient(t, respond, func(t *testing.T, client *Client, s *servers) {
			if _, err := client.Do(t.Context(), nodeA, say("first")); err == nil || notSent(err) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			expectEcho(t, client, nodeA, "second")
			s.expectDials(t, nodeA, nodeA)
		})
	}
}

func TestFlexibleRepliesHaveHeaderTagsExceptAPIVersions(t *testing.T) {
	for _, test := range []struct {
		reply kmsg.Response
		tags  []byte
	}{
		{&kmsg.BrokerHeartbeatResponse{Version: 1, ErrorCode: 41}, []byte{1, 7, 1, 0xff}},
		{&kmsg.ApiVersionsResponse{Version: 3, ErrorCode: 41}, nil},
	} {
		body := test.reply.AppendTo(nil)
		respond := func(_ Endpoint, correlation int32, _ string) []byte {
			return frame(correlation, slices.Concat(test.tags, body))
		}
		withClient(t, respond, func(t *testing.T, client *Client, _ *servers) {
			reply, buffer, err := client.DoPooled(t.Context(), nodeA, nil, test.reply.RequestKind())
			defer buffer.Release()
			if err != nil || !slices.Equal(reply.AppendTo(nil), body) {
				t.Errorf("got %+v, %v, want %+v", reply, err, test.reply)
			}
		})
	}
}

func TestMetadataIndexSurvivesTheWire(t *testing.T) {
	sent, received := &kmsg.LeaderAndISRRequest{Version: 7}, &kmsg.LeaderAndISRRequest{Version: 7}
	if got := MetadataIndex(sent); got != 0 {
		t.Errorf("without the tag: %d", got)
	}
	SetMetadataIndex(sent, 1<<40)
	if err := received.ReadFrom(sent.AppendTo(nil)); err != nil || MetadataIndex(received) != 1<<40 {
		t.Errorf("got %d, %v", MetadataIndex(received), err)
	}
}

func TestEachConnectionCarriesOneGreeting(t *testing.T) {
	withClient(t, echo, func(t *testing.T, client *Client, s *servers) {
		ask := func(to Endpoint, text string) {
			reply, buffer, err := client.DoPooled(t.Context(), to, say("hello"), say(text))
			defer buffer.Release()
			if err != nil || string(reply.(*Private).Body) != to.Address+" "+text {
				t.Errorf("%q got %+v, %v", text, reply, err)
			}
		}
		ask(nodeA, "first")
		ask(nodeA, "second")
		ask(nodeB, "moved")
		client.Close()
		expectEcho(t, client, nodeB, "plain") // dials, and does not greet
		ask(nodeB, "again")
		want := []string{"hello", "first", "second", "hello", "moved", "plain", "hello", "again"}
		if !slices.Equal(s.received, want) {
			t.Errorf("received %q, want %q", s.received, want)
		}
	})
}
