package api

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/peer"
	"highwater/internal/server"
)

// handler is how a row's requests are served.
type handler struct {
	serve    func(context.Context, *server.Call) (server.Reply, error)
	fromNode func(*server.Call) bool // for an API that both clients and nodes use
	bulk     bool                    // carries records, and is pipelined
}

// blocking makes a handler of a function that may wait. It runs beside the
// connection's reader, so that ctx ends when the client hangs up.
func blocking[R kmsg.Request](answer func(context.Context, *server.Call, R) kmsg.Response) handler {
	return handler{serve: func(_ context.Context, borrowed *server.Call) (server.Reply, error) {
		call := *borrowed
		call.Body = bytes.Clone(call.Body) // A decoded request aliases it.
		request := kmsg.RequestForKey(call.Key).(R)
		if err := decode(&call, request); err != nil {
			return nil, err
		}
		if err := checkRepeats(request); err != nil {
			return nil, err
		}
		return &wholeReply{compute: func(ctx context.Context) (kmsg.Response, error) {
			response := answer(ctx, &call, request)
			response.SetVersion(call.Version)
			return response, nil
		}}, nil
	}}
}

// private is blocking for the keys that only our nodes speak.
func private(answer func(context.Context, *peer.Private) (*peer.Private, error)) handler {
	return handler{serve: func(_ context.Context, call *server.Call) (server.Reply, error) {
		request := privateRequest(call)
		return &wholeReply{compute: func(ctx context.Context) (kmsg.Response, error) {
			return answer(ctx, request)
		}}, nil
	}}
}

func privateRequest(call *server.Call) *peer.Private {
	return &peer.Private{APIKey: call.Key, Version: call.Version, Body: bytes.Clone(call.Body)}
}

// decode ignores bytes after the request, which some clients send.
func decode(call *server.Call, request kmsg.Request) error {
	request.SetVersion(call.Version)
	if err := request.ReadFrom(call.Body); err != nil {
		return fmt.Errorf("malformed request: %w", err)
	}
	return nil
}

// wholeReply is a server.Reply that kmsg encodes.
type wholeReply struct {
	compute  func(context.Context) (kmsg.Response, error) // nil if response is known
	response kmsg.Response
	err      error
}

func (w *wholeReply) Ready() bool               { return w.compute == nil }
func (w *wholeReply) Await(ctx context.Context) { w.response, w.err = w.compute(ctx) }
func (w *wholeReply) Release()                  {}

func (w *wholeReply) Encode(out *server.Output) error {
	if w.err == nil {
		out.B = w.response.AppendTo(out.B)
		countErrors(out, w.response)
	}
	return w.err
}

func millis(ms int32) time.Duration { return time.Duration(max(ms, 0)) * time.Millisecond }
