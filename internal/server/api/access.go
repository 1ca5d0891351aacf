package api

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"highwater/internal/auth/acl"
	"highwater/internal/server"
)

// may reports whether the caller may do op to a resource. A denial is logged and
// counted. The cluster's name is acl.ClusterName. The name is not kept.
func (r *Router) may(call *server.Call, op kmsg.ACLOperation, resource kmsg.ACLResourceType, name string) bool {
	if r.Authorizer.Allows(call.Identity, op, resource, name) {
		return true
	}
	r.noteDenial(call, op, resource, name)
	return false
}

// sees is may without the record of a denial: for filtering a list, and for a
// permission that another can stand in for.
func (r *Router) sees(call *server.Call, op kmsg.ACLOperation, resource kmsg.ACLResourceType, name string) bool {
	return r.Authorizer.Allows(call.Identity, op, resource, name)
}

// mayAny is may for at least one resource of a kind.
func (r *Router) mayAny(call *server.Call, op kmsg.ACLOperation, resource kmsg.ACLResourceType) bool {
	if r.Authorizer.AllowsAny(call.Identity, op, resource) {
		return true
	}
	r.noteDenial(call, op, resource, acl.Wildcard)
	return false
}

// withhold takes from names those to which the caller may not do op, and returns
// each of them once.
func (r *Router) withhold(call *server.Call, op kmsg.ACLOperation, resource kmsg.ACLResourceType, names *[]string) (denied []string) {
	isDenied := make(map[string]bool)
	*names = slices.DeleteFunc(*names, func(name string) bool {
		if !isDenied[name] && !r.may(call, op, resource, name) {
			isDenied[name], denied = true, append(denied, name)
		}
		return isDenied[name]
	})
	return denied
}

// operations returns a reply's field of authorized operations.
func (r *Router) operations(call *server.Call, resource kmsg.ACLResourceType, name string) int32 {
	return int32(r.Authorizer.Operations(call.Identity, resource, name))
}

// denials counts them by kind of resource.
type denials [kmsg.ACLResourceTypeUser + 1]atomic.Int64

// noteDenial leaves it to the log to hold back repeats.
func (r *Router) noteDenial(call *server.Call, op kmsg.ACLOperation, resource kmsg.ACLResourceType, name string) {
	r.denials[resource].Add(1)
	if line := r.Logger.Check(denialNotice(op, r.Authorizer.Loaded())); line != nil {
		line.Write(zap.String("principal", fmt.Sprintf("%.256s", call.Identity.Principal)), zap.String("host", call.Identity.Host),
			zap.Stringer("operation", op), zap.Stringer("resource", resource), zap.String("name", fmt.Sprintf("%.256s", name)),
			zap.String("api", server.APIName(call.Key)))
	}
}

// denialNotice sets apart what may be a node's denial. It can keep a cluster from
// forming, and clients' denials must not crowd it out of the log.
func denialNotice(op kmsg.ACLOperation, loaded bool) (zapcore.Level, string) {
	const (
		denied   = "denied an operation"
		starting = denied + ": only super.users pass until this node has loaded the ACLs"
		remedy   = "; if the caller is a node, add its principal to super.users on every node"
	)
	switch {
	case op == acl.ClusterAction && loaded:
		return zap.WarnLevel, denied + remedy
	case op == acl.ClusterAction:
		return zap.WarnLevel, starting + remedy
	case loaded:
		return zap.InfoLevel, denied
	}
	return zap.InfoLevel, starting
}
