package api

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/liveconfig"
	"highwater/internal/topicconfig"
)

type configResource struct {
	kind kmsg.ConfigResourceType
	name string
}

func (t trail) noteSettings(code int16, what string, of configResource, settings map[string]string) {
	t.note(code, what, zap.String("kind", strings.ToLower(of.kind.String())), zap.String("name", of.name), zap.Reflect("settings", settings))
}

// shown hides a secret. Any setting might be one, unless it is a topic's or the
// change passed its checks.
func (t trail) shown(code int16, name string, value *string) string {
	isTopics := func(s topicconfig.Setting) bool { return s.Name == name }
	isSecret := func(s liveconfig.Setting) bool {
		return s.Type == topicconfig.Password && strings.HasSuffix(strings.ToLower(name), s.Name) // Also under a listener's prefix.
	}
	switch {
	case value == nil:
		return "(default)"
	case slices.ContainsFunc(topicconfig.Settings, isTopics), code == 0 && !slices.ContainsFunc(t.router.Static.Settings, isSecret):
		return *value
	}
	return "(hidden)"
}

func auditAlterConfigs(t trail, req *kmsg.AlterConfigsRequest, resp *kmsg.AlterConfigsResponse) {
	if req.ValidateOnly {
		return
	}
	asked := make(map[configResource][]kmsg.AlterConfigsRequestResourceConfig)
	for _, r := range req.Resources {
		asked[configResource{r.ResourceType, r.ResourceName}] = r.Configs
	}
	for _, r := range resp.Resources {
		resource, settings := configResource{r.ResourceType, r.ResourceName}, make(map[string]string)
		for _, c := range asked[resource] {
			settings[c.Name] = t.shown(r.ErrorCode, c.Name, c.Value)
		}
		t.noteSettings(r.ErrorCode, "replaced settings", resource, settings)
	}
}

// auditIncrementalAlterConfigs leaves loggers to alterLoggers, since the rest
// of their request may be forwarded.
func auditIncrementalAlterConfigs(t trail, req *kmsg.IncrementalAlterConfigsRequest, resp *kmsg.IncrementalAlterConfigsResponse) {
	if req.ValidateOnly {
		return
	}
	asked := make(map[configResource][]liveconfig.Edit)
	for _, r := range req.Resources {
		asked[configResource{r.ResourceType, r.ResourceName}] = r.Configs
	}
	for _, r := range resp.Resources {
		if r.ResourceType == kmsg.ConfigResourceTypeBrokerLogger {
			continue
		}
		resource, settings := configResource{r.ResourceType, r.ResourceName}, make(map[string]string)
		for _, edit := range asked[resource] {
			value := t.shown(r.ErrorCode, edit.Name, edit.Value)
			switch edit.Op {
			case kmsg.IncrementalAlterConfigOpDelete:
				value = "(default)"
			case kmsg.IncrementalAlterConfigOpAppend:
				value = "(append) " + value
			case kmsg.IncrementalAlterConfigOpSubtract:
				value = "(subtract) " + value
			}
			settings[edit.Name] = value
		}
		t.noteSettings(r.ErrorCode, "changed settings", resource, settings)
	}
}

func auditQuotas(t trail, req *kmsg.AlterClientQuotasRequest, resp *kmsg.AlterClientQuotasResponse) {
	if req.ValidateOnly {
		return
	}
	codes := make(map[string]int16)
	for _, entry := range resp.Entries {
		entity := make(map[string]string)
		for _, part := range entry.Entity {
			entity[part.Type] = entityName(part.Name)
		}
		codes[fmt.Sprintf("%q", entity)] = entry.ErrorCode
	}
	for _, entry := range req.Entries {
		entity, quotas := make(map[string]string), make(map[string]string)
		for _, part := range entry.Entity {
			entity[part.Type] = entityName(part.Name)
		}
		for _, op := range entry.Ops {
			if quotas[op.Key] = strconv.FormatFloat(op.Value, 'f', -1, 64); op.Remove {
				quotas[op.Key] = "(default)"
			}
		}
		t.note(codes[fmt.Sprintf("%q", entity)], "changed quotas", zap.Reflect("entity", entity), zap.Reflect("quotas", quotas))
	}
}

func entityName(name *string) string {
	if name == nil {
		return "(default)"
	}
	return *name
}
