package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/liveconfig"
	"highwater/internal/metadata"
	"highwater/internal/server"
)

// maxExtraDescriptions bounds a reply. Every topic may be described once, and
// this many groups, brokers and repeats besides.
const maxExtraDescriptions = 10_000

var errUnknownResourceType = kafka.Errorf(kerr.InvalidRequest, "the request names a resource of an unknown type")

func (r *Router) describeConfigs(_ context.Context, call *server.Call, req *kmsg.DescribeConfigsRequest) kmsg.Response {
	image := r.Images.Image()
	resp := kmsg.NewPtrDescribeConfigsResponse()
	described, extra := make(map[metadata.Resource]bool), 0
	isMalformed := slices.ContainsFunc(req.Resources, func(asked kmsg.DescribeConfigsRequestResource) bool {
		return !slices.Contains(configResourceTypes, asked.ResourceType)
	})
	for _, asked := range req.Resources {
		resource, err := metadata.Resource{}, errUnknownResourceType
		if !isMalformed {
			resource, err = r.describable(call, image, asked)
		}
		if err == nil && (resource.Kind != metadata.TopicResource || described[resource]) {
			if extra++; extra > maxExtraDescriptions {
				err = kafka.Errorf(kerr.InvalidRequest, "one request may describe each topic once, and %d more resources", maxExtraDescriptions)
			}
		}
		result := kmsg.DescribeConfigsResponseResource{
			ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
			ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err),
		}
		if err == nil {
			described[resource] = true
			for _, entry := range named(r.entriesOf(image, asked.ResourceType, resource), asked.ConfigNames) {
				result.Configs = append(result.Configs, describeEntry(req, entry))
			}
		}
		resp.Resources = append(resp.Resources, result)
	}
	return resp
}

func (r *Router) entriesOf(image *metadata.Image, kind kmsg.ConfigResourceType, resource metadata.Resource) []liveconfig.Entry {
	if kind == kmsg.ConfigResourceTypeBrokerLogger {
		return r.describeLoggers()
	}
	return r.Static.Describe(image, resource)
}

// describable refuses other brokers, whose static settings only they know.
func (r *Router) describable(call *server.Call, image *metadata.Image, asked kmsg.DescribeConfigsRequestResource) (metadata.Resource, error) {
	if err := r.checkSettings(call, acl.DescribeConfigs, asked.ResourceType, asked.ResourceName); err != nil {
		return metadata.Resource{}, err
	}
	if asked.ResourceType == kmsg.ConfigResourceTypeBrokerLogger {
		return metadata.OneBroker(r.NodeID), r.checkLoggersAreOurs(asked.ResourceName)
	}
	resource, err := liveconfig.Resolve(image, asked.ResourceType, asked.ResourceName)
	if err == nil && resource.Kind == metadata.BrokerResource && resource != metadata.AllBrokers && resource != metadata.OneBroker(r.NodeID) {
		err = kafka.Errorf(kerr.InvalidRequest, "this is node %d; ask broker %s for its own settings", r.NodeID, resource.Name)
	}
	return resource, err
}

// named returns the entries that have one of names, or all if none is given.
func named(entries []liveconfig.Entry, names []string) (chosen []liveconfig.Entry) {
	if len(names) == 0 {
		return entries
	}
	wanted := make(map[string]bool)
	for _, name := range names {
		wanted[name] = true
	}
	for _, entry := range entries {
		if wanted[entry.Name] {
			chosen = append(chosen, entry)
		}
	}
	return chosen
}

func describeEntry(req *kmsg.DescribeConfigsRequest, e liveconfig.Entry) kmsg.DescribeConfigsResponseResourceConfig {
	config := kmsg.DescribeConfigsResponseResourceConfig{
		Name: e.Name, Value: e.Value, Source: e.Source, IsDefault: e.Source == kmsg.ConfigSourceDefaultConfig,
		ReadOnly: e.ReadOnly, IsSensitive: e.Secret(), ConfigType: kmsg.ConfigType(e.Type),
	}
	if req.IncludeDocumentation || e.Source == kmsg.ConfigSourceDynamicBrokerLoggerConfig { // A logger's is empty, never null.
		config.Documentation = &e.Help
	}
	if req.IncludeSynonyms {
		for _, o := range e.Origins {
			config.ConfigSynonyms = append(config.ConfigSynonyms,
				kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{Name: o.Name, Value: o.Value, Source: o.Source})
		}
	}
	return config
}
