package api

import (
	"reflect"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/server"
)

// countErrors counts every ErrorCode in a response, however deep it lies.
// Produce and Fetch count their own, without reflection.
func countErrors(out *server.Output, response kmsg.Response) {
	value := reflect.Indirect(reflect.ValueOf(response))
	places, ok := codePlacesByType.Load(value.Type())
	if !ok {
		places = findCodes(value.Type())
		codePlacesByType.Store(value.Type(), places)
	}
	places.(codePlaces).count(out, value)
}

var codePlacesByType sync.Map

// codePlaces are the fields of a struct that are error codes, or lead to some.
type codePlaces []codePlace

type codePlace struct {
	field  int
	within codePlaces // of a struct, or of each in a slice; nil for a code
}

func findCodes(t reflect.Type) (places codePlaces) {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for i := range t.NumField() {
		if field := t.Field(i); field.Name == "ErrorCode" && field.Type.Kind() == reflect.Int16 {
			places = append(places, codePlace{field: i})
		} else if within := findCodes(field.Type); within != nil {
			places = append(places, codePlace{i, within})
		}
	}
	return places
}

func (places codePlaces) count(out *server.Output, value reflect.Value) {
	for _, place := range places {
		switch field := value.Field(place.field); field.Kind() {
		case reflect.Slice:
			for i := range field.Len() {
				place.within.count(out, field.Index(i))
			}
		case reflect.Struct:
			place.within.count(out, field)
		default:
			out.CountError(int16(field.Int()))
		}
	}
}
