package api

import (
	"bytes"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/server"
)

// An administrative change is logged by the node that makes it, from the request
// and the reply. A node that forwards the request logs nothing.

// auditor notes the changes that a reply reports.
type auditor func(trail, kmsg.Request, kmsg.Response)

func auditing[R kmsg.Request, A kmsg.Response](note func(trail, R, A)) auditor {
	return func(t trail, req kmsg.Request, resp kmsg.Response) { note(t, req.(R), resp.(A)) }
}

// forwardedKey holds, in an audited request's context, a *bool for forward to set.
type forwardedKey struct{}

func markForwarded(ctx context.Context) {
	if forwarded, ok := ctx.Value(forwardedKey{}).(*bool); ok {
		*forwarded = true
	}
}

// audit has a row's changes logged, if it makes any. Its handler must be blocking.
func (r *Router) audit(w *row) {
	note, serve := auditors[w.key], w.serve
	if note == nil {
		return
	}
	w.serve = func(ctx context.Context, borrowed *server.Call) (server.Reply, error) {
		reply, err := serve(ctx, borrowed)
		if err != nil {
			return nil, err
		}
		call := *borrowed
		call.Body = bytes.Clone(call.Body)
		whole := reply.(*wholeReply)
		compute := whole.compute
		whole.compute = func(ctx context.Context) (kmsg.Response, error) {
			var forwarded bool
			resp, err := compute(context.WithValue(ctx, forwardedKey{}, &forwarded))
			// Decoded anew, because a handler may change the request that it is given.
			if req := kmsg.RequestForKey(call.Key); err == nil && !forwarded && decode(&call, req) == nil {
				note(r.trailOf(ctx, &call), req, resp)
			}
			return resp, err
		}
		return whole, nil
	}
}

// trail is where one request's changes are noted.
type trail struct {
	router *Router
	call   *server.Call
	origin
}

func (r *Router) trailOf(ctx context.Context, call *server.Call) trail {
	return trail{r, call, originOf(ctx, call)}
}

// mayHaveChanged is false for a refusal.
func mayHaveChanged(code int16) bool {
	return code == 0 || code == kerr.RequestTimedOut.Code || code == kerr.CoordinatorNotAvailable.Code
}

// note logs a change that was answered with code, unless that refuses it.
func (t trail) note(code int16, what string, fields ...zap.Field) {
	if !mayHaveChanged(code) {
		return
	}
	if code != 0 {
		what = "may have " + what
		fields = append(fields, zap.String("error", kerr.TypedErrorForCode(code).Message))
	}
	t.router.Audit.Info(what, append(fields,
		zap.String("principal", string(t.call.Identity.Principal)), zap.String("remote", t.address),
		zap.String("client_id", fmt.Sprintf("%.256s", t.call.ClientID)), zap.String("api", server.APIName(t.api)))...)
}
