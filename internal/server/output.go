package server

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"sync/atomic"
	"time"

	"highwater/internal/bufpool"
	"highwater/internal/vfs"
)

// Region is a run of record batches in a file, as logstore.Region is.
type Region interface {
	Len() int
	File() (file vfs.File, offset int64)
	// Intact turns false, for good, before the bytes change.
	Intact() bool
	// ReadFailed hears of an error in reading the file, and returns it in context.
	ReadFailed(error) error
}

var errRegionChanged = errors.New("the log was truncated while its records were being sent")

// Output collects replies on their way to a socket.
type Output struct {
	// B is what a Reply appends to. Earlier replies may be in it.
	B []byte

	socket   net.Conn
	patience time.Duration // how long the peer may leave a write blocked
	framed   *atomic.Int64 // counts the bytes of replies
	unread   *unread

	buffer    *bufpool.Buffer // backs B; nil when there is nothing to send
	splices   []splice
	broken    bool // the stream has a hole, so nothing more may be sent
	deadline  time.Time
	lastWrite time.Time

	timing timing // of the reply that is being encoded
	erred  bool   // it holds an error code
}

// splice is the first length bytes of a region, which belong before B[at].
type splice struct {
	at     int
	region Region
	length int
}

// AppendRegion appends the region's bytes. A large region is not copied, and
// must stay valid until the Reply is released.
func (o *Output) AppendRegion(region Region) error {
	switch length := region.Len(); {
	case length == 0:
		return nil
	case length < sendfileBytes && len(o.B)+length <= o.unread.portion():
		return readRegion(o.extend(length), region, 0)
	default:
		o.splices = append(o.splices, splice{at: len(o.B), region: region, length: length})
		return nil
	}
}

// extend lengthens B from the pool, and returns the new part.
func (o *Output) extend(bytes int) []byte {
	length := len(o.B)
	if length+bytes > cap(o.B) {
		larger := bufpool.Get(length + bytes)
		copy(larger.B, o.B)
		o.release()
		o.buffer, o.B = larger, larger.B
	}
	o.B = o.B[:length+bytes]
	return o.B[length:]
}

func (o *Output) release() {
	if o.buffer != nil {
		o.buffer.B = o.B
		o.buffer.Release()
	}
	o.buffer, o.B = nil, nil
}

// writeReply frames a reply. A small one stays in B until the next flush.
func (o *Output) writeReply(correlationID int32, tagged bool, reply Reply) error {
	start := len(o.B)
	binary.BigEndian.PutUint32(o.extend(sizeBytes + 4)[sizeBytes:], uint32(correlationID))
	if tagged {
		o.B = append(o.B, 0)
	}
	err := reply.Encode(o)
	o.timing.end()
	if err == nil {
		err = o.seal(start)
	}
	if err != nil {
		// The replies before this one are still good.
		o.B, o.splices = o.B[:start], nil
		_ = o.flush()
		o.broken = true
		return err
	}
	if len(o.splices) > 0 || len(o.B) >= coalesceBytes {
		return o.flush()
	}
	return nil
}

// seal fills in the size of the reply at start, and sees to it that its last
// byte is in B: a client must not get a whole reply before the regions are
// known to have stayed intact.
func (o *Output) seal(start int) error {
	size := int64(len(o.B) - start - sizeBytes)
	for _, s := range o.splices {
		size += int64(s.length)
	}
	if size > math.MaxInt32 {
		return fmt.Errorf("a reply of %d bytes does not fit in a frame", size)
	}
	binary.BigEndian.PutUint32(o.B[start:], uint32(size))
	o.framed.Add(sizeBytes + size)

	if n := len(o.splices); n > 0 && o.splices[n-1].at == len(o.B) {
		last := &o.splices[n-1]
		last.length--
		return readRegion(o.extend(1), last.region, last.length)
	}
	return nil
}

// readRegion fills dst from the region, starting skip bytes into it.
func readRegion(dst []byte, region Region, skip int) error {
	file, offset := region.File()
	n, err := file.ReadAt(dst, offset+int64(skip))
	switch {
	case !region.Intact():
		return errRegionChanged
	case n < len(dst):
		return fmt.Errorf("reading records: %w", region.ReadFailed(err))
	}
	return nil
}
