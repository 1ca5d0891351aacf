package api

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

// guard puts a row's handler behind what it needs on the cluster. A forwarded
// request passes it twice, each time as its client.
func (r *Router) guard(w *row) {
	anyOf, serve := w.needs.cluster, w.serve
	if len(anyOf) == 0 {
		return
	}
	refuse, betweenNodes := refusalOf(w.key), w.on&(clients|admins) == 0
	denial := kafka.Errorf(kerr.ClusterAuthorizationFailed, "the request needs %s on the cluster", spell(anyOf))
	w.serve = func(ctx context.Context, call *server.Call) (server.Reply, error) {
		why := denial
		if w.on == toController && !r.Authorizer.Loaded() {
			why = kerr.NotController // The broker may well have an ACL, and must ask again.
		}
		allowed := slices.ContainsFunc(anyOf[1:], func(op kmsg.ACLOperation) bool { return r.seesCluster(call, op) })
		if !allowed && !r.mayOnCluster(call, anyOf[0]) {
			response, err := refuse(call, why)
			if err != nil {
				return nil, err
			}
			response.SetVersion(call.Version)
			return &wholeReply{response: response}, nil
		}
		if betweenNodes {
			call.MarkNode()
		}
		return serve(ctx, call)
	}
}

func spell(anyOf []kmsg.ACLOperation) string {
	var names []string
	for _, op := range anyOf {
		names = append(names, op.String())
	}
	return strings.Join(names, " or ")
}

func (r *Router) mayOnCluster(call *server.Call, op kmsg.ACLOperation) bool {
	return r.may(call, op, acl.Cluster, acl.ClusterName)
}

func (r *Router) seesCluster(call *server.Call, op kmsg.ACLOperation) bool {
	return r.sees(call, op, acl.Cluster, acl.ClusterName)
}

// isNode reports whether the caller may act as a node of the cluster.
func (r *Router) isNode(call *server.Call) bool { return r.seesCluster(call, acl.ClusterAction) }

// checkTopic must come before any look at the topic, so that a denial does not
// tell whether it exists.
func (r *Router) checkTopic(call *server.Call, op kmsg.ACLOperation, name string) error {
	if !r.may(call, op, acl.Topic, name) {
		return kerr.TopicAuthorizationFailed
	}
	return nil
}

// checkCreation lets nodes create the internal topics, which they do for any client.
func (r *Router) checkCreation(call *server.Call, name string) error {
	if r.seesCluster(call, acl.Create) || kafka.IsInternalTopic(name) && r.isNode(call) {
		return nil
	}
	return r.checkTopic(call, acl.Create, name)
}

// checkSettings is for describing or altering them. Those of anything but a
// topic or a group are the cluster's.
func (r *Router) checkSettings(call *server.Call, op kmsg.ACLOperation, kind kmsg.ConfigResourceType, name string) error {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		return r.checkTopic(call, op, name)
	case kmsg.ConfigResourceTypeGroupConfig:
		if !r.may(call, op, acl.Group, name) {
			return kerr.GroupAuthorizationFailed
		}
	default:
		if !r.mayOnCluster(call, op) {
			return kerr.ClusterAuthorizationFailed
		}
	}
	return nil
}

// clusterOperations tells nothing to a caller who may not describe the cluster.
func (r *Router) clusterOperations(call *server.Call) int32 {
	if !r.seesCluster(call, acl.Describe) {
		return 0
	}
	return r.operations(call, acl.Cluster, acl.ClusterName)
}
