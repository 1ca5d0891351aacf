package controller

import (
	"context"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/quota"
)

// maxQuotaEntities bounds the entities that have quotas.
const maxQuotaEntities = 20_000

// AlterClientQuotas edits the quotas of each entity whose edits are all valid,
// in one entry. When it reports success, every live broker enforces them.
func (c *Controller) AlterClientQuotas(ctx context.Context, req *kmsg.AlterClientQuotasRequest) *kmsg.AlterClientQuotasResponse {
	ctx, cancel := context.WithTimeout(ctx, defaultRequestTimeout)
	defer cancel()
	outcomes := c.commitBatch(ctx, len(req.Entries), req.ValidateOnly, func(d *draft) []error { return d.alterQuotas(req.Entries) })
	resp := kmsg.NewPtrAlterClientQuotasResponse()
	resp.Version = req.Version
	answered := make(map[metadata.QuotaEntity]bool)
	for i, err := range outcomes {
		if entity, invalid := quota.ParseEntity(req.Entries[i].Entity); invalid == nil {
			if answered[entity] {
				continue
			}
			answered[entity] = true
		}
		resp.Entries = append(resp.Entries, quota.Outcome(req.Entries[i], err))
	}
	return resp
}

func (d *draft) alterQuotas(entries []kmsg.AlterClientQuotasRequestEntry) []error {
	outcomes := make([]error, len(entries))
	entities := make([]metadata.QuotaEntity, len(entries))
	mentions := make(map[metadata.QuotaEntity]int)
	for i, entry := range entries {
		if entities[i], outcomes[i] = quota.ParseEntity(entry.Entity); outcomes[i] == nil {
			mentions[entities[i]]++
		}
	}
	count := d.image.QuotaCount()
	for i, entity := range entities {
		if outcomes[i] != nil {
			continue
		}
		old := d.image.Quotas(entity)
		switch values, err := quota.Alter(old, entries[i].Ops); {
		case mentions[entity] > 1:
			outcomes[i] = kafka.Errorf(kerr.InvalidRequest, "the request names this entity more than once")
		case err != nil || maps.Equal(old, values):
			outcomes[i] = err
		case old == nil && count >= maxQuotaEntities:
			outcomes[i] = kafka.Errorf(kerr.PolicyViolation, "at most %d entities may have quotas", maxQuotaEntities)
		default:
			if old == nil {
				count++
			}
			d.add(metadata.Record{SetQuotas: &metadata.QuotaChange{Entity: entity, Values: values}})
			d.log(zap.DebugLevel, "changed quotas", zap.Reflect("entity", entity), zap.Reflect("now_set", values))
		}
	}
	return outcomes
}
