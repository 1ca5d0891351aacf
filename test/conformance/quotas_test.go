//go:build conformance

package conformance

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type (
	quotaPart   = kmsg.AlterClientQuotasRequestEntryEntity
	quotaEntity []quotaPart
	quotaEdit   = kmsg.AlterClientQuotasRequestEntryOp
	quotaMatch  = kmsg.DescribeClientQuotasRequestComponent
)

func quotaUser(name string) quotaPart   { return quotaPart{Type: "user", Name: &name} }
func quotaClient(name string) quotaPart { return quotaPart{Type: "client-id", Name: &name} }

func (e quotaEntity) alter(edits ...quotaEdit) *kmsg.AlterClientQuotasRequest {
	return &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{Entity: e, Ops: edits}}}
}

func (e quotaEntity) check(edits ...quotaEdit) *kmsg.AlterClientQuotasRequest {
	request := e.alter(edits...)
	request.ValidateOnly = true
	return request
}

var quotaKeys = []string{"producer_byte_rate", "consumer_byte_rate", "request_percentage", "controller_mutation_rate"}

// liftLater removes an entity's quotas after the story.
func (s *side) liftLater(e quotaEntity) {
	s.cleanup(func() {
		var edits []quotaEdit
		for _, key := range quotaKeys {
			edits = append(edits, quotaEdit{Key: key, Remove: true})
		}
		atNewest(s, e.alter(edits...))
	})
}

// showQuotas compares the reply without the entities of other cases.
func (s *side) showQuotas(strict bool, matches ...quotaMatch) {
	reply := quietly(s, &kmsg.DescribeClientQuotasRequest{Strict: strict, Components: matches})
	reply.Entries = slices.DeleteFunc(reply.Entries, func(e kmsg.DescribeClientQuotasResponseEntry) bool {
		return !slices.ContainsFunc(e.Entity, func(part kmsg.DescribeClientQuotasResponseEntryEntity) bool {
			return part.Name != nil && strings.HasPrefix(*part.Name, s.prefix)
		})
	})
	s.record(reply)
}

func TestAlterClientQuotas(t *testing.T) {
	cases := api(t, kmsg.AlterClientQuotas)
	rate := quotaEdit{Key: "producer_byte_rate", Value: 1000}

	cases.story("sets, changes and removes", func(s *side) {
		both := quotaEntity{quotaUser(s.name("ann")), quotaClient(s.name("app"))}
		s.liftLater(both)
		for _, request := range []*kmsg.AlterClientQuotasRequest{
			both.check(rate), both.alter(rate, quotaEdit{Key: "request_percentage", Value: 12.5}),
			both.alter(quotaEdit{Key: rate.Key, Value: 2000}, quotaEdit{Key: "colour", Value: 1}),
			both.alter(quotaEdit{Key: rate.Key, Remove: true}, quotaEdit{Key: "consumer_byte_rate", Remove: true}),
			both.alter(quotaEdit{Key: "request_percentage", Remove: true}),
		} {
			change(s, request)
			s.showQuotas(false)
		}
	})

	cases.story("bad entities", func(s *side) {
		s.differs("Quotas for an `ip` (`connection_creation_rate`)", "an ip", "NONE", "INVALID_REQUEST")
		s.differs("An entity with two users, or two client ids", "two users", "NONE", "INVALID_REQUEST")
		ann, ip := quotaUser(s.name("ann")), quotaPart{Type: "ip", Name: new("127.0.0.9")}
		for _, e := range []quotaEntity{{}, {quotaUser("")}, {quotaClient("")}, {{Type: "colour"}}, {{}}, {ann, ip}, {ip}} {
			ask(s, e.check(rate))
		}
		try(s, "two users", quotaEntity{ann, quotaUser(s.name("ben"))}.check(rate))
		twice := quotaEntity{ann}.check(rate)
		twice.Entries = append(twice.Entries, twice.Entries...)
		ask(s, twice)
		ask(s, &kmsg.AlterClientQuotasRequest{})
		try(s, "an ip", quotaEntity{ip}.check(quotaEdit{Key: "connection_creation_rate", Value: 10}))
	})

	cases.story("bad values", func(s *side) {
		ann := quotaEntity{quotaUser(s.name("ann"))}
		for _, key := range append([]string{"connection_creation_rate", "colour"}, quotaKeys...) {
			for _, value := range []float64{-1, 0, 0.5, 1, 1e30, math.Inf(1), math.NaN()} {
				try(s, fmt.Sprint(key, "=", value), ann.check(quotaEdit{Key: key, Value: value}))
			}
			try(s, key+" removed", ann.check(quotaEdit{Key: key, Remove: true}))
		}
		ask(s, ann.check(rate, rate))
		ask(s, ann.check())
	})
}

func TestDescribeClientQuotas(t *testing.T) {
	cases := api(t, kmsg.DescribeClientQuotas)
	const exactly, theDefault, anyName = kmsg.QuotasMatchTypeExact, kmsg.QuotasMatchTypeDefault, kmsg.QuotasMatchTypeAny

	cases.story("each filter", func(s *side) {
		ann, app := quotaUser(s.name("ann")), quotaClient(s.name("app"))
		for i, e := range []quotaEntity{{ann}, {app}, {ann, app}, {ann, {Type: app.Type}}, {{Type: ann.Type}, app}} {
			s.liftLater(e)
			ask(s, e.alter(quotaEdit{Key: quotaKeys[i%len(quotaKeys)], Value: float64(1000 + i)}))
		}
		s.catchUp()
		matches := func(p quotaPart) [][]quotaMatch {
			return [][]quotaMatch{
				nil, {{EntityType: p.Type, MatchType: exactly, Match: p.Name}},
				{{EntityType: p.Type, MatchType: theDefault}}, {{EntityType: p.Type, MatchType: anyName}},
			}
		}
		for _, user := range matches(ann) {
			for _, client := range matches(app) {
				s.showQuotas(false, slices.Concat(user, client)...)
				s.showQuotas(true, slices.Concat(user, client)...)
			}
		}
	})

	cases.story("bad filters", func(s *side) {
		anyUser, anyIP := quotaMatch{EntityType: "user", MatchType: anyName}, quotaMatch{EntityType: "ip", MatchType: anyName}
		for _, filter := range [][]quotaMatch{
			{anyIP}, {anyUser, anyUser}, {anyUser, anyIP}, {{MatchType: anyName}}, {{EntityType: "colour", MatchType: anyName}},
			{{EntityType: "user", MatchType: 7}}, {{EntityType: "user", MatchType: exactly}}, {{EntityType: "user", MatchType: exactly, Match: new("")}},
			{{EntityType: "user", MatchType: theDefault, Match: new("x")}}, {{EntityType: "user", MatchType: anyName, Match: new("x")}},
		} {
			s.showQuotas(false, filter...)
		}
	})
}

func TestMutationQuota(t *testing.T) {
	// The first request is served, and uses up the next hours' allowance.
	inDebt := func(s *side) (*conn, topic) {
		c, orders := s.dial(1), s.createTopic("orders", 1)
		c.clientID = s.name("app")
		app := quotaEntity{quotaClient(c.clientID)}
		s.liftLater(app)
		change(s, app.alter(quotaEdit{Key: "controller_mutation_rate", Value: 0.0001}))
		ask(c, growRequest(orders.name, 2))
		c.hangUp() // A throttled connection is not read.
		return c, orders
	}
	api(t, kmsg.CreateTopics).from(5).story("creating", func(s *side) {
		c, _ := inDebt(s)
		create(c, counted(s.name("more"), 1, 1))
	})
	api(t, kmsg.CreatePartitions).from(2).story("growing", func(s *side) {
		c, orders := inDebt(s)
		ask(c, growRequest(orders.name, 3))
	})
	api(t, kmsg.DeleteTopics).from(4).story("deleting", func(s *side) {
		c, orders := inDebt(s)
		ask(c, deleteTopicsRequest(orders.name))
	})
}
