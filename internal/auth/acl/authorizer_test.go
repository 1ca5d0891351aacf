package acl_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"highwater/internal/auth"
	"highwater/internal/auth/acl"
	"highwater/test/property"
)

var alice = auth.Identity{Principal: "User:alice", Host: "10.0.0.1"}

// rule is for alice on any host. A name that ends in … is a prefix.
func rule(permission kmsg.ACLPermissionType, op kmsg.ACLOperation, topic string) acl.Rule {
	r := acl.Rule{Resource: acl.Topic, Pattern: acl.Literal, Name: topic, Principal: alice.Principal, Host: "*", Operation: op, Permission: permission}
	if prefix, cut := strings.CutSuffix(topic, "…"); cut {
		r.Pattern, r.Name = acl.Prefixed, prefix
	}
	return r
}

func authorizer(s acl.Settings, rules ...acl.Rule) *acl.Authorizer {
	set := acl.NewSet(rules...)
	return acl.NewAuthorizer(s, func() *acl.Set { return set })
}

func TestOnlyAPermissionImpliesOthers(t *testing.T) {
	const describe, configs = 1 << acl.Describe, 1 << acl.DescribeConfigs
	all := (*acl.Authorizer)(nil).Operations(alice, acl.Topic, "t")
	for op, implied := range map[kmsg.ACLOperation]acl.Operations{
		acl.Read: describe, acl.Write: describe, acl.Delete: describe, acl.Alter: describe, acl.AlterConfigs: configs,
		acl.Create: 0, acl.Describe: 0, acl.DescribeConfigs: 0,
	} {
		if got := authorizer(acl.Settings{}, rule(acl.Allow, op, "t")).Operations(alice, acl.Topic, "t"); got != 1<<op|implied {
			t.Errorf("allowing %v gives %b", op, got)
		}
		if got := authorizer(acl.Settings{}, rule(acl.Allow, acl.All, "t"), rule(acl.Deny, op, "*")).Operations(alice, acl.Topic, "t"); got != all&^(1<<op) {
			t.Errorf("denying %v leaves %b", op, got)
		}
	}
}

func TestHostsAreComparedAsAddresses(t *testing.T) {
	for _, c := range []struct {
		pattern, host string
		want          bool
	}{
		{"10.0.0.1", "10.0.0.1", true}, {"10.0.0.1", "10.0.0.11", false}, {"10.0.0.1", "::ffff:10.0.0.1", true},
		{"0:0:0:0:0:0:0:1", "::1", true}, {"[::1]", "::1", true}, {"FE80::1", "fe80::1%eth0", true}, {"::1", "127.0.0.1", false},
		{"10.0.0.0/8", "10.9.8.7", true}, {"10.0.0.0/8", "11.0.0.0", false}, {"::ffff:10.0.0.0/104", "10.9.8.7", true},
		{"2001:db8::/32", "2001:db8::5", true}, {"::/0", "10.0.0.1", false},
		{"localhost", "127.0.0.1", false}, {"", "nowhere", false},
	} {
		r := rule(acl.Allow, acl.Read, "t")
		r.Host = c.pattern
		if got := authorizer(acl.Settings{}, r).Allows(auth.Identity{Principal: alice.Principal, Host: c.host}, acl.Read, acl.Topic, "t"); got != c.want {
			t.Errorf("%q covers %q: %t", c.pattern, c.host, got)
		}
	}
}

func TestOnlySuperUsersPassUntilTheRulesAreLoadedAndNoRuleStopsThem(t *testing.T) {
	var set *acl.Set
	a := acl.NewAuthorizer(acl.Settings{SuperUsers: " User:CN=a,O=b ; User:root;", OpenByDefault: true}, func() *acl.Set { return set })
	check := func(when string, wantAlice bool) {
		for who, want := range map[auth.Principal]bool{"User:CN=a,O=b": true, "User:root": true, auth.Self: true, alice.Principal: wantAlice, "": wantAlice} {
			caller := auth.Identity{Principal: who}
			if a.Allows(caller, acl.Write, acl.Topic, "t") != want || a.AllowsAny(caller, acl.Write, acl.Topic) != want {
				t.Errorf("%s, %q should pass: %t", when, who, want)
			}
		}
	}
	check("before loading", false)
	set = acl.NewSet()
	check("with no rule", true)
	denial := rule(acl.Deny, acl.All, "*")
	denial.Principal = acl.Everyone
	set = set.With([]acl.Rule{denial}, nil)
	check("with everyone denied", false)
}

func TestSomeTopicIsWritableUnlessDenialsCoverEveryPermission(t *testing.T) {
	for _, c := range []struct {
		allowed, denied string
		want            bool
	}{
		{"a", "b", true}, {"a", "a", false}, {"ab", "a…", false}, {"a", "*", false}, {"*", "*", false}, {"*", "a…", true},
		{"a…", "a", true}, {"a…", "ab…", true}, {"a…", "a…", false}, {"ab…", "a…", false},
	} {
		a := authorizer(acl.Settings{}, rule(acl.Allow, acl.Write, c.allowed), rule(acl.Deny, acl.All, c.denied), rule(acl.Allow, acl.Read, "z"))
		if got := a.AllowsAny(alice, acl.Write, acl.Topic); got != c.want || a.AllowsAny(alice, acl.Write, acl.Group) {
			t.Errorf("with %s allowed and %s denied: %t", c.allowed, c.denied, got)
		}
	}
}

func covers(r acl.Rule, resource kmsg.ACLResourceType, name string) bool {
	if r.Pattern == acl.Prefixed {
		return r.Resource == resource && strings.HasPrefix(name, r.Name)
	}
	return r.Resource == resource && (r.Name == name || r.Name == "*")
}

// mayRead is the model: it reads every rule.
func mayRead(rules []acl.Rule, open bool, resource kmsg.ACLResourceType, name string) (allowed bool) {
	for _, r := range rules {
		if !covers(r, resource, name) {
			continue
		}
		open = false
		if r.Principal == "User:bob" || r.Host == "10.0.0.2" || r.Operation == acl.Write {
			continue
		}
		if r.Permission == acl.Deny {
			return false
		}
		allowed = true
	}
	return allowed || open
}

func TestTheIndexAnswersAsReadingEveryRuleDoes(t *testing.T) {
	names := rapid.OneOf(rapid.StringMatching(`[ab]{1,3}`), rapid.StringMatching(`[ab*]{1,4}`))
	resources := rapid.SampledFrom([]kmsg.ACLResourceType{acl.Topic, acl.Group})
	rules := rapid.Custom(func(t *rapid.T) acl.Rule {
		return acl.Rule{
			Resource: resources.Draw(t, ""), Name: names.Draw(t, ""),
			Pattern:    rapid.SampledFrom([]kmsg.ACLResourcePatternType{acl.Literal, acl.Prefixed}).Draw(t, ""),
			Principal:  rapid.SampledFrom([]auth.Principal{alice.Principal, "User:bob", acl.Everyone}).Draw(t, ""),
			Host:       rapid.SampledFrom([]string{"*", alice.Host, "10.0.0.2"}).Draw(t, ""),
			Operation:  rapid.SampledFrom([]kmsg.ACLOperation{acl.Read, acl.All, acl.Write}).Draw(t, ""),
			Permission: rapid.SampledFrom([]kmsg.ACLPermissionType{acl.Allow, acl.Deny}).Draw(t, ""),
		}
	})
	property.Check(t, func(t *rapid.T) {
		all, open := rapid.SliceOfNDistinct(rules, 0, 40, rapid.ID).Draw(t, "rules"), rapid.Bool().Draw(t, "open")
		whole, cut := acl.NewSet(all...), rapid.IntRange(0, len(all)).Draw(t, "kept")
		var set *acl.Set
		a := acl.NewAuthorizer(acl.Settings{OpenByDefault: open}, func() *acl.Set { return set })
		for _, stage := range []struct {
			set   *acl.Set
			rules []acl.Rule
		}{{whole.With(nil, all[cut:]), all[:cut]}, {whole, all}} {
			set = stage.set
			for range 20 {
				resource, name := resources.Draw(t, "resource"), names.Draw(t, "name")
				if got := a.Allows(alice, acl.Read, resource, name); got != mayRead(stage.rules, open, resource, name) {
					t.Fatalf("reading %v %s under %v: %t", resource, name, stage.rules, got)
				}
				matched := slices.Collect(set.Matching(acl.Filter{
					Resource: resource, Pattern: kmsg.ACLResourcePatternTypeMatch, Name: &name, Operation: kmsg.ACLOperationAny, Permission: kmsg.ACLPermissionTypeAny,
				}))
				for _, r := range all {
					if slices.Contains(matched, r) != (slices.Contains(stage.rules, r) && covers(r, resource, name)) {
						t.Fatalf("MATCH of %v %s is wrong about %v", resource, name, r)
					}
				}
			}
		}
	})
}

func crowd() (rules []acl.Rule) {
	for i := range 5000 {
		rules = append(rules, rule(acl.Allow, acl.Write, fmt.Sprint("topic-", i)), rule(acl.Allow, acl.Read, fmt.Sprint("topic-", i, "…")))
	}
	return rules
}

func TestNeitherAQuestionNorAChangeCostsByTheNumberOfRules(t *testing.T) {
	set := acl.NewSet(crowd()...)
	a := acl.NewAuthorizer(acl.Settings{}, func() *acl.Set { return set })
	if n := testing.AllocsPerRun(10, func() { a.Allows(alice, acl.Write, acl.Topic, "topic-1234") }); n > 0 {
		t.Errorf("a repeated question allocates %v times", n)
	}
	if n := testing.AllocsPerRun(10, func() { set.With([]acl.Rule{rule(acl.Deny, acl.All, "x")}, nil) }); n > 30 {
		t.Errorf("a change allocates %v times", n)
	}
}

func BenchmarkAllows(b *testing.B) {
	a := authorizer(acl.Settings{SuperUsers: "User:admin;User:node"}, crowd()...)
	for b.Loop() {
		a.Allows(alice, acl.Write, acl.Topic, "topic-1234")
	}
}
