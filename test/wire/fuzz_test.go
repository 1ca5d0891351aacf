package wire

import (
	"bytes"
	"io"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

// FuzzFrames gives a whole node any bytes as a client's. Whatever they are, the
// connection ends, nothing panics or leaks, and the next client is served.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Add([]byte{0x05, 0xa0, 0, 0, 0, 0, 0, 3, 1})
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		request := key.Request()
		if request == nil {
			continue
		}
		populate(reflect.ValueOf(request).Elem())
		var frames []byte
		for _, version := range []int16{min(4, request.MaxVersion()), request.MaxVersion()} {
			request.SetVersion(version)
			frames = append(frames, kmsg.NewRequestFormatter().AppendRequest(nil, request, 1)...)
		}
		f.Add(frames)
	}

	shape := cluster.Combined(1, "offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1", "highwater.max.partitions=50")
	f.Fuzz(func(t *testing.T, frames []byte) {
		if bytes.Contains(frames, []byte{0, byte(kmsg.UnregisterBroker), 0, 0}) {
			t.Skip("that request may rightly stop the node")
		}
		cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
			good := connect(t, c, 1)
			good.create("t", 2)
			socket, err := good.dial()
			must(t, err)
			var writer sync.WaitGroup
			writer.Go(func() { _, _ = socket.Write(frames) })
			must(t, socket.SetDeadline(time.Now().Add(100*time.Millisecond)))
			_, _ = io.Copy(io.Discard, socket)
			_ = socket.Close()
			writer.Wait()
			ask[*kmsg.ApiVersionsResponse](good, &kmsg.ApiVersionsRequest{})
		})
	})
}

// populate makes a request name the topic, the group and everything else "t".
func populate(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Kind() == reflect.String:
		v.SetString("t")
	case v.CanInt():
		v.SetInt(1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		populate(v.Index(0))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			populate(field)
		}
	}
}
