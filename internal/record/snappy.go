package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/snappy"

	"highwater/internal/bufpool"
)

// Snappy comes as one raw block, or in the xerial library's framing: a magic
// string, two versions, and then blocks, each after its big-endian length.
const (
	xerialMagic     = "\x82SNAPPY\x00"
	xerialHeader    = xerialMagic + "\x00\x00\x00\x01" + "\x00\x00\x00\x01"
	xerialBlockSize = 32 << 10

	// A block is decoded whole, but the format's densest element turns 3 bytes
	// into 64. A block that claims more is lying, and gets no memory.
	maxSnappyRatio = 22
)

var (
	errSnappyLength  = errors.New("a snappy block has an impossible length")
	errSnappyDialect = errors.New("a snappy block uses the extensions of S2")
)

type snappyDecoder struct {
	rest    []byte // the blocks not yet decoded
	framed  bool
	reach   reach
	decoded *bufpool.Buffer
	unread  []byte // the end of decoded
}

func (d *snappyDecoder) start(payload []byte, within reach) error {
	d.rest, d.reach = payload, within
	if d.framed = len(payload) >= len(xerialHeader) && bytes.HasPrefix(payload, []byte(xerialMagic)); d.framed {
		d.rest = payload[len(xerialHeader):]
	}
	return nil
}

func (d *snappyDecoder) Read(p []byte) (int, error) {
	for len(d.unread) == 0 {
		block, err := d.nextBlock()
		if err == nil {
			err = d.decode(block)
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *snappyDecoder) nextBlock() (block []byte, err error) {
	switch {
	case len(d.rest) == 0:
		return nil, io.EOF
	case !d.framed:
		block, d.rest = d.rest, nil
	case len(d.rest) < 4 || int(binary.BigEndian.Uint32(d.rest)) > len(d.rest)-4:
		return nil, errSnappyLength
	default:
		end := 4 + int(binary.BigEndian.Uint32(d.rest))
		block, d.rest = d.rest[4:end], d.rest[end:]
	}
	return block, nil
}

func (d *snappyDecoder) decode(block []byte) error {
	size, err := snappy.DecodedLen(block)
	switch {
	case err != nil:
		return err
	case size > maxSnappyRatio*len(block):
		return errSnappyLength
	case size > d.reach.bytes:
		return d.reach.beyond
	}
	d.decoded.Release()
	d.decoded = bufpool.Get(size)
	if d.unread, err = snappy.Decode(d.decoded.B, block); err == nil && usesS2(block) {
		return errSnappyDialect
	}
	return err
}

// usesS2 reports whether a block that decodes has a short copy from distance
// zero. The library reads that as a repeat; other consumers would stop at it.
func usesS2(block []byte) bool {
	const literal, shortCopy, copy16, copy32, longestInTag = 0, 1, 2, 3, 59
	_, at := binary.Uvarint(block)
	for at+1 < len(block) {
		switch tag := int(block[at]); tag & 3 {
		case literal:
			length := tag >> 2
			if extra := length - longestInTag; extra > 0 {
				var field [4]byte
				at += copy(field[:extra], block[at+1:])
				length = int(binary.LittleEndian.Uint32(field[:]))
			}
			at += 2 + length
		case shortCopy:
			if tag>>5 == 0 && block[at+1] == 0 {
				return true
			}
			at += 2
		case copy16:
			at += 3
		case copy32:
			at += 5
		}
	}
	return false
}

func (d *snappyDecoder) release() {
	d.decoded.Release()
	*d = snappyDecoder{}
	idleDecoders.put(Snappy, d)
}

// xerialWriter writes snappy as Kafka does.
type xerialWriter struct {
	dst     io.Writer
	header  string // still to be written
	pending []byte
	block   []byte
}

func (w *xerialWriter) Reset(dst io.Writer) {
	w.dst, w.header, w.pending = dst, xerialHeader, w.pending[:0]
}

func (w *xerialWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := min(len(p)-written, xerialBlockSize-len(w.pending))
		w.pending = append(w.pending, p[written:written+n]...)
		if written += n; len(w.pending) == xerialBlockSize {
			err = w.flush()
		}
	}
	return written, err
}

func (w *xerialWriter) Close() error { return w.flush() }

func (w *xerialWriter) flush() error {
	w.block = append(w.block[:0], w.header...)
	if len(w.pending) > 0 {
		scratch := bufpool.Get(snappy.MaxEncodedLen(len(w.pending)))
		defer scratch.Release()
		encoded := snappy.Encode(scratch.B, w.pending)
		w.block = append(binary.BigEndian.AppendUint32(w.block, uint32(len(encoded))), encoded...)
	}
	w.header, w.pending = "", w.pending[:0]
	_, err := w.dst.Write(w.block)
	return err
}
