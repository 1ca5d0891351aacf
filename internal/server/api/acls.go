package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

var errNoAuthorizer = kafka.Errorf(kerr.SecurityDisabled, "No Authorizer is configured: set authorizer.class.name on every node.")

func (r *Router) describeACLs(_ context.Context, _ *server.Call, req *kmsg.DescribeACLsRequest) kmsg.Response {
	filter := acl.Filter{
		Resource: req.ResourceType, Pattern: req.ResourcePatternType, Name: req.ResourceName,
		Principal: req.Principal, Host: req.Host, Operation: req.Operation, Permission: req.PermissionType,
	}
	if r.Authorizer == nil {
		return &kmsg.DescribeACLsResponse{ErrorCode: kerr.SecurityDisabled.Code, ErrorMessage: kafka.ErrorMessage(errNoAuthorizer)}
	}
	// A value that only a later Kafka knows matches nothing.
	if err := filter.Check(); err != nil && filter.IsIncomplete() {
		return &kmsg.DescribeACLsResponse{ErrorCode: kerr.InvalidRequest.Code, ErrorMessage: kafka.ErrorMessage(err)}
	}
	resp := kmsg.NewPtrDescribeACLsResponse()
	var last *kmsg.DescribeACLsResponseResource
	for rule := range r.Images.Image().ACLs().Matching(filter) {
		if last == nil || last.ResourceType != rule.Resource || last.ResourcePatternType != rule.Pattern || last.ResourceName != rule.Name {
			resp.Resources = append(resp.Resources,
				kmsg.DescribeACLsResponseResource{ResourceType: rule.Resource, ResourcePatternType: rule.Pattern, ResourceName: rule.Name})
			last = &resp.Resources[len(resp.Resources)-1]
		}
		last.ACLs = append(last.ACLs, kmsg.DescribeACLsResponseResourceACL{
			Principal: string(rule.Principal), Host: rule.Host, Operation: rule.Operation, PermissionType: rule.Permission,
		})
	}
	return resp
}

func (r *Router) createACLs(ctx context.Context, call *server.Call, req *kmsg.CreateACLsRequest) kmsg.Response {
	err := errNoAuthorizer
	switch {
	case r.Authorizer == nil:
	case call.Listener.Controller:
		rules := make([]acl.Rule, len(req.Creations))
		for i, c := range req.Creations {
			rules[i] = createdRule(c)
		}
		return createACLsReply(r.Controller.CreateACLs(ctx, rules))
	default:
		var resp *kmsg.CreateACLsResponse
		if resp, err = forward(ctx, r, call, req, func(resp *kmsg.CreateACLsResponse) bool {
			return allNotController(resp.Results, func(e kmsg.CreateACLsResponseResult) int16 { return e.ErrorCode })
		}); err == nil {
			return resp
		}
	}
	return refuseACLCreations(req, err)
}

func createdRule(c kmsg.CreateACLsRequestCreation) acl.Rule {
	return acl.Rule{
		Resource: c.ResourceType, Pattern: c.ResourcePatternType, Name: c.ResourceName,
		Principal: auth.Principal(c.Principal), Host: c.Host, Operation: c.Operation, Permission: c.PermissionType,
	}
}

func createACLsReply(outcomes []error) *kmsg.CreateACLsResponse {
	resp := kmsg.NewPtrCreateACLsResponse()
	for _, err := range outcomes {
		resp.Results = append(resp.Results, kmsg.CreateACLsResponseResult{ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)})
	}
	return resp
}

func (r *Router) deleteACLs(ctx context.Context, call *server.Call, req *kmsg.DeleteACLsRequest) kmsg.Response {
	err := errNoAuthorizer
	switch {
	case r.Authorizer == nil:
	case call.Listener.Controller:
		filters := make([]acl.Filter, len(req.Filters))
		for i, f := range req.Filters {
			filters[i] = acl.Filter{
				Resource: f.ResourceType, Pattern: f.ResourcePatternType, Name: f.ResourceName,
				Principal: f.Principal, Host: f.Host, Operation: f.Operation, Permission: f.PermissionType,
			}
		}
		return deleteACLsReply(r.Controller.DeleteACLs(ctx, filters))
	default:
		var resp *kmsg.DeleteACLsResponse
		if resp, err = forward(ctx, r, call, req, func(resp *kmsg.DeleteACLsResponse) bool {
			return allNotController(resp.Results, func(e kmsg.DeleteACLsResponseResult) int16 { return e.ErrorCode })
		}); err == nil {
			return resp
		}
	}
	return refuseACLDeletions(req, err)
}

// deleteACLsReply lists the rules of a filter whose fate is unknown too, with its error.
func deleteACLsReply(matched [][]acl.Rule, outcomes []error) *kmsg.DeleteACLsResponse {
	resp := kmsg.NewPtrDeleteACLsResponse()
	for i, err := range outcomes {
		result := kmsg.DeleteACLsResponseResult{ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
		for _, rule := range matched[i] {
			result.MatchingACLs = append(result.MatchingACLs, kmsg.DeleteACLsResponseResultMatchingACL{
				ErrorCode: result.ErrorCode, ResourceType: rule.Resource, ResourcePatternType: rule.Pattern, ResourceName: rule.Name,
				Principal: string(rule.Principal), Host: rule.Host, Operation: rule.Operation, PermissionType: rule.Permission,
			})
		}
		resp.Results = append(resp.Results, result)
	}
	return resp
}

func refuseACLCreations(req *kmsg.CreateACLsRequest, why error) *kmsg.CreateACLsResponse {
	return createACLsReply(slices.Repeat([]error{why}, len(req.Creations)))
}

func refuseACLDeletions(req *kmsg.DeleteACLsRequest, why error) *kmsg.DeleteACLsResponse {
	resp := kmsg.NewPtrDeleteACLsResponse()
	for range req.Filters {
		resp.Results = append(resp.Results, kmsg.DeleteACLsResponseResult{ErrorCode: kafka.ErrorCode(why), ErrorMessage: kafka.ErrorMessage(why)})
	}
	return resp
}
