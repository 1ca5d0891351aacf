package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/wait"
)

// settingChanges are the flags that change a topic's or a group's own settings.
type settingChanges struct {
	set, unset []string
	values     map[string]*string // From parse; nil deletes.
}

func (s *settingChanges) registerSet(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&s.set, "config", nil, "set one setting, as `key=value`; may be repeated")
}

func (s *settingChanges) register(cmd *cobra.Command) {
	s.registerSet(cmd)
	cmd.Flags().StringArrayVar(&s.unset, "delete-config", nil, "return the setting `KEY` to its default; may be repeated")
}

func (s *settingChanges) parse(cmd *cobra.Command) error {
	s.values = map[string]*string{}
	for _, key := range s.unset {
		s.values[key] = nil
	}
	for _, pair := range s.set {
		key, value, ok := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return usagef(cmd, "--config takes key=value, not %q", pair)
		}
		if _, twice := s.values[key]; twice {
			return usagef(cmd, "name the setting %s only once", key)
		}
		s.values[key] = &value
	}
	return nil
}

func (s *settingChanges) apply(ctx context.Context, client *kgo.Client, kind kmsg.ConfigResourceType, name string) error {
	if len(s.values) == 0 {
		return nil
	}
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: name}
	for key, value := range s.values {
		change := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Op: kmsg.IncrementalAlterConfigOpSet, Value: value}
		if value == nil {
			change.Op = kmsg.IncrementalAlterConfigOpDelete
		}
		resource.Configs = append(resource.Configs, change)
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = append(request.Resources, resource)
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, r := range response.Resources {
		if r.ErrorCode != 0 {
			return cannot("change the settings of", name, kerr.ErrorForCode(r.ErrorCode), textOf(r.ErrorMessage))
		}
	}
	return nil
}

// readSettings returns the settings of each named topic or group: its own, and
// if asked those that it inherits. They are nil where the caller may not see them.
func readSettings(ctx context.Context, client *kgo.Client, kind kmsg.ConfigResourceType, inherited bool, names ...string) (map[string]map[string]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range names {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name})
	}
	for try := 1; ; try++ {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return nil, err
		}
		settings := map[string]map[string]string{}
		for _, r := range response.Resources {
			if r.ErrorCode == kerr.TopicAuthorizationFailed.Code || r.ErrorCode == kerr.GroupAuthorizationFailed.Code {
				continue
			}
			if r.ErrorCode != 0 {
				err = cannot("read the settings of", r.ResourceName, kerr.ErrorForCode(r.ErrorCode), textOf(r.ErrorMessage))
			}
			settings[r.ResourceName] = map[string]string{}
			for _, c := range r.Configs {
				if inherited || c.Source == kmsg.ConfigSourceDynamicTopicConfig || c.Source == kmsg.ConfigSourceGroupConfig {
					settings[r.ResourceName][c.Name] = textOf(c.Value)
				}
			}
		}
		if err == nil || try == topicLookups || !wait.Sleep(ctx, retryPause) {
			return settings, err
		}
	}
}

func printSettings(out io.Writer, settings map[string]string) {
	if settings == nil {
		_, _ = fmt.Fprintln(out, "  (seeing its settings takes the permission describe-configs)")
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		_, _ = fmt.Fprintf(out, "  %s\n", safe(key+"="+settings[key]))
	}
}
