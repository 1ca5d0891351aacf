package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// client speaks to one listener. It never retries, and hides nothing.
type client struct {
	t    *testing.T
	dial func() (net.Conn, error)
	conn net.Conn // nil until the next request

	sent, received int32 // correlation ids
}

func connect(t *testing.T, c *cluster.Cluster, node int32) *client {
	return connectTo(t, c, node, cluster.ClientPort)
}

func connectTo(t *testing.T, c *cluster.Cluster, node int32, port int) *client {
	return &client{t: t, dial: func() (net.Conn, error) { return c.Dial(t.Context(), fmt.Sprint(cluster.Host(node), ":", port)) }}
}

// send writes a request, with spare bytes after it, and does not wait.
func (c *client) send(request kmsg.Request, spare ...byte) {
	c.t.Helper()
	if c.conn == nil {
		conn, err := c.dial()
		must(c.t, err)
		c.conn, c.sent, c.received = conn, 0, 0
	}
	c.sent++
	frame := append(kmsg.NewRequestFormatter(kmsg.FormatterClientID("wire")).AppendRequest(nil, request, c.sent), spare...)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	_, err := c.conn.Write(frame)
	must(c.t, err)
}

// receive reads the next reply, and returns false if the broker hung up instead.
func (c *client) receive(reply kmsg.Response) bool {
	c.t.Helper()
	must(c.t, c.conn.SetReadDeadline(time.Now().Add(cluster.Patience)))
	var size uint32
	if err := binary.Read(c.conn, binary.BigEndian, &size); errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("no reply to %s", kmsg.NameForKey(reply.Key()))
	} else if err != nil {
		c.hangUp()
		return false
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(c.conn, frame)
	must(c.t, err)
	c.received++
	want(c.t, int32(binary.BigEndian.Uint32(frame)), c.received, "the correlation id")
	body := frame[4:]
	if reply.IsFlexible() && reply.Key() != kmsg.ApiVersions.Int16() {
		body = body[1:]
	}
	must(c.t, reply.ReadFrom(body))
	if used := len(reply.AppendTo(nil)); used < len(body) {
		c.t.Errorf("a %s v%d reply has %d spare bytes", kmsg.NameForKey(reply.Key()), reply.GetVersion(), len(body)-used)
	}
	return true
}

func (c *client) hangUp() {
	_ = c.conn.Close()
	c.conn = nil
}

// refuses reports whether the broker hangs up on a request.
func (c *client) refuses(request kmsg.Request) bool {
	c.t.Helper()
	c.send(request)
	return !c.receive(request.ResponseKind())
}

func ask[Reply kmsg.Response](c *client, request kmsg.Request) Reply {
	c.t.Helper()
	c.send(request)
	return replyTo[Reply](c, request)
}

func replyTo[Reply kmsg.Response](c *client, request kmsg.Request) Reply {
	c.t.Helper()
	reply := request.ResponseKind()
	if !c.receive(reply) {
		c.t.Fatalf("the broker hung up on %s v%d", kmsg.NameForKey(request.Key()), request.GetVersion())
	}
	return reply.(Reply)
}

// versions returns those that the broker advertises for an API, from oldest up.
func (c *client) versions(key kmsg.Key, oldest int16) (all []int16) {
	c.t.Helper()
	for _, api := range ask[*kmsg.ApiVersionsResponse](c, &kmsg.ApiVersionsRequest{}).ApiKeys {
		for v := max(api.MinVersion, oldest); api.ApiKey == key.Int16() && v <= api.MaxVersion; v++ {
			all = append(all, v)
		}
	}
	if len(all) == 0 {
		c.t.Fatalf("%s is not advertised from v%d", key.Name(), oldest)
	}
	return all
}

// topic names a topic in both ways. Each version uses one.
type topic struct {
	name string
	id   kafka.UUID
}

var absent = topic{"absent", kafka.UUID{0xab, 0x5e}}

func tracked(t *cluster.Topic) topic { return topic{t.Name, t.ID} }

// since is what a field holds in a version: value once it exists, else before.
func since[T any](version, first int16, value, before T) T {
	if version >= first {
		return value
	}
	return before
}

// want checks a value. The label's parts are printed with spaces between.
func want[T any](t *testing.T, got, wanted T, label ...any) {
	t.Helper()
	if !cmp.Equal(got, wanted, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(kmsg.Tags{})) {
		t.Errorf("%v: got %+v, want %+v", label, got, wanted)
	}
}

// wantCode checks an error code; nil is success.
func wantCode(t *testing.T, got int16, wanted *kerr.Error, label ...any) {
	t.Helper()
	name := func(err *kerr.Error) string {
		if err == nil {
			return "success"
		}
		return err.Message
	}
	want(t, name(kerr.TypedErrorForCode(got)), name(wanted), label...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// took returns how long do takes, in whole seconds.
func took(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start).Round(time.Second)
}
