package shape

import (
	"bytes"
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Of returns the shape of a request that kmsg knows. kmsg keeps no schema at run
// time, so Of changes each field of a sample in turn and watches the encoding:
// nothing happens if this version lacks the field, and more than the change
// itself if the field is tagged. No table has to follow the protocol.
func Of(key kmsg.Key, version int16) *Shape {
	s := sample{key.Request()}
	s.SetVersion(version)
	return &Shape{flexible: s.IsFlexible(), root: s.record(reflect.ValueOf(s.Request).Elem())}
}

// sample is a request. The values that its methods take lie inside it.
type sample struct{ kmsg.Request }

func (s sample) record(v reflect.Value) part {
	p := part{kind: record}
	for field, value := range v.Fields() {
		if field.Name == "UnknownTags" || field.Name == "Version" && v.Addr().Interface() == any(s.Request) {
			continue
		}
		if next, inline := s.field(value); inline {
			p.parts = append(p.parts, next)
		}
	}
	return p
}

// field returns a field's part, and whether it has a place of its own on the wire.
func (s sample) field(v reflect.Value) (_ part, inline bool) {
	switch t := v.Type(); {
	case t.Kind() == reflect.String:
		return part{kind: text}, s.growth(v, reflect.ValueOf(v.String()+"x").Convert(t)) == 1
	case t == reflect.TypeFor[*string]():
		return part{kind: text}, s.growth(v, reflect.ValueOf(new("x"))) == 1
	case t == reflect.TypeFor[[]byte]():
		return part{kind: blob}, s.growth(v, reflect.ValueOf([]byte{0})) == 1
	case t.Kind() == reflect.Slice:
		return s.array(v)
	case t.Kind() == reflect.Pointer:
		present := fresh(t.Elem()).Addr()
		inline = s.growth(v, present) > 0
		defer swap(v, present)()
		return part{kind: optional, parts: []part{s.record(present.Elem())}}, inline
	case t.Kind() == reflect.Struct:
		p := s.record(v)
		return p, len(p.parts) > 0
	}
	before := s.AppendTo(nil)
	defer swap(v, another(v))()
	after := s.AppendTo(nil)
	return part{kind: fixed, bytes: int(v.Type().Size())}, len(before) == len(after) && !bytes.Equal(before, after)
}

func (s sample) array(v reflect.Value) (_ part, inline bool) {
	item := v.Type().Elem()
	one := reflect.Append(reflect.Zero(v.Type()), fresh(item))
	first := s.growth(v, one)
	defer swap(v, one)()
	if first == 0 || first != s.growth(v, reflect.Append(one, fresh(item))) {
		return part{}, false
	}
	if item.Kind() == reflect.Struct {
		return part{kind: array, bytes: structWeight + int(item.Size()), parts: []part{s.record(v.Index(0))}}, true
	}
	each, _ := s.field(v.Index(0))
	if each.kind == fixed {
		return part{kind: array, bytes: numberWeight, parts: []part{each}}, true
	}
	return part{kind: array, bytes: textWeight, parts: []part{each}}, true
}

// growth returns how much longer the request would be if v were value.
func (s sample) growth(v, value reflect.Value) int {
	before := len(s.AppendTo(nil))
	defer swap(v, value)()
	return len(s.AppendTo(nil)) - before
}

func swap(v, value reflect.Value) (restore func()) {
	old := reflect.ValueOf(v.Interface())
	v.Set(value)
	return func() { v.Set(old) }
}

// fresh returns a value that has kmsg's defaults.
func fresh(t reflect.Type) reflect.Value {
	v := reflect.New(t)
	if defaulted, ok := v.Interface().(interface{ Default() }); ok {
		defaulted.Default()
	}
	return v.Elem()
}

// another returns a number, a truth or an id that differs from v.
func another(v reflect.Value) reflect.Value {
	other := reflect.New(v.Type()).Elem()
	switch {
	case !v.IsZero():
	case v.Kind() == reflect.Bool:
		other.SetBool(true)
	case v.Kind() == reflect.Array:
		other.Index(0).SetUint(1)
	default:
		other.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
	return other
}
