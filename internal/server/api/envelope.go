package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

// envelope serves a forwarded request as if its client had come here itself.
func (r *Router) envelope(ctx context.Context, call *server.Call, req *kmsg.EnvelopeRequest) kmsg.Response {
	resp := kmsg.NewPtrEnvelopeResponse()
	data, err := r.serveEnclosed(ctx, call, req)
	resp.ResponseData, resp.ErrorCode = data, kafka.ErrorCode(err)
	return resp
}

func (r *Router) serveEnclosed(ctx context.Context, carrier *server.Call, req *kmsg.EnvelopeRequest) ([]byte, error) {
	header := kbin.Reader{Src: req.RequestData}
	key, version := header.Int16(), header.Int16()
	row, err := r.find(admins, key, version)
	switch {
	case row == nil || !header.Ok() || row.key == kmsg.ApiVersions:
		return nil, kerr.InvalidRequest
	case err != nil:
		return nil, kerr.UnsupportedVersion
	case !r.Quorum.Status().Load().Active:
		return nil, kerr.NotController
	}

	route := &row.routes[version]
	ctx, call, err := withOrigin(ctx, carrier, req)
	if err != nil {
		return nil, err
	}
	if call.Parse(req.RequestData, route.Flexible) != nil || carrier.CheckEnclosed(route, call) != nil {
		return nil, kerr.InvalidRequest
	}
	reply, err := row.serve(ctx, call) // The forwarding broker does the throttling.
	if err != nil {
		return nil, kerr.InvalidRequest
	}
	defer reply.Release()
	if !reply.Ready() {
		reply.Await(ctx)
	}
	out := server.Output{B: kbin.AppendInt32(nil, call.CorrelationID)}
	if route.Flexible {
		out.B = append(out.B, 0)
	}
	err = reply.Encode(&out)
	return out.B, err
}
