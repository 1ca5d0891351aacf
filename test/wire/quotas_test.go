package wire

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

// quotaOn reads an entity such as "user=alice client-id". A bare type is its default.
func quotaOn(entity, key string, value float64) (entry kmsg.AlterClientQuotasRequestEntry) {
	for part := range strings.FieldsSeq(entity) {
		entityType, name, named := strings.Cut(part, "=")
		entry.Entity = append(entry.Entity, kmsg.AlterClientQuotasRequestEntryEntity{Type: entityType})
		if named {
			entry.Entity[len(entry.Entity)-1].Name = &name
		}
	}
	entry.Ops = []kmsg.AlterClientQuotasRequestEntryOp{{Key: key, Value: value}}
	return entry
}

func (c *client) alterQuotas(version int16, entries ...kmsg.AlterClientQuotasRequestEntry) []kmsg.AlterClientQuotasResponseEntry {
	c.t.Helper()
	return ask[*kmsg.AlterClientQuotasResponse](c, &kmsg.AlterClientQuotasRequest{Version: version, Entries: entries}).Entries
}

func (c *client) setQuota(entity, key string, value float64) {
	c.t.Helper()
	wantCode(c.t, c.alterQuotas(1, quotaOn(entity, key, value))[0].ErrorCode, nil, entity, key)
}

type quotaFilter = []kmsg.DescribeClientQuotasRequestComponent

// quotas returns the values of the entities that match.
func (c *client) quotas(version int16, strict bool, filter quotaFilter) (values []float64) {
	c.t.Helper()
	reply := ask[*kmsg.DescribeClientQuotasResponse](c, &kmsg.DescribeClientQuotasRequest{Version: version, Strict: strict, Components: filter})
	wantCode(c.t, reply.ErrorCode, nil, filter)
	for _, entry := range reply.Entries {
		for _, v := range entry.Values {
			values = append(values, v.Value)
		}
	}
	return values
}

func TestQuotasAreSetDescribedAndRemovedInEveryVersion(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		c, other := connect(t, nodes, 1), connect(t, nodes, 2)
		for _, v := range c.versions(kmsg.AlterClientQuotas, 0) {
			entry := quotaOn("user=alice client-id", "request_percentage", 12.5)
			tried := ask[*kmsg.AlterClientQuotasResponse](c, &kmsg.AlterClientQuotasRequest{
				Version: v, ValidateOnly: true, Entries: []kmsg.AlterClientQuotasRequestEntry{entry},
			})
			want(t, c.quotas(v, false, nil), nil, v, "only validated")

			done := []kmsg.AlterClientQuotasResponseEntry{{Entity: []kmsg.AlterClientQuotasResponseEntryEntity{
				{Type: "user", Name: new("alice")}, {Type: "client-id"},
			}}}
			want(t, tried.Entries, done, v)
			want(t, c.alterQuotas(v, entry), done, v)
			want(t, ask[*kmsg.DescribeClientQuotasResponse](other, &kmsg.DescribeClientQuotasRequest{Version: v}).Entries,
				[]kmsg.DescribeClientQuotasResponseEntry{{
					Entity: []kmsg.DescribeClientQuotasResponseEntryEntity{{Type: "user", Name: new("alice")}, {Type: "client-id"}},
					Values: []kmsg.DescribeClientQuotasResponseEntryValue{{Key: "request_percentage", Value: 12.5}},
				}}, v)

			entry.Ops[0].Remove = true
			want(t, c.alterQuotas(v, entry), done, v)
			want(t, other.quotas(v, false, nil), nil, v, "removed")
		}
	})
}

func TestQuotaFiltersMatchAsKafkasDo(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for i, entity := range []string{"client-id=app", "client-id", "user=alice", "user=alice client-id=app", "user", "user client-id=app"} {
			c.setQuota(entity, "producer_byte_rate", float64(i+1))
		}
		alice := kmsg.DescribeClientQuotasRequestComponent{EntityType: "user", Match: new("alice")}
		anyID := kmsg.DescribeClientQuotasRequestComponent{EntityType: "client-id", MatchType: kmsg.QuotasMatchTypeAny}
		anyIP := kmsg.DescribeClientQuotasRequestComponent{EntityType: "ip", MatchType: kmsg.QuotasMatchTypeAny}
		for i, test := range []struct {
			filter        quotaFilter
			loose, strict []float64
		}{
			{nil, []float64{1, 2, 3, 4, 5, 6}, nil},
			{quotaFilter{alice}, []float64{3, 4}, []float64{3}},
			{quotaFilter{{EntityType: "user", MatchType: kmsg.QuotasMatchTypeDefault}}, []float64{5, 6}, []float64{5}},
			{quotaFilter{anyID}, []float64{1, 2, 4, 6}, []float64{1, 2}},
			{quotaFilter{anyID, alice}, []float64{4}, []float64{4}},
			{quotaFilter{{EntityType: "user", Match: new("")}}, nil, nil},
			{quotaFilter{anyIP}, nil, nil},
		} {
			want(t, c.quotas(1, false, test.filter), test.loose, i)
			want(t, c.quotas(1, true, test.filter), test.strict, i, "strict")
		}
		refusal := func(filter quotaFilter) int16 {
			return ask[*kmsg.DescribeClientQuotasResponse](c, &kmsg.DescribeClientQuotasRequest{Components: filter}).ErrorCode
		}
		for i, filter := range []quotaFilter{
			{alice, alice}, {alice, anyIP}, {{Match: new("x")}}, {{EntityType: "user"}}, {{EntityType: "user", MatchType: 3}},
			{{EntityType: "user", MatchType: kmsg.QuotasMatchTypeAny, Match: new("x")}},
		} {
			wantCode(t, refusal(filter), kerr.InvalidRequest, i)
		}
		wantCode(t, refusal(quotaFilter{{EntityType: "group", Match: new("x")}}), kerr.UnsupportedVersion)
	})
}

func TestABadQuotaIsRefusedWithItsReasonAndFailsAlone(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		const key = "consumer_byte_rate"
		twice, halfGood := quotaOn("user=x", key, 1), quotaOn("user=x", key, 1)
		twice.Ops = append(twice.Ops, twice.Ops...)
		halfGood.Ops = append(halfGood.Ops, kmsg.AlterClientQuotasRequestEntryOp{Key: "request_percentage"})
		for i, test := range []struct {
			entry  kmsg.AlterClientQuotasRequestEntry
			reason string
		}{
			{quotaOn("user=x", key, -1), "greater than 0"},
			{halfGood, "greater than 0"},
			{quotaOn("user=x", key, 1.5), "whole number"},
			{quotaOn("user=x", key, 1e30), "whole number"},
			{quotaOn("user=x", "request_percentage", math.NaN()), "finite"},
			{quotaOn("user=x", "request_percentage", math.Inf(1)), "finite"},
			{quotaOn("user=x", "connection_creation_rate", 1), "not supported"},
			{quotaOn("ip", "connection_creation_rate", 1), "would not be enforced"},
			{quotaOn("group=x", key, 1), "no type of entity"},
			{quotaOn("", key, 1), "empty"},
			{quotaOn("user=", key, 1), "1 to 1024 bytes"},
			{quotaOn("user=\xff", key, 1), "UTF-8"},
			{quotaOn("user=x user=y", key, 1), "more than one"},
			{twice, "more than once"},
		} {
			got := c.alterQuotas(1, test.entry, quotaOn("user=good", key, float64(i+1)))
			wantCode(t, got[0].ErrorCode, kerr.InvalidRequest, i)
			want(t, strings.Contains(*got[0].ErrorMessage, test.reason), true, i, *got[0].ErrorMessage)
			want(t, c.quotas(1, false, nil), []float64{float64(i + 1)}, i)
		}
		for _, got := range c.alterQuotas(1, quotaOn("user=x client-id", key, 1), quotaOn("client-id user=x", key, 2)) {
			wantCode(t, got.ErrorCode, kerr.InvalidRequest, "one entity twice")
		}
	})
}

func TestEntitiesWithQuotasAreBounded(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		var entries []kmsg.AlterClientQuotasRequestEntry
		for i := range 20_001 {
			entries = append(entries, quotaOn(fmt.Sprint("user=", i), "producer_byte_rate", 1))
		}
		got := c.alterQuotas(1, entries...)
		wantCode(t, got[19_999].ErrorCode, nil)
		wantCode(t, got[20_000].ErrorCode, kerr.PolicyViolation)
		c.setQuota("user=0", "producer_byte_rate", 2)
	})
}
