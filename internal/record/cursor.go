package record

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/bufpool"
	"highwater/internal/kafka"
)

// MaxDecompressedSize is the most that one batch's records may expand to. It
// bounds the time that a batch can cost; more gives MESSAGE_TOO_LARGE.
const MaxDecompressedSize = 128 << 20

// windowSize is how much of a compressed batch is held expanded at a time.
const windowSize = 64 << 10

var (
	errTruncated = errors.New("the records end too early")
	errVarint    = errors.New("a number is too long")
	errExpansion = kafka.Errorf(kerr.MessageTooLarge, "the batch expands to more than %d bytes, the limit for a decompressed batch", MaxDecompressedSize)
)

// cursor reads a batch's records: in place, or else through a window that
// slides over the decompressed stream. Its first error sticks, and after it
// every read gives zero, so that a parser need check only once per record.
type cursor struct {
	window []byte
	at     int // the next byte of window
	passed int // the bytes that came before window
	err    error

	source  decoder         // nil if not compressed
	buffer  *bufpool.Buffer // holds window, if compressed
	reach   reach
	drained bool
}

func openCursor(codec Codec, payload []byte, how decoding) (cursor, error) {
	if codec == None {
		return cursor{window: payload, drained: true}, nil
	}
	source, err := openDecoder(codec, payload, how)
	if err != nil {
		return cursor{}, unreadable(err)
	}
	buffer := bufpool.Get(windowSize)
	return cursor{window: buffer.B[:0], source: source, buffer: buffer, reach: how.reach}, nil
}

func (c *cursor) close() {
	if c.source != nil {
		c.source.release()
		c.buffer.Release()
	}
}

func (c *cursor) position() int { return c.passed + c.at }

func (c *cursor) fail(cause error) {
	if c.err == nil {
		c.err = unreadable(cause)
	}
	c.at, c.drained = len(c.window), true
}

func unreadable(cause error) error {
	if errors.Is(cause, kerr.MessageTooLarge) {
		return cause
	}
	return invalid("the batch's records cannot be read: %w", cause)
}

func (c *cursor) varint() int64 {
	value, size := binary.Varint(c.window[c.at:])
	if size == 0 { // Only now may the window move: a scanner relies on that.
		c.fill(binary.MaxVarintLen64)
		value, size = binary.Varint(c.window[c.at:])
	}
	switch {
	case size > 0:
		c.at += size
	case size == 0:
		c.fail(errTruncated)
	default:
		c.fail(errVarint)
	}
	return value
}

// varint32 reads a number that consumers will read into an int32.
func (c *cursor) varint32() int {
	if folded, next := shortVarint(c.window, uint(c.at)); next <= uint(len(c.window)) {
		c.at = int(next)
		return int(unfold(folded))
	}
	start := c.position()
	value := c.varint()
	if int64(int32(value)) != value || c.position()-start > binary.MaxVarintLen32 {
		c.fail(errVarint)
		return 0
	}
	return int(value)
}

func (c *cursor) skip(n int) {
	if c.at += n; c.at > len(c.window) {
		c.catchUp()
	}
}

// catchUp slides the window until it reaches a position that lies beyond it.
func (c *cursor) catchUp() {
	for c.at > len(c.window) {
		beyond := c.at - len(c.window)
		c.at = len(c.window)
		if !c.fill(1) {
			c.fail(errTruncated)
			return
		}
		c.at += beyond
	}
}

// fill brings the next n bytes into the window, and reports whether there are
// that many. The window grows only as bytes really arrive.
func (c *cursor) fill(n int) bool {
	for len(c.window)-c.at < n && !c.drained {
		c.makeRoom()
		read, err := c.source.Read(c.window[len(c.window):cap(c.window)])
		c.window = c.window[:len(c.window)+read]
		switch {
		case c.passed+len(c.window) > c.reach.bytes:
			c.fail(c.reach.beyond)
		case errors.Is(err, io.EOF):
			c.drained = true
		case err != nil:
			c.fail(err)
		}
	}
	return len(c.window)-c.at >= n
}

// makeRoom drops the bytes already read, and grows a window that is still full.
func (c *cursor) makeRoom() {
	if c.at > 0 {
		c.window = c.window[:copy(c.window, c.window[c.at:])]
		c.passed, c.at = c.position(), 0
	}
	if len(c.window) == cap(c.window) {
		larger := bufpool.Get(2 * len(c.window))
		c.window = larger.B[:copy(larger.B, c.window)]
		c.buffer.Release()
		c.buffer = larger
	}
}
