// Package bufpool recycles byte buffers by size class, so that the data path
// allocates nothing per frame and an idle process gives the memory back.
//
// A buffer has one owner from Get until Release, and is never cleared.
package bufpool

import (
	"math/bits"
	"sync"
)

const (
	minShift = 9  // 512 bytes
	maxShift = 24 // 16 MiB; anything larger is too rare to be worth keeping

	// Each class holds a power of two plus headroom, because frames tend to be
	// a round batch size plus a few headers.
	headroom = 512

	// MaxPooled is the largest length that Get does not allocate anew each time.
	MaxPooled = 1<<maxShift + headroom
)

var classes [maxShift - minShift + 1]sync.Pool

// Buffer is a borrowed slice. B is valid until Release.
type Buffer struct {
	B []byte
}

// Get returns a buffer of the given length, with arbitrary contents.
func Get(length int) *Buffer {
	shift := shiftOf(length)
	if shift > maxShift {
		return &Buffer{B: make([]byte, length)}
	}
	if buffer, ok := classes[shift-minShift].Get().(*Buffer); ok {
		buffer.B = buffer.B[:length]
		return buffer
	}
	return &Buffer{B: make([]byte, length, 1<<shift+headroom)}
}

// Capacity returns the memory that a buffer of that length takes.
func Capacity(length int) int {
	if length > MaxPooled {
		return length
	}
	return 1<<shiftOf(length) + headroom
}

func shiftOf(length int) int { return max(bits.Len(uint(max(length-headroom, 1)-1)), minShift) }

// Release returns the buffer to the pool. B may have been grown by append. A
// nil Buffer is ignored.
func (b *Buffer) Release() {
	if b == nil || cap(b.B) < 1<<minShift+headroom {
		return
	}
	if shift := bits.Len(uint(cap(b.B)-headroom)) - 1; shift <= maxShift {
		classes[shift-minShift].Put(b)
	}
}
