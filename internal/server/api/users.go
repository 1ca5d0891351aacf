package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/auth/users"
	"highwater/internal/server"
)

func (r *Router) describeUsers(_ context.Context, _ *server.Call, req *kmsg.DescribeUserSCRAMCredentialsRequest) kmsg.Response {
	return &kmsg.DescribeUserSCRAMCredentialsResponse{Results: users.Describe(r.Images.Image(), req.Users)}
}

func (r *Router) alterUsers(ctx context.Context, call *server.Call, req *kmsg.AlterUserSCRAMCredentialsRequest) kmsg.Response {
	if call.Listener.Controller {
		return r.Controller.AlterUserScramCredentials(ctx, req)
	}
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.AlterUserSCRAMCredentialsResponse) bool {
		return allNotController(resp.Results, func(r kmsg.AlterUserSCRAMCredentialsResponseResult) int16 { return r.ErrorCode })
	})
	if err == nil {
		return resp
	}
	resp = kmsg.NewPtrAlterUserSCRAMCredentialsResponse()
	for _, change := range users.Changes(req) {
		resp.Results = append(resp.Results, change.Outcome(err))
	}
	return resp
}

func auditUsers(t trail, req *kmsg.AlterUserSCRAMCredentialsRequest, resp *kmsg.AlterUserSCRAMCredentialsResponse) {
	asked := make(map[string]users.Change)
	for _, change := range users.Changes(req) {
		asked[change.Name] = change
	}
	for _, result := range resp.Results {
		change, what := asked[result.User], "set a user's password"
		if change.Credential == nil {
			what = "deleted a user's password"
		}
		t.note(result.ErrorCode, what, zap.String("user", change.Name), zap.Stringer("mechanism", change.Mechanism))
	}
}
