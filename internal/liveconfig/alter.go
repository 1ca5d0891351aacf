package liveconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/topicconfig"
)

// Edit changes one setting.
type Edit = kmsg.IncrementalAlterConfigsRequestResourceConfig

// Assignments returns the edits that set what an AlterConfigs request names.
func Assignments(configs []kmsg.AlterConfigsRequestResourceConfig) (edits []Edit) {
	for _, c := range configs {
		edits = append(edits, Edit{Name: c.Name, Op: kmsg.IncrementalAlterConfigOpSet, Value: c.Value})
	}
	return edits
}

// Alter returns all that is set on r after edits to start, which it leaves as
// it is. One bad edit fails them all.
func (n Node) Alter(im *metadata.Image, r metadata.Resource, start map[string]string, edits []Edit) (map[string]string, error) {
	if err := CheckEdits(edits); err != nil {
		return nil, err
	}
	values := make(map[string]string)
	maps.Copy(values, start)
	for _, edit := range edits {
		if edit.Op == kmsg.IncrementalAlterConfigOpDelete {
			delete(values, edit.Name)
			continue
		}
		value, err := n.editedValue(im, r, edit)
		if err == nil {
			err = n.checkValue(r, edit.Name, value)
		}
		if err != nil {
			return nil, err
		}
		values[edit.Name] = domainOf(r, edit.Name).Canonical(value)
	}
	return values, n.checkRelations(r, values)
}

// CheckEdits finds what is wrong with edits whatever resource they are for.
func CheckEdits(edits []Edit) error {
	named := make(map[string]bool)
	for _, edit := range edits {
		switch {
		case named[edit.Name]:
			return kafka.Errorf(kerr.InvalidRequest, "the request names setting %.100q more than once", edit.Name)
		case edit.Op < kmsg.IncrementalAlterConfigOpSet || edit.Op > kmsg.IncrementalAlterConfigOpSubtract:
			return kafka.Errorf(kerr.InvalidRequest, "%d is no known operation", edit.Op)
		case edit.Value == nil && edit.Op != kmsg.IncrementalAlterConfigOpDelete:
			return kafka.Errorf(kerr.InvalidRequest, "setting %.100q has no value", edit.Name)
		case edit.Value != nil && len(*edit.Value) > topicconfig.MaxValueBytes:
			return kafka.Errorf(kerr.InvalidConfig, "the value of %.100q is over %d bytes", edit.Name, topicconfig.MaxValueBytes)
		}
		named[edit.Name] = true
	}
	return nil
}

// editedValue appends to, and subtracts from, the list that is in force,
// whether it was set on r or inherited.
func (n Node) editedValue(im *metadata.Image, r metadata.Resource, edit Edit) (string, error) {
	if edit.Op == kmsg.IncrementalAlterConfigOpSet {
		return strings.TrimSpace(*edit.Value), nil
	}
	describe := n.Describe
	if r.Kind == metadata.BrokerResource {
		describe = n.describeBroker // Which lists what is not set, too.
	}
	entries := describe(im, r)
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == edit.Name })
	if i < 0 || entries[i].Type != topicconfig.List {
		return "", kafka.Errorf(kerr.InvalidConfig, "%.100q is not a list, so it cannot be appended to or subtracted from", edit.Name)
	}
	var items []string
	if current := entries[i].Value; current != nil {
		items = topicconfig.SplitList(*current)
	}
	for _, item := range topicconfig.SplitList(*edit.Value) {
		if edit.Op == kmsg.IncrementalAlterConfigOpSubtract {
			items = slices.DeleteFunc(items, func(other string) bool { return other == item })
		} else if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return strings.Join(items, ","), nil
}

// domainOf is for a setting that has passed checkValue. A group's are all numbers.
func domainOf(r metadata.Resource, name string) topicconfig.Domain {
	switch r.Kind {
	case metadata.TopicResource:
		setting, _ := topicconfig.Lookup(name)
		return setting.Domain
	case metadata.GroupResource:
		return topicconfig.Domain{Type: topicconfig.Int}
	default:
		domain, _ := dynamicDomain(name)
		return domain
	}
}

func (n Node) checkValue(r metadata.Resource, name, value string) error {
	switch r.Kind {
	case metadata.TopicResource:
		return topicconfig.Validate(name, value)
	case metadata.GroupResource:
		return n.checkGroupValue(name, value)
	default:
		return checkBrokerValue(r, name, value)
	}
}

// checkBrokerValue uses Kafka's codes, which differ from those for a topic.
func checkBrokerValue(r metadata.Resource, name, value string) error {
	domain, dynamic := dynamicDomain(name)
	switch {
	case !dynamic:
		return kafka.Errorf(kerr.InvalidRequest, "%.100q cannot be updated dynamically: it is read-only, or no setting of Highwater's", name)
	case name == topicconfig.MinISRKey && r != metadata.AllBrokers:
		return kafka.Errorf(kerr.InvalidConfig, "%s cannot differ between brokers: set it on a topic, or as the cluster's default", name)
	}
	if err := domain.Check(value); err != nil {
		return kafka.Errorf(kerr.InvalidRequest, "%s: %w", name, err)
	}
	return nil
}

func (n Node) checkRelations(r metadata.Resource, values map[string]string) error {
	switch r.Kind {
	case metadata.TopicResource:
		return topicconfig.ValidateRelations(values)
	case metadata.GroupResource:
		return n.checkGroupRelations(values)
	default:
		return topicconfig.ValidateRelations(topicconfig.ByTopicName(values))
	}
}
