package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) unregisterBroker(ctx context.Context, call *server.Call, req *kmsg.UnregisterBrokerRequest) kmsg.Response {
	if call.Listener.Controller {
		return r.Controller.UnregisterBroker(ctx, req)
	}
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.UnregisterBrokerResponse) bool { return resp.ErrorCode == kerr.NotController.Code })
	if err != nil {
		return &kmsg.UnregisterBrokerResponse{ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
	}
	return resp
}
