package api

import (
	"context"
	"testing"

	"highwater/internal/server"
)

func TestWithNoQuotaAReplyIsNotWrappedAndNothingIsAllocated(t *testing.T) {
	r, reply := routerFor(true, true), new(wholeReply)
	serve := r.throttled(func(context.Context, *server.Call) (server.Reply, error) { return reply, nil })
	ctx, call := t.Context(), &server.Call{Listener: &clientListener}
	allocations := testing.AllocsPerRun(100, func() {
		if got, _ := serve(ctx, call); got != reply {
			t.Fatalf("got a %T", got)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations a request", allocations)
	}
}
