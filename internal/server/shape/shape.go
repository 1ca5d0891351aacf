// Package shape weighs a request before it is decoded. Two bytes on the wire can
// be a whole item of an array, and hundreds of bytes once decoded and answered,
// so the size of a frame says little about the memory that it will take.
package shape

import "github.com/twmb/franz-go/pkg/kbin"

// What the parts of a request weigh, in bytes. An item's weight includes its
// part of the reply, and of the handler's work in between.
const (
	numberWeight = 64
	textWeight   = 128
	structWeight = 192 // besides the struct itself
	tagWeight    = 128

	// A tagged field is not looked into. One longer than smallTagBytes is
	// taken to be as dense as a request can be.
	smallTagBytes = 32
	tagByteWeight = 32
)

// Shape is the layout of one version of one request.
type Shape struct {
	flexible bool
	root     part
}

type kind int8

const (
	fixed    kind = iota // a number, or an id
	text                 // a string
	blob                 // bytes
	array                // of parts[0]
	record               // parts, and then any tagged fields
	optional             // a marker, and perhaps parts[0]
)

type part struct {
	kind  kind
	bytes int // of a fixed part, its size; of an array, the weight of an item
	parts []part
}

// Weigh estimates the memory that a request takes once it is decoded, besides a
// copy of its own bytes. It allocates nothing, and reads a malformed body as
// far as a decoder would.
func (s *Shape) Weigh(body []byte) int {
	w := walk{Reader: kbin.Reader{Src: body}, flexible: s.flexible}
	w.pass(&s.root)
	return w.weight
}

type walk struct {
	kbin.Reader
	flexible bool
	weight   int
}

func (w *walk) pass(p *part) {
	switch p.kind {
	case fixed:
		w.Span(p.bytes)
	case text, blob:
		w.Span(w.length(p.kind))
	case array:
		count := w.count()
		w.weight += count * p.bytes // A decoder makes room for all before it reads one.
		for ; count > 0 && w.Ok(); count-- {
			w.pass(&p.parts[0])
		}
	case record:
		for i := range p.parts {
			w.pass(&p.parts[i])
		}
		if w.flexible {
			w.passTags()
		}
	case optional:
		if w.Int8() != -1 && w.Ok() {
			w.pass(&p.parts[0])
		}
	}
}

func (w *walk) length(of kind) int {
	switch {
	case w.flexible:
		return max(int(w.Uvarint())-1, 0)
	case of == text:
		return max(int(w.Int16()), 0)
	}
	return max(int(w.Int32()), 0)
}

func (w *walk) count() int {
	if w.flexible {
		return max(int(w.CompactArrayLen()), 0)
	}
	return max(int(w.ArrayLen()), 0)
}

func (w *walk) passTags() {
	for count := w.Uvarint(); count > 0 && w.Ok(); count-- {
		w.Uvarint()
		w.weight += tagWeight
		if size := len(w.Span(int(w.Uvarint()))); size > smallTagBytes {
			w.weight += size * tagByteWeight
		}
	}
}
