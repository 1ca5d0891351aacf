package schema

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"

	"highwater/internal/kafka"
)

// valueVersion is the only version of the consumer group values. Kafka extends
// them with tagged fields, which a reader that does not know them passes over.
const valueVersion = 0

// codec either reads or writes the fields that it is shown, in the protocol's
// flexible encoding. So each value states its layout once, for both directions.
type codec struct {
	in  *kbin.Reader // Nil when writing.
	out []byte
}

// laidOut is a pointer to a struct that shows its fields to a codec.
type laidOut[T any] interface {
	*T
	layout(*codec)
}

func appendValue[T any, P laidOut[T]](dst []byte, v P) []byte {
	c := codec{out: kbin.AppendInt16(dst, valueVersion)}
	v.layout(&c)
	return c.out
}

func readValue[T any, P laidOut[T]](src []byte, v P) error {
	c := codec{in: &kbin.Reader{Src: src}}
	if version := c.in.Int16(); version != valueVersion {
		return fmt.Errorf("%w: value version %d", ErrUnknown, version)
	}
	*v = *new(T)
	v.layout(&c)
	return complete(c.in)
}

func complete(r *kbin.Reader) error {
	switch {
	case !r.Ok():
		return errors.New("the record is cut short")
	case len(r.Src) > 0:
		return fmt.Errorf("%d bytes follow the last field", len(r.Src))
	}
	return nil
}

func field[T any](c *codec, v *T, read func(*kbin.Reader) T, write func([]byte, T) []byte) {
	if c.in != nil {
		*v = read(c.in)
	} else {
		c.out = write(c.out, *v)
	}
}

func (c *codec) int8(v *int8)   { field(c, v, (*kbin.Reader).Int8, kbin.AppendInt8) }
func (c *codec) int32(v *int32) { field(c, v, (*kbin.Reader).Int32, kbin.AppendInt32) }
func (c *codec) int64(v *int64) { field(c, v, (*kbin.Reader).Int64, kbin.AppendInt64) }

func (c *codec) uuid(v *kafka.UUID) {
	field(c, (*[16]byte)(v), (*kbin.Reader).Uuid, kbin.AppendUuid)
}

func (c *codec) string(v *string) {
	field(c, v, (*kbin.Reader).CompactString, kbin.AppendCompactString)
}

func (c *codec) nullableString(v **string) {
	field(c, v, (*kbin.Reader).CompactNullableString, kbin.AppendCompactNullableString)
}

func (c *codec) bytes(v *[]byte) {
	field(c, v, func(r *kbin.Reader) []byte { return bytes.Clone(r.CompactBytes()) }, kbin.AppendCompactBytes)
}

func array[T any](c *codec, v *[]T, element func(*T)) {
	if c.in == nil {
		c.out = kbin.AppendCompactArrayLen(c.out, len(*v))
	} else if length := c.in.CompactArrayLen(); length >= 0 { // The reader bounds it by the bytes left.
		*v = make([]T, length)
	}
	for i := range *v {
		element(&(*v)[i])
	}
}

func structs[T any, P laidOut[T]](c *codec, v *[]T) {
	array(c, v, func(element *T) { P(element).layout(c) })
}

// nullableStruct is for tagged fields, which are left out instead of written as null.
func nullableStruct[T any, P laidOut[T]](c *codec, v *P) {
	switch {
	case c.in == nil:
		c.out = kbin.AppendUvarint(c.out, 1)
	case c.in.Uvarint() == 0:
		return
	default:
		*v = new(T)
	}
	(*v).layout(c)
}

// end closes a struct that has no tagged field.
func (c *codec) end() { c.endWithTag(false, nil) }

// endWithTag closes a struct whose tag 0 has the given layout, and is written if set.
func (c *codec) endWithTag(set bool, layout func(*codec)) {
	switch {
	case c.in != nil:
		c.readTags(layout)
	case set:
		var tagged codec
		layout(&tagged)
		c.out = append(c.out, 1, 0) // One field, with tag 0.
		c.out = append(kbin.AppendUvarint(c.out, uint32(len(tagged.out))), tagged.out...)
	default:
		c.out = append(c.out, 0)
	}
}

func (c *codec) readTags(layout func(*codec)) {
	for left := c.in.Uvarint(); left > 0 && c.in.Ok(); left-- {
		tag := c.in.Uvarint()
		body := c.in.Span(int(c.in.Uvarint()))
		if tag != 0 || layout == nil {
			continue
		}
		tagged := codec{in: &kbin.Reader{Src: body}}
		if layout(&tagged); !tagged.in.Ok() {
			c.in.Span(-1) // The only way to fail a reader.
		}
	}
}
