package metadata_test

import (
	"slices"
	"testing"

	"highwater/internal/auth/acl"
	"highwater/internal/metadata"
	"highwater/internal/metadata/metadatatest"
)

func TestACLsChangeOnlyInLaterImagesAndSurviveASnapshot(t *testing.T) {
	kept := acl.Rule{Resource: acl.TransactionalID, Pattern: acl.Prefixed, Name: "é", Principal: "User:a", Host: "::1", Operation: acl.IdempotentWrite, Permission: acl.Deny}
	dropped := kept
	dropped.Permission = acl.Allow

	c := metadatatest.New()
	c.Apply(metadata.Record{ChangeACLs: &metadata.ACLChange{Added: []acl.Rule{kept, dropped}}})
	before := c.Image().ACLs()
	if c.AddBroker(1); c.Image().ACLs() != before {
		t.Error("another change replaced the set, and with it what authorizers remember")
	}
	c.Apply(metadata.Record{ChangeACLs: &metadata.ACLChange{Removed: []acl.Rule{dropped}}})
	if !before.Has(dropped) {
		t.Error("an earlier image changed")
	}

	snapshot, err := c.Store.Snapshot()
	restored := metadata.NewStore()
	if err == nil {
		err = restored.Restore(c.Image().Index, snapshot)
	}
	if got := slices.Collect(restored.Image().ACLs().All()); err != nil || !slices.Equal(got, []acl.Rule{kept}) {
		t.Errorf("restored %v, %v", got, err)
	}
	if _, err := c.Image().With(metadata.Record{ChangeACLs: &metadata.ACLChange{Added: []acl.Rule{{Name: "x"}}}}); err == nil {
		t.Error("a rule of no known kind was applied")
	}
}
