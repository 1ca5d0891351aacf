package api

import (
	"context"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/server"
)

const (
	// originTag is our own tagged field of an Envelope. It holds an origin, as an
	// int16 and a string.
	originTag = 10000
	// principalVersion is that of Kafka's encoding of a principal.
	principalVersion = 0
)

// origin is what Kafka's fields of an Envelope do not say of who asked. It is
// the client's net.Addr.
type origin struct {
	api     int16  // that the client called, which differs for a topic created on first use
	address string // with its port
}

func (origin) Network() string  { return "tcp" }
func (o origin) String() string { return o.address }

// originKey holds the origin in an enclosed request's context.
type originKey struct{}

func originOf(ctx context.Context, call *server.Call) origin {
	if o, enclosed := ctx.Value(originKey{}).(origin); enclosed {
		return o
	}
	return origin{call.Key, call.Remote.String()}
}

// setOrigin says whose request an envelope holds. A call with no principal is
// one that this node makes in its own name.
func setOrigin(ctx context.Context, envelope *kmsg.EnvelopeRequest, call *server.Call) {
	if remote, ok := call.Remote.(*net.TCPAddr); ok {
		envelope.ClientHostAddress = remote.AddrPort().Addr().Unmap().AsSlice()
	}
	if call.Identity.Principal != "" {
		envelope.RequestPrincipal = encodePrincipal(call.Identity.Principal)
	}
	o := originOf(ctx, call)
	envelope.UnknownTags.Set(originTag, kbin.AppendString(kbin.AppendInt16(nil, o.api), o.address))
}

// withOrigin returns the context and the caller with which to serve what is
// enclosed. It takes the carrier's word, so that needs CLUSTER_ACTION.
func withOrigin(ctx context.Context, carrier *server.Call, envelope *kmsg.EnvelopeRequest) (context.Context, *server.Call, error) {
	call := &server.Call{Listener: carrier.Listener, Remote: &net.TCPAddr{IP: envelope.ClientHostAddress}, Identity: carrier.Identity}
	envelope.UnknownTags.Each(func(tag uint32, value []byte) {
		reader := kbin.Reader{Src: value}
		if o := (origin{reader.Int16(), reader.String()}); tag == originTag && reader.Ok() {
			ctx, call.Remote = context.WithValue(ctx, originKey{}, o), o
		}
	})
	if envelope.RequestPrincipal == nil {
		return ctx, call, nil
	}
	var err error
	call.Identity = auth.Stranger(call.Remote)
	call.Identity.Principal, err = decodePrincipal(envelope.RequestPrincipal)
	return ctx, call, err
}

func encodePrincipal(p auth.Principal) []byte {
	const byToken, tags = 0, 0
	kind, name, _ := strings.Cut(string(p), ":")
	b := kbin.AppendCompactString(kbin.AppendInt16(nil, principalVersion), kind)
	return append(kbin.AppendCompactString(b, name), byToken, tags)
}

func decodePrincipal(b []byte) (auth.Principal, error) {
	reader := kbin.Reader{Src: b}
	version, kind, name, byToken := reader.Int16(), reader.CompactString(), reader.CompactString(), reader.Bool()
	if !reader.Ok() || version != principalVersion || byToken {
		return "", kerr.PrincipalDeserializationFailure
	}
	return auth.Principal(kind + ":" + name), nil
}
