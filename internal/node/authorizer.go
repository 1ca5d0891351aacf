package node

import (
	"highwater/internal/auth"
	"highwater/internal/auth/acl"
	"highwater/internal/coordinator/group"
)

// authorizer returns nil if access is not controlled.
func (n *Node) authorizer() *acl.Authorizer {
	if !n.cfg.Authorizes() {
		return nil
	}
	settings := acl.Settings{SuperUsers: n.cfg.String("super.users"), OpenByDefault: n.cfg.Bool("allow.everyone.if.no.acl.found")}
	return acl.NewAuthorizer(settings, n.loadedACLs)
}

// loadedACLs returns nil until the node has first caught up with the metadata.
// An earlier image may lack a denial, or hold a permission long since revoked.
func (n *Node) loadedACLs() *acl.Set {
	if !n.aclsLoaded.Load() {
		if !n.Quorum().CaughtUp {
			return nil
		}
		n.aclsLoaded.Store(true)
	}
	return n.Image().ACLs()
}

// withTopicAccess gives the group coordinator an authorizer of its own, since a
// pattern's sweep of every topic would crowd the data path's memo.
func (n *Node) withTopicAccess(s group.Settings) group.Settings {
	if authorizer := n.authorizer(); authorizer != nil {
		s.MayDescribe = func(who auth.Identity, topic string) bool {
			return authorizer.Allows(who, acl.Describe, acl.Topic, topic)
		}
	}
	return s
}
