package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/users"
	"highwater/internal/kafka"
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
	if err != nil {
		return refuseCredentials(req, err)
	}
	return resp
}

func refuseCredentials(req *kmsg.AlterUserSCRAMCredentialsRequest, why error) *kmsg.AlterUserSCRAMCredentialsResponse {
	resp := kmsg.NewPtrAlterUserSCRAMCredentialsResponse()
	for _, change := range users.Changes(req) {
		resp.Results = append(resp.Results, change.Outcome(why))
	}
	return resp
}

// refuseUserDescriptions gives each user a result without a name, as Kafka does.
func refuseUserDescriptions(req *kmsg.DescribeUserSCRAMCredentialsRequest, why error) *kmsg.DescribeUserSCRAMCredentialsResponse {
	result := kmsg.DescribeUserSCRAMCredentialsResponseResult{ErrorCode: kafka.ErrorCode(why)}
	return &kmsg.DescribeUserSCRAMCredentialsResponse{
		ErrorCode: result.ErrorCode, ErrorMessage: kafka.ErrorMessage(why),
		Results: slices.Repeat([]kmsg.DescribeUserSCRAMCredentialsResponseResult{result}, len(req.Users)),
	}
}
