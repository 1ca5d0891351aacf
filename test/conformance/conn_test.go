//go:build conformance

package conformance

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/secure"
)

// replyPatience is how long a reply may take before it counts as none.
const replyPatience = 20 * time.Second

// outcome is what became of a request.
type outcome string

const (
	answered outcome = "answered"
	closed   outcome = "closed"
	noReply  outcome = "no reply"
)

// conn is a connection that is made when first used, and again after it has closed.
type conn struct {
	side     *side
	address  string
	user     string // who logs in on a secured pair; empty for nobody
	clientID string
	patience time.Duration
	// outcome is that of the latest request whose reply was awaited.
	outcome outcome

	socket        net.Conn
	correlationID int32
}

// dial returns a further connection to a broker.
func (s *side) dial(id int32) *conn { return s.dialAddress(s.nodes[id-1].ClientAddress) }

// dialController returns a connection to the controller's listener.
func (s *side) dialController() *conn { return s.dialAddress(s.nodes[0].ControllerAddress) }

// as returns a connection that logs in with PLAIN as one of security's users, or not at all for "".
func (s *side) as(user string) *conn {
	c := s.dial(1)
	c.user = user
	return c
}

func (s *side) dialAddress(address string) *conn {
	c := &conn{side: s, address: address, clientID: "conformance", patience: replyPatience}
	if s.pair.layout.Security.Protocol.SASL() {
		c.user = secure.Admin
	}
	s.cleanup(c.hangUp)
	return c
}

func (c *conn) connection() *conn { return c }

func (c *conn) hangUp() {
	if c.socket != nil {
		_ = c.socket.Close()
		c.socket = nil
	}
}

func (c *conn) open() {
	if c.socket != nil {
		return
	}
	socket, err := net.DialTimeout("tcp", c.address, replyPatience)
	c.side.must(err)
	c.socket = socket
	if c.user == "" {
		return
	}
	post(c, 1, &kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}).quietReply()
	token := "\x00" + c.user + "\x00" + secure.Password(c.user)
	if reply := post(c, 1, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte(token)}).quietReply(); reply.ErrorCode != 0 || c.outcome != answered {
		c.side.fatalf("%s cannot log in: %s, error %d", c.user, c.outcome, reply.ErrorCode)
	}
}

// writeFrame sends bytes, with their length before them.
func (c *conn) writeFrame(body []byte) {
	c.open()
	// A write fails if the broker has hung up, which the next read finds too.
	_ = c.socket.SetWriteDeadline(time.Now().Add(replyPatience))
	_, _ = c.socket.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
}

// readFrame sets the outcome, and returns nil unless that is answered.
func (c *conn) readFrame() []byte {
	if c.socket == nil {
		c.outcome = closed
		return nil
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(c.patience))
	var size uint32
	err := binary.Read(c.socket, binary.BigEndian, &size)
	frame := make([]byte, size)
	if err == nil {
		_, err = io.ReadFull(c.socket, frame)
	}
	switch {
	case err == nil:
		c.outcome = answered
		return frame
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.outcome = noReply
	default:
		c.outcome = closed
	}
	c.hangUp()
	return nil
}
