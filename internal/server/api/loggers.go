package api

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/liveconfig"
	"highwater/internal/logging"
	"highwater/internal/server"
)

// A node's loggers are a resource that only it knows: as in Kafka, their levels
// are neither forwarded nor stored.

func isLoggers(asked kmsg.IncrementalAlterConfigsRequestResource) bool {
	return asked.ResourceType == kmsg.ConfigResourceTypeBrokerLogger
}

func (r *Router) checkLoggersAreOurs(name string) error {
	if id, err := strconv.ParseInt(name, 10, 32); err != nil || int32(id) != r.NodeID {
		return kafka.Errorf(kerr.InvalidRequest, "this is node %d, and each node knows only its own loggers; ask node %.100q itself", r.NodeID, name)
	}
	return nil
}

func (r *Router) describeLoggers() (entries []liveconfig.Entry) {
	for _, name := range logging.Names {
		entries = append(entries, liveconfig.Entry{
			Name: name, Value: new(string(r.Levels.Of(name))), Source: kmsg.ConfigSourceDynamicBrokerLoggerConfig,
		})
	}
	return entries
}

// alterLoggers makes all of the edits, or none.
func (r *Router) alterLoggers(ctx context.Context, call *server.Call, asked kmsg.IncrementalAlterConfigsRequestResource, validateOnly bool) error {
	if err := r.checkLoggersAreOurs(asked.ResourceName); err != nil {
		return err
	}
	levels := make(map[string]logging.Level)
	for _, edit := range asked.Configs {
		level, err := editedLevel(edit)
		if err != nil {
			return err
		}
		if _, named := levels[edit.Name]; named {
			return kafka.Errorf(kerr.InvalidRequest, "the request names logger %s more than once", edit.Name)
		}
		levels[edit.Name] = level
	}
	if validateOnly || len(levels) == 0 {
		return nil
	}
	for name, level := range levels {
		r.Levels.Set(name, level)
	}
	r.trailOf(ctx, call).note(0, "changed log levels", zap.Reflect("levels", levels))
	return nil
}

// editedLevel returns "" for a logger that is to follow the root again.
func editedLevel(edit liveconfig.Edit) (logging.Level, error) {
	switch {
	case edit.Op != kmsg.IncrementalAlterConfigOpSet && edit.Op != kmsg.IncrementalAlterConfigOpDelete:
		return "", kafka.Errorf(kerr.InvalidRequest, "a logger's level can only be set or deleted")
	case !slices.Contains(logging.Names, edit.Name):
		return "", kafka.Errorf(kerr.InvalidConfig, "there is no logger %.100q; the loggers are %s", edit.Name, strings.Join(logging.Names, ", "))
	case edit.Op == kmsg.IncrementalAlterConfigOpDelete && edit.Name == logging.Root:
		return "", kafka.Errorf(kerr.InvalidRequest, "the root logger must have a level; set another instead")
	case edit.Op == kmsg.IncrementalAlterConfigOpDelete:
		return "", nil
	case edit.Value == nil:
		return "", kafka.Errorf(kerr.InvalidRequest, "logger %s is given no level", edit.Name)
	}
	level := logging.Level(*edit.Value)
	if !slices.Contains(logging.AllLevels, level) {
		return "", kafka.Errorf(kerr.InvalidConfig, "%.100q is no level; the levels are %v", *edit.Value, logging.AllLevels)
	}
	return level, nil
}
