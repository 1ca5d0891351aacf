package metadata

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// Packed data is made of varints, and of values that are likely to recur. Such a
// value is written in full once, as 0, its length and its bytes. From then on it
// is its number among those, counted from 1. So an entry names a cause or a list
// of replicas once, and the partitions that it builds share them in memory.

// packer writes packed data.
type packer struct {
	data    []byte
	numbers map[string]int64 // of the values so far
	scratch []byte
}

func (p *packer) int(n int64) { p.data = binary.AppendVarint(p.data, n) }

func (p *packer) bytes(b []byte) {
	p.int(int64(len(b)))
	p.data = append(p.data, b...)
}

// packShared writes a value that is likely to recur.
func packShared[T any](p *packer, value T, encode func([]byte, T) []byte) {
	p.scratch = encode(p.scratch[:0], value)
	number := p.numbers[string(p.scratch)]
	if p.int(number); number == 0 {
		p.bytes(p.scratch)
		p.numbers[string(p.scratch)] = int64(len(p.numbers) + 1)
	}
}

var errCutShort = errors.New("it is cut short")

// unpacker reads packed data. After its first error it returns zeros.
type unpacker struct {
	data   []byte
	values []sharedValue
	err    error
}

type sharedValue struct {
	bytes   []byte
	decoded any // as it was last asked for
}

func (u *unpacker) fail(err error) {
	if u.err == nil && err != nil {
		u.data, u.err = nil, err
	}
}

func (u *unpacker) int(least, most int64) int64 {
	n, size := binary.Varint(u.data)
	switch {
	case size <= 0:
		u.fail(errCutShort)
	case n < least || n > most:
		u.fail(fmt.Errorf("%d stands where %d to %d may", n, least, most))
	default:
		u.data = u.data[size:]
		return n
	}
	return 0
}

func (u *unpacker) int32() int32 { return int32(u.int(math.MinInt32, math.MaxInt32)) }

// count reads how many items follow. Each takes a byte at least.
func (u *unpacker) count() int { return int(u.int(0, int64(len(u.data)))) }

func (u *unpacker) take(n int) []byte {
	if n > len(u.data) {
		u.fail(errCutShort)
		return nil
	}
	taken := u.data[:n]
	u.data = u.data[n:]
	return taken
}

func (u *unpacker) bytes() []byte { return u.take(u.count()) }

// end returns the first error, or one if anything is left unread.
func (u *unpacker) end() error {
	if len(u.data) > 0 {
		u.fail(errTrailingBytes)
	}
	return u.err
}

// unpackShared is the inverse of packShared. What decode returns must not refer
// to its input.
func unpackShared[T any](u *unpacker, decode func(*unpacker) T) (value T) {
	number := int(u.int(0, int64(len(u.values))))
	if number == 0 {
		u.values = append(u.values, sharedValue{bytes: u.bytes()})
		number = len(u.values)
	}
	if u.err != nil {
		return value
	}
	shared := &u.values[number-1]
	value, known := shared.decoded.(T)
	if !known {
		inner := unpacker{data: shared.bytes}
		value = decode(&inner)
		shared.decoded = value
		u.fail(inner.end())
	}
	return value
}
