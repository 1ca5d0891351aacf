package api

import (
	"context"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/server"
)

// originTag is our own tagged field of an Envelope. It holds an origin, as an
// int16 and a string.
const originTag = 10000

// origin is what Kafka's fields of an Envelope do not say of who asked.
type origin struct {
	api     int16  // that the client called, which differs for a topic created on first use
	address string // with its port
}

// originKey holds the origin in an enclosed request's context.
type originKey struct{}

func originOf(ctx context.Context, call *server.Call) origin {
	if o, enclosed := ctx.Value(originKey{}).(origin); enclosed {
		return o
	}
	return origin{call.Key, call.Remote.String()}
}

func setOrigin(ctx context.Context, envelope *kmsg.EnvelopeRequest, call *server.Call) {
	if remote, ok := call.Remote.(*net.TCPAddr); ok {
		envelope.ClientHostAddress = remote.AddrPort().Addr().Unmap().AsSlice()
	}
	o := originOf(ctx, call)
	envelope.UnknownTags.Set(originTag, kbin.AppendString(kbin.AppendInt16(nil, o.api), o.address))
}

// withOrigin returns the context and the address with which to serve what is enclosed.
func withOrigin(ctx context.Context, envelope *kmsg.EnvelopeRequest) (context.Context, net.Addr) {
	envelope.UnknownTags.Each(func(tag uint32, value []byte) {
		reader := kbin.Reader{Src: value}
		if o := (origin{reader.Int16(), reader.String()}); tag == originTag && reader.Ok() {
			ctx = context.WithValue(ctx, originKey{}, o)
		}
	})
	return ctx, &net.TCPAddr{IP: envelope.ClientHostAddress}
}
