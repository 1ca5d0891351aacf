package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/auth/acl"
	"highwater/test/proc"
)

const aclCount = 10_000

// controlled has no super user, so the load is judged by the rules. They leave
// the cluster open, for it to create them.
var controlled = proc.Layout{Combined: 1, Settings: map[string]string{
	"authorizer.class.name":          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"allow.everyone.if.no.acl.found": "true",
}}

// aclCost has a broker with the rules and one with no authorizer take turns.
func aclCost(ctx context.Context, l lab) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, pairPatience)
	defer cancel()
	open, closeOpen, err := contender(l.highwater).running(ctx, proc.Layout{Combined: 1}, nil)
	if err != nil {
		return 0, err
	}
	defer closeOpen()
	guarded, closeGuarded, err := contender(l.highwater).running(ctx, controlled, nil)
	if err != nil {
		return 0, err
	}
	defer closeGuarded()
	if err := guarded.createACLs(ctx); err != nil {
		return 0, err
	}
	writes := smallWrites(smallRequests)
	figures, err := interleave(ctx, 1, writes.turnOn(guarded.host()), writes.turnOn(open.host()))
	if err != nil {
		return 0, err
	}
	const cpuSeconds = 0
	ratios := make([]float64, rounds)
	for round := range ratios {
		ratios[round] = figures[0][cpuSeconds][round] / figures[1][cpuSeconds][round]
	}
	return median(ratios), nil
}

// createACLs lets the load use its topics by a prefix. The other rules are for
// other users: a third each on neighbouring names, neighbouring prefixes and every topic.
func (r rig) createACLs(ctx context.Context) error {
	request := kmsg.NewPtrCreateACLsRequest()
	allow := func(who auth.Principal, pattern kmsg.ACLResourcePatternType, name string) {
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: acl.Topic, ResourcePatternType: pattern, ResourceName: name,
			Principal: string(who), Host: acl.Wildcard, Operation: acl.All, PermissionType: acl.Allow,
		})
	}
	allow(auth.Anonymous, acl.Prefixed, topic)
	for i := range (aclCount - 1) / 3 {
		other, name := auth.User(fmt.Sprint("user", i)), fmt.Sprint(topic, i)
		allow(other, acl.Literal, name)
		allow(other, acl.Prefixed, name)
		allow(other, acl.Literal, acl.Wildcard)
	}
	reply, err := request.RequestWith(ctx, r.admin.Client)
	if err != nil {
		return err
	}
	for _, result := range reply.Results {
		if err := kerr.ErrorForCode(result.ErrorCode); err != nil {
			return fmt.Errorf("creating the ACLs: %w", err)
		}
	}
	return nil
}
