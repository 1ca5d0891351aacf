package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/liveconfig"
	"highwater/internal/metadata"
)

// maxConfigured bounds the groups and brokers that have settings of their own.
const maxConfigured = 20_000

// alteration is what a request asks for one resource.
type alteration struct {
	kind    kmsg.ConfigResourceType
	name    string
	edits   []liveconfig.Edit
	replace bool // what is not named returns to its default
}

// IncrementalAlterConfigs edits the settings of each resource whose edits are
// all valid, in one entry. When it reports success, every live broker has them.
func (c *Controller) IncrementalAlterConfigs(ctx context.Context, req *kmsg.IncrementalAlterConfigsRequest) *kmsg.IncrementalAlterConfigsResponse {
	var asked []alteration
	for _, r := range req.Resources {
		asked = append(asked, alteration{kind: r.ResourceType, name: r.ResourceName, edits: r.Configs})
	}
	resp := kmsg.NewPtrIncrementalAlterConfigsResponse()
	resp.Version = req.Version
	for i, err := range c.alter(ctx, asked, req.ValidateOnly) {
		resp.Resources = append(resp.Resources, kmsg.IncrementalAlterConfigsResponseResource{
			ResourceType: asked[i].kind, ResourceName: asked[i].name, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err),
		})
	}
	return resp
}

// AlterConfigs is IncrementalAlterConfigs, but replaces all of a resource's settings.
func (c *Controller) AlterConfigs(ctx context.Context, req *kmsg.AlterConfigsRequest) *kmsg.AlterConfigsResponse {
	var asked []alteration
	for _, r := range req.Resources {
		asked = append(asked, alteration{kind: r.ResourceType, name: r.ResourceName, edits: liveconfig.Assignments(r.Configs), replace: true})
	}
	resp := kmsg.NewPtrAlterConfigsResponse()
	resp.Version = req.Version
	for i, err := range c.alter(ctx, asked, req.ValidateOnly) {
		resp.Resources = append(resp.Resources, kmsg.AlterConfigsResponseResource{
			ResourceType: asked[i].kind, ResourceName: asked[i].name, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err),
		})
	}
	return resp
}

func (c *Controller) alter(ctx context.Context, asked []alteration, validateOnly bool) []error {
	ctx, cancel := context.WithTimeout(ctx, defaultRequestTimeout)
	defer cancel()
	return c.commitBatch(ctx, len(asked), validateOnly, func(d *draft) []error { return d.alterConfigs(asked) })
}

// alterConfigs returns an outcome for each alteration. What follows from the new
// settings is in the same entry: a new min ISR clears the ELR, and allowing
// unclean elections holds them.
func (d *draft) alterConfigs(asked []alteration) []error {
	outcomes := make([]error, len(asked))
	resources := make([]metadata.Resource, len(asked))
	mentions := make(map[metadata.Resource]int)
	for i, a := range asked {
		resources[i], outcomes[i] = d.resolveResource(a)
		mentions[resources[i]]++
	}

	var records []metadata.Record
	configured := len(d.image.Configured())
	for i, r := range resources {
		if outcomes[i] != nil {
			continue
		}
		if mentions[r] > 1 {
			outcomes[i] = kafka.Errorf(kerr.InvalidRequest, "the request names this resource more than once")
			continue
		}
		old := d.image.Config(r)
		start := old
		if asked[i].replace {
			start = nil
		}
		values, err := d.settings.Static.Alter(d.image, r, start, asked[i].edits)
		if outcomes[i] = err; err != nil || maps.Equal(old, values) {
			continue
		}
		if r.Kind != metadata.TopicResource && old == nil {
			if configured++; configured > maxConfigured {
				outcomes[i] = kafka.Errorf(kerr.PolicyViolation, "at most %d groups and brokers may have settings of their own", maxConfigured)
				continue
			}
		}
		records = append(records, metadata.Record{SetConfig: &metadata.ConfigChange{Resource: r, Values: values}})
		d.log(zap.DebugLevel, "changed settings", zap.String("kind", string(r.Kind)), zap.String("name", r.Name),
			zap.Strings("now_set", slices.Sorted(maps.Keys(values))))
	}
	if before := d.image; len(records) > 0 {
		d.addVisibly(records...)
		d.repairPartitions(upheaval{cause: "settings changed", before: before})
	}
	return outcomes
}

func (d *draft) resolveResource(a alteration) (metadata.Resource, error) {
	if a.kind == kmsg.ConfigResourceTypeTopic && a.name == "" {
		return metadata.Resource{}, kafka.Errorf(kerr.InvalidRequest, "the defaults for topics are settings of the brokers")
	}
	r, err := liveconfig.Resolve(d.image, a.kind, a.name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) { // As in Kafka, a bad value is reported first.
		_, invalid := d.settings.Static.Alter(d.image, r, nil, a.edits)
		return r, cmp.Or(invalid, err)
	}
	if err != nil || r.Kind != metadata.BrokerResource || r == metadata.AllBrokers || r == metadata.OneBroker(d.settings.NodeID) {
		return r, err
	}
	if !slices.ContainsFunc(d.image.Brokers(), func(b *metadata.Broker) bool { return metadata.OneBroker(b.ID) == r }) {
		return r, kafka.Errorf(kerr.InvalidRequest, "broker %s is not registered", r.Name)
	}
	return r, nil
}
