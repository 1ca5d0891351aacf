package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
)

// need is what an API asks of its caller, where there is an authorizer. The zero
// need is none of the choices, so that a row cannot leave it out.
type need struct {
	open bool // whoever has got past the listener's login may call

	// cluster has operations on the cluster, any of which admits the whole
	// request. The handler is not called otherwise.
	cluster []kmsg.ACLOperation

	// each has what the handler itself checks, of each resource that is named.
	each []permission
}

type permission struct {
	operation kmsg.ACLOperation
	resource  kmsg.ACLResourceType
}

var (
	nothing   = need{open: true}
	beingNode = onCluster(acl.ClusterAction)
)

func onCluster(anyOf ...kmsg.ACLOperation) need { return need{cluster: anyOf} }

func onTopics(op kmsg.ACLOperation) need { return onEach(op, acl.Topic) }
func onGroups(op kmsg.ACLOperation) need { return onEach(op, acl.Group) }
func onTxnIDs(op kmsg.ACLOperation) need { return onEach(op, acl.TransactionalID) }

func onEach(op kmsg.ACLOperation, resource kmsg.ACLResourceType) need {
	return need{each: []permission{{op, resource}}}
}

// and adds what the handler checks besides.
func (n need) and(other need) need {
	n.each = slices.Concat(n.each, other.each)
	return n
}

func (n need) declared() bool { return n.open || len(n.cluster)+len(n.each) > 0 }
