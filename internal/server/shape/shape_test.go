package shape

import (
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fill gives every field a value, every array two items, and every struct a tag.
func fill(v reflect.Value) {
	switch t := v.Type(); {
	case t == reflect.TypeFor[kmsg.Tags]():
		v.Addr().Interface().(*kmsg.Tags).Set(99, []byte("tag"))
	case t.Kind() == reflect.String:
		v.SetString("some text")
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		fill(v.Elem())
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 2, 2))
		fill(v.Index(0))
		fill(v.Index(1))
	case t.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	default:
		v.Set(another(v))
	}
}

func TestEveryVersionOfEveryRequestIsWalkedToItsLastByte(t *testing.T) {
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		if key.Request() == nil {
			continue
		}
		for version := range key.Request().MaxVersion() + 1 {
			s, empty, full := Of(key, version), key.Request(), key.Request()
			fill(reflect.ValueOf(full).Elem())
			for _, request := range []kmsg.Request{empty, full} {
				request.SetVersion(version)
				w := walk{Reader: kbin.Reader{Src: request.AppendTo(nil)}, flexible: s.flexible}
				if w.pass(&s.root); !w.Ok() || len(w.Src) > 0 {
					t.Errorf("%s v%d: the walk ends %d bytes early, or fails: %v", key.Name(), version, len(w.Src), w.Complete())
				}
			}
		}
	}
}

func TestWeightFollowsItemsAndTagsNotBytes(t *testing.T) {
	const many = 10_000
	names := &kmsg.MetadataRequest{Version: 1, Topics: make([]kmsg.MetadataRequestTopic, many)}
	nested := &kmsg.OffsetFetchRequest{Version: 8, Groups: []kmsg.OffsetFetchRequestGroup{
		{Topics: []kmsg.OffsetFetchRequestGroupTopic{{Partitions: make([]int32, many)}}},
	}}
	tags, hidden := &kmsg.HeartbeatRequest{Version: 4}, kmsg.NewPtrFetchRequest()
	hidden.Version, hidden.ReplicaState.ID = 15, 1
	for tag := range uint32(many) {
		tags.UnknownTags.Set(tag, nil)
		hidden.ReplicaState.UnknownTags.Set(tag, nil)
	}
	for _, request := range []kmsg.Request{names, nested, tags, hidden} {
		s, body := Of(kmsg.Key(request.Key()), request.GetVersion()), request.AppendTo(nil)
		if weight := s.Weigh(body); weight < many*numberWeight {
			t.Errorf("%T weighs only %d", request, weight)
		}
		if allocations := testing.AllocsPerRun(10, func() { s.Weigh(body) }); allocations > 0 {
			t.Errorf("weighing %T takes %v allocations", request, allocations)
		}
	}

	long := &kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: new(strings.Repeat("x", many))}}}
	if weight := Of(kmsg.Metadata, 9).Weigh(long.AppendTo(nil)); weight > 1000 {
		t.Errorf("one long name weighs %d", weight)
	}
}

func TestItemsCountEvenIfTheFirstIsMalformed(t *testing.T) {
	body := append(kbin.AppendInt32(nil, 1000), strings.Repeat("\x7f", 2000)...)
	if weight := Of(kmsg.Metadata, 1).Weigh(body); weight < 1000*structWeight {
		t.Errorf("it weighs %d", weight)
	}
}

// items counts those of all the arrays in a request.
func items(v reflect.Value) (count int) {
	switch {
	case v.Kind() == reflect.Slice && v.Type() != reflect.TypeFor[[]byte]():
		for _, item := range v.Seq2() {
			count += 1 + items(item)
		}
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			count += items(field)
		}
	}
	return count
}

func FuzzNoDecodedItemGoesUnweighed(f *testing.F) {
	var requests []kmsg.Request
	var shapes []*Shape
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		for version := int16(0); key.Request() != nil && version <= key.Request().MaxVersion(); version++ {
			request := key.Request()
			fill(reflect.ValueOf(request).Elem())
			request.SetVersion(version)
			f.Add(uint16(len(requests)), request.AppendTo(nil))
			requests, shapes = append(requests, request), append(shapes, Of(key, version))
		}
	}
	f.Fuzz(func(t *testing.T, which uint16, body []byte) {
		i := int(which) % len(requests)
		request := kmsg.RequestForKey(requests[i].Key())
		request.SetVersion(requests[i].GetVersion())
		_ = request.ReadFrom(body) // What it decodes before it fails has taken memory too.
		if count, weight := items(reflect.ValueOf(request).Elem()), shapes[i].Weigh(body); weight < count*numberWeight/2 {
			t.Errorf("%T v%d: %d items weigh %d", request, request.GetVersion(), count, weight)
		}
	})
}
