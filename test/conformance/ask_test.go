//go:build conformance

package conformance

import (
	"context"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// request is one whose reply is an R.
type request[R kmsg.Response] interface {
	kmsg.Request
	RequestWith(context.Context, kmsg.Requestor) (R, error)
}

// caller is a side or a conn.
type caller interface{ connection() *conn }

// ask sends a request in the story's version of its API, and has the reply
// compared. If none comes, that is compared, and the result is empty.
func ask[R kmsg.Response](c caller, r request[R]) R { return send(c, r).reply() }

// askAt is ask in a given version.
func askAt[R kmsg.Response](c caller, version int16, r request[R]) R {
	return post(c, version, r).reply()
}

// quietly is ask without the comparison.
func quietly[R kmsg.Response](c caller, r request[R]) R { return send(c, r).quietReply() }

// await repeats a request until the reply is as wanted, and compares that reply.
func await[R kmsg.Response](c caller, r request[R], wanted func(R) bool) R {
	reply := settle(c, r, wanted)
	c.connection().record(reply)
	return reply
}

// settle is await without the comparison.
func settle[R kmsg.Response](c caller, r request[R], wanted func(R) bool) R {
	s := c.connection().side
	var reply R
	if !eventually(func() bool { reply = quietly(c, r); return c.connection().outcome == answered && wanted(reply) }) {
		s.fatalf("waited in vain: %s is still %s: %s", kmsg.NameForKey(r.Key()), c.connection().outcome, s.normalise("", reply))
	}
	return reply
}

// eventually reports whether a condition came true in time.
func eventually(holds func() bool) bool {
	deadline := time.Now().Add(replyPatience)
	for pause := 2 * time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if now := <-time.After(pause); now.After(deadline) {
			return false
		}
	}
	return true
}

// succeeded reports whether every error code in a reply is zero.
func succeeded[R kmsg.Response](reply R) bool { return len(errorCodes(reply)) == 0 }

// pending is a request whose reply has not been read.
type pending[R kmsg.Response] struct {
	conn                 *conn
	request              request[R]
	version, sentVersion int16
	correlationID        int32
}

// send does not wait for the reply. A connection's replies must be read in order.
func send[R kmsg.Response](c caller, r request[R]) pending[R] {
	return post(c, c.connection().side.versionOf(r.Key()), r)
}

// post is send in a given version. Where Highwater still serves one that Kafka
// has dropped, Kafka gets the same in its oldest, and its reply is cut down to match.
func post[R kmsg.Response](to caller, version int16, r request[R]) pending[R] {
	c := to.connection()
	c.open()
	r.SetVersion(version)
	var sent kmsg.Request = r
	if s := c.side; s.cluster == s.pair.kafka {
		if oldest := s.versions[r.Key()].oldest; version < oldest && version >= s.pair.highwater.versions[r.Key()].oldest {
			sent = kmsg.RequestForKey(r.Key())
			sent.SetVersion(version)
			s.must(sent.ReadFrom(r.AppendTo(nil)))
			sent.SetVersion(oldest)
		}
	}
	c.correlationID++
	c.writeFrame(kmsg.NewRequestFormatter(kmsg.FormatterClientID(c.clientID)).AppendRequest(nil, sent, c.correlationID)[4:])
	return pending[R]{c, r, version, sent.GetVersion(), c.correlationID}
}

func (p pending[R]) reply() R {
	reply := p.quietReply()
	p.conn.record(reply)
	return reply
}

func (p pending[R]) quietReply() R {
	s, reply := p.conn.side, p.request.ResponseKind()
	reply.SetVersion(p.sentVersion)
	if frame := p.conn.readFrame(); frame != nil {
		if id := int32(binary.BigEndian.Uint32(frame)); id != p.correlationID {
			s.fatalf("the reply to request %d came in place of that to %d", id, p.correlationID)
		}
		body := frame[4:]
		if reply.IsFlexible() && reply.Key() != kmsg.ApiVersions.Int16() {
			body = body[1:] // the header's count of tags
		}
		s.must(reply.ReadFrom(body))
		if spare := len(body) - len(reply.AppendTo(nil)); spare > 0 && s.cluster == s.pair.highwater {
			s.fatalf("a reply to %s has %d spare bytes", kmsg.NameForKey(reply.Key()), spare)
		}
	}
	if p.version != p.sentVersion {
		reply.SetVersion(p.version)
		markDefaults(reply)
		body := reply.AppendTo(nil)
		reply = p.request.ResponseKind()
		reply.SetVersion(p.version)
		s.must(reply.ReadFrom(body))
	}
	return reply.(R)
}

// record has a reply compared, or else the outcome that came in its place.
func (c *conn) record(reply kmsg.Response) {
	e := entry{label: kmsg.NameForKey(reply.Key()), where: storyLine(), value: leaf(string(c.outcome))}
	if c.outcome == answered {
		e.value, e.reply = c.side.normalise("", reply), reply
	}
	c.side.transcript = append(c.side.transcript, e)
}

// storyLine returns where in a story the harness was called, innermost first.
func storyLine() string {
	harness := []string{"ask_test.go", "case_test.go", "conn_test.go", "side_test.go"}
	var lines []string
	for depth := 1; len(lines) < 3; depth++ {
		_, path, line, ok := runtime.Caller(depth)
		if !ok {
			break
		}
		if file := filepath.Base(path); strings.HasSuffix(file, "_test.go") && !slices.Contains(harness, file) {
			lines = append(lines, fmt.Sprint(file, ":", line))
		}
	}
	return strings.Join(lines, " < ")
}
