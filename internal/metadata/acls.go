package metadata

import "highwater/internal/auth/acl"

// ACLChange adds some rules and removes others.
type ACLChange struct {
	Added   []acl.Rule `json:"added,omitempty"`
	Removed []acl.Rule `json:"removed,omitempty"`
}

// ACLs returns the cluster's rules: the very same Set until they change.
func (im *Image) ACLs() *acl.Set { return im.acls }

func (b *builder) changeACLs(change *ACLChange) error {
	for _, r := range change.Added {
		if err := r.Check(); err != nil {
			return err
		}
	}
	b.acls = b.acls.With(change.Added, change.Removed)
	return nil
}
