package server

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience only ends a test that has failed.
const patience = 20 * time.Second

// The keys of the test protocol, one for each class.
const (
	keyBulk int16 = iota
	keyControl
	keyInternal
)

// The first byte of a body says what to do with the request.
const (
	doEcho     = 'e' // reply at once with the body
	doPark     = 'p' // likewise, once released
	doNothing  = 'n' // send no reply
	doFail     = 'x'
	doFollower = 'f' // echo, as another node's request
	doCustom   = 'c' // reply with fixture.encode
)

type testReply struct {
	id       int32
	gate     chan struct{} // nil if ready
	hurried  chan struct{} // closed if ctx ended the wait
	encode   func(*Output) error
	released *atomic.Int32
}

func (r *testReply) Ready() bool              { return r.gate == nil }
func (r *testReply) Encode(out *Output) error { return r.encode(out) }
func (r *testReply) Release()                 { r.released.Add(-1) }

func (r *testReply) Await(ctx context.Context) {
	select {
	case <-r.gate:
	case <-ctx.Done():
		close(r.hurried)
	}
}

type fixture struct {
	*Server
	t          *testing.T
	address    string
	logs       *observer.ObservedLogs
	served     chan *testReply
	unreleased atomic.Int32
	encode     atomic.Pointer[func(*Output) error]
}

var roomy = Settings{MaxRequestBytes: 16 << 20}

// newFixture returns a server with no listener, that has not admitted clients.
func newFixture(t *testing.T, settings Settings) *fixture {
	core, logs := observer.New(zap.WarnLevel)
	f := &fixture{t: t, logs: logs, served: make(chan *testReply, 1000)}
	f.Server = New(settings, f, zap.New(core))
	t.Cleanup(func() {
		f.Close()
		if n := f.unreleased.Load(); n != 0 {
			t.Errorf("%d replies were never released", n)
		}
		for i, share := range f.budget.shares() {
			if lent := share.lent.Load(); lent != 0 || len(share.loans)+len(share.waiters) > 0 || share.outside != nil {
				t.Errorf("share %d ends with %d bytes in %d loans, and %d waiters", i, lent, len(share.loans), len(share.waiters))
			}
		}
	})
	return f
}

func (f *fixture) listen() *fixture {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		f.t.Fatal(err)
	}
	f.address = l.Addr().String()
	f.Serve(l, Listener{Name: "TEST", Clients: true, Nodes: true})
	return f
}

func start(t *testing.T, settings Settings) *fixture {
	f := newFixture(t, settings).listen()
	f.AdmitClients()
	return f
}

func (f *fixture) Route(_ *Listener, key, _ int16) (*Route, error) {
	class, ok := map[int16]Class{keyBulk: Bulk, keyControl: Control, keyInternal: Internal}[key]
	if !ok {
		return nil, fmt.Errorf("API %d is not served", key)
	}
	serve := func(ctx context.Context, call *Call) (Reply, error) {
		if class == Internal {
			call.MarkNode()
		}
		return f.serve(ctx, call)
	}
	return &Route{Class: class, Serve: serve, FromNode: func(c *Call) bool { return c.Body[0] == doFollower }}, nil
}

func (f *fixture) serve(_ context.Context, call *Call) (Reply, error) {
	body := bytes.Clone(call.Body)
	reply := &testReply{id: call.CorrelationID, released: &f.unreleased, encode: func(out *Output) error {
		out.B = append(out.B, body...)
		return nil
	}}
	defer func() { f.served <- reply }()
	switch body[0] {
	case doNothing:
		return nil, nil
	case doFail:
		return nil, errors.New("told to fail")
	case doPark:
		reply.gate, reply.hurried = make(chan struct{}), make(chan struct{})
	case doFollower:
		call.MarkNode()
	case doCustom:
		reply.encode = *f.encode.Load()
	}
	f.unreleased.Add(1)
	return reply, nil
}

// next returns the next request that was served, which must be id.
func (f *fixture) next(id int32) *testReply {
	f.t.Helper()
	reply := receive(f.t, f.served)
	if reply.id != id {
		f.t.Fatalf("request %d was served, want %d", reply.id, id)
	}
	return reply
}

// reasons returns why connections were closed.
func (f *fixture) reasons() (all string) {
	for _, entry := range f.logs.All() {
		all += fmt.Sprintln(entry.ContextMap()["reason"])
	}
	return all
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing happened")
	}
	return value
}

type client struct {
	net.Conn
	t *testing.T
}

func (f *fixture) dial() client {
	socket, err := net.Dial("tcp", f.address)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(patience))
	return client{socket, f.t}
}

// body returns size bytes that ask for action, and differ from place to place.
func body(action byte, size int) []byte {
	b := make([]byte, size)
	for i := 0; i+8 <= size; i += 509 {
		binary.LittleEndian.PutUint64(b[i:], uint64(i+size)*0x9e3779b97f4a7c15)
	}
	b[0] = action
	return b
}

func frame(key int16, id int32, body []byte) []byte {
	b := kbin.AppendInt16(kbin.AppendInt16(nil, key), 0)
	b = kbin.AppendString(kbin.AppendInt32(b, id), "test")
	return kbin.AppendBytes(nil, append(b, body...))
}

func (c client) send(frames ...[]byte) {
	c.t.Helper()
	if _, err := c.Write(bytes.Join(frames, nil)); err != nil {
		c.t.Fatal(err)
	}
}

func (c client) expect(id int32, body []byte) {
	c.t.Helper()
	got := make([]byte, 8+len(body))
	if _, err := io.ReadFull(c, got); err != nil {
		c.t.Fatalf("reading reply %d: %v", id, err)
	}
	if want := kbin.AppendBytes(nil, append(kbin.AppendInt32(nil, id), body...)); !bytes.Equal(got, want) {
		c.t.Fatalf("got %d bytes for request %d, want the %d sent for request %d",
			binary.BigEndian.Uint32(got)-4, binary.BigEndian.Uint32(got[4:]), len(body), id)
	}
}

func (c client) roundTrip(key int16, id int32, body []byte) {
	c.t.Helper()
	c.send(frame(key, id, body))
	c.expect(id, body)
}

// rest returns what arrives before the server closes the connection.
func (c client) rest() []byte {
	c.t.Helper()
	data, err := io.ReadAll(c)
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		c.t.Fatal("the connection stayed open")
	}
	return data
}
