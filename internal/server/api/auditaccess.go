package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/auth"
	"highwater/internal/auth/acl"
	"highwater/internal/auth/users"
)

func auditCreateACLs(t trail, req *kmsg.CreateACLsRequest, resp *kmsg.CreateACLsResponse) {
	for i, result := range resp.Results {
		t.note(result.ErrorCode, "created an ACL", zap.Reflect("acl", createdRule(req.Creations[i])))
	}
}

func auditDeleteACLs(t trail, _ *kmsg.DeleteACLsRequest, resp *kmsg.DeleteACLsResponse) {
	for _, result := range resp.Results {
		for _, m := range result.MatchingACLs {
			t.note(m.ErrorCode, "deleted an ACL", zap.Reflect("acl", acl.Rule{
				Resource: m.ResourceType, Pattern: m.ResourcePatternType, Name: m.ResourceName,
				Principal: auth.Principal(m.Principal), Host: m.Host, Operation: m.Operation, Permission: m.PermissionType,
			}))
		}
	}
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
