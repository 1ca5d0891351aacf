package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metadata"
	"highwater/internal/server"
)

var configResourceTypes = []kmsg.ConfigResourceType{
	kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger,
	kmsg.ConfigResourceTypeClientMetrics, kmsg.ConfigResourceTypeGroupConfig,
}

func (r *Router) listConfigResources(_ context.Context, _ *server.Call, req *kmsg.ListConfigResourcesRequest) kmsg.Response {
	resp := kmsg.NewPtrListConfigResourcesResponse()
	if req.Version == 0 {
		return resp // It asks only for subscriptions to clients' metrics.
	}
	if slices.ContainsFunc(req.ResourceTypes, func(t int8) bool { return !slices.Contains(configResourceTypes, kmsg.ConfigResourceType(t)) }) {
		resp.ErrorCode = kerr.UnsupportedVersion.Code
		return resp
	}
	image := r.Images.Image()
	for _, kind := range configResourceTypes {
		if len(req.ResourceTypes) > 0 && !slices.Contains(req.ResourceTypes, int8(kind)) {
			continue
		}
		for _, name := range configResourceNames(image, kind) {
			resp.ConfigResources = append(resp.ConfigResources, kmsg.ListConfigResourcesResponseConfigResource{Name: name, Type: int8(kind)})
		}
	}
	return resp
}

// configResourceNames lists every topic and live broker, and the groups that have settings.
func configResourceNames(image *metadata.Image, kind kmsg.ConfigResourceType) (names []string) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		for topic := range image.Topics() {
			names = append(names, topic.Name)
		}
	case kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger:
		for _, b := range image.Brokers() {
			if !b.Fenced {
				names = append(names, metadata.OneBroker(b.ID).Name)
			}
		}
	case kmsg.ConfigResourceTypeGroupConfig:
		for _, resource := range image.Configured() {
			if resource.Kind == metadata.GroupResource {
				names = append(names, resource.Name)
			}
		}
	}
	return names
}
