package rebalance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxResources bounds the topics or brokers in one request about settings.
const maxResources = 100

type setting struct{ resource, key string }

// settings are values set on topics or brokers themselves. An empty one is not set.
type settings map[setting]string

// describe returns every key of every resource that still exists.
func (a admin) describe(ctx context.Context, kind kmsg.ConfigResourceType, names, keys []string) (settings, error) {
	found := settings{}
	for names := range slices.Chunk(names, maxResources) {
		request := kmsg.NewPtrDescribeConfigsRequest()
		for _, name := range names {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name, ConfigNames: keys})
		}
		reply, err := ask[*kmsg.DescribeConfigsResponse](ctx, a.client, request)
		if err != nil {
			return nil, err
		}
		for _, r := range reply.Resources {
			if isGone(r.ErrorCode) {
				continue
			}
			if err := refusal("read the throttles of "+resourceName(kind, r.ResourceName), r.ErrorCode, r.ErrorMessage); err != nil {
				return nil, err
			}
			for _, key := range keys {
				found[setting{r.ResourceName, key}] = ""
			}
			for _, c := range r.Configs {
				if c.Value != nil && (c.Source == kmsg.ConfigSourceDynamicTopicConfig || c.Source == kmsg.ConfigSourceDynamicBrokerConfig) {
					found[setting{r.ResourceName, c.Name}] = *c.Value
				}
			}
		}
	}
	return found, nil
}

func (a admin) alter(ctx context.Context, kind kmsg.ConfigResourceType, changes settings) error {
	configs := map[string][]kmsg.IncrementalAlterConfigsRequestResourceConfig{}
	for at, value := range changes {
		config := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: at.key, Op: kmsg.IncrementalAlterConfigOpDelete}
		if value != "" {
			config.Op, config.Value = kmsg.IncrementalAlterConfigOpSet, &value
		}
		configs[at.resource] = append(configs[at.resource], config)
	}
	for names := range slices.Chunk(slices.Sorted(maps.Keys(configs)), maxResources) {
		request := kmsg.NewPtrIncrementalAlterConfigsRequest()
		for _, name := range names {
			request.Resources = append(request.Resources, kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: name, Configs: configs[name]})
		}
		reply, err := ask[*kmsg.IncrementalAlterConfigsResponse](ctx, a.client, request)
		if err != nil {
			return err
		}
		for _, r := range reply.Resources {
			if r.ErrorCode != 0 && !isGone(r.ErrorCode) {
				return refusal("change the throttles of "+resourceName(kind, r.ResourceName), r.ErrorCode, r.ErrorMessage)
			}
		}
	}
	return nil
}

func resourceName(kind kmsg.ConfigResourceType, name string) string {
	return fmt.Sprint(strings.ToLower(kind.String()), " ", name)
}
