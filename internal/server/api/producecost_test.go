package api

import (
	"testing"

	"highwater/internal/auth"
	"highwater/internal/auth/acl"
	"highwater/internal/metadata"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/server"
)

func TestAuthorizingATransactionalIDAllocatesNothing(t *testing.T) {
	rules := acl.NewSet()
	batch := recordtest.Build(record.Builder{Transactional: true}, "x")
	call, image := &server.Call{Identity: auth.Identity{Principal: auth.Anonymous}}, metadata.Empty()
	for _, authorizer := range []*acl.Authorizer{nil, acl.NewAuthorizer(acl.Settings{OpenByDefault: true}, func() *acl.Set { return rules })} {
		p := produceReply{
			router:  &Router{Services: Services{Authorizer: authorizer}},
			request: produceRequest{transactionalID: []byte("payments"), partitions: []producePartition{{records: batch}}},
		}
		if count := testing.AllocsPerRun(10, func() { p.plan(call, image) }); count > 0 || !p.request.isTransactional() {
			t.Errorf("%v allocations", count)
		}
	}
}
