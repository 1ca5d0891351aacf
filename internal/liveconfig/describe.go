package liveconfig

import (
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metadata"
	"highwater/internal/topicconfig"
)

// Entry describes one setting of one resource.
type Entry struct {
	Name     string
	Value    *string // nil if it has none, or is a secret
	Source   kmsg.ConfigSource
	Type     topicconfig.Type
	ReadOnly bool
	Help     string
	// Origins lists everywhere that it has a value. The first is in force.
	Origins []Origin
}

// Secret reports whether the entry's values are withheld.
func (e Entry) Secret() bool { return e.Type == topicconfig.Password }

// Origin is a place that gives a setting a value. Kafka calls it a synonym.
type Origin struct {
	Name   string
	Value  *string
	Source kmsg.ConfigSource
}

type origins []Origin

func (o origins) with(name, value string, source kmsg.ConfigSource) origins {
	return append(o, Origin{name, &value, source})
}

func (o origins) withStored(values map[string]string, name string, source kmsg.ConfigSource) origins {
	if value, set := values[name]; set {
		return o.with(name, value, source)
	}
	return o
}

// newEntry takes its value from the first origin.
func newEntry(name string, domain topicconfig.Domain, help string, from origins) Entry {
	e := Entry{Name: name, Type: domain.Type, Help: help, Origins: from, Source: kmsg.ConfigSourceDefaultConfig}
	if len(from) > 0 {
		e.Value, e.Source = from[0].Value, from[0].Source
	}
	return e
}

// Describe returns the settings of r, as this node sees them. Of the cluster's
// defaults it returns only those that were set.
func (n Node) Describe(im *metadata.Image, r metadata.Resource) []Entry {
	switch {
	case r.Kind == metadata.TopicResource:
		return n.DescribeTopic(im, im.Config(r))
	case r.Kind == metadata.GroupResource:
		return n.describeGroup(im.Config(r))
	case r == metadata.AllBrokers:
		return n.describeCluster(im.Config(r))
	default:
		return n.describeBroker(im, r)
	}
}

// DescribeTopic returns every setting of a topic on which own was set.
func (n Node) DescribeTopic(im *metadata.Image, own map[string]string) []Entry {
	entries := make([]Entry, 0, len(topicconfig.Settings))
	self := metadata.OneBroker(n.ID)
	for _, s := range topicconfig.Settings {
		from := origins(nil).withStored(own, s.Name, kmsg.ConfigSourceDynamicTopicConfig)
		from = append(from, n.defaultOrigins(im, self, s)...)
		e := newEntry(s.Name, s.Domain, s.Help, from)
		if len(from) == 0 {
			e.Value = &s.Default
		} else {
			e.Value = new(s.InOwnUnit(from[0].Name, *e.Value))
		}
		entries = append(entries, e)
	}
	return entries
}

// defaultOrigins lists what a broker gives the topics that do not set s.
func (n Node) defaultOrigins(im *metadata.Image, broker metadata.Resource, s topicconfig.Setting) origins {
	if s.BrokerName == "" {
		return nil
	}
	from := dynamicOrigins(im, broker, s.BrokerName)
	if s.Name != topicconfig.MinISRKey {
		from = n.withGiven(from, s.BrokerName)
	} else if declared := strconv.Itoa(im.DeclaredMinISR()); declared != s.Default {
		// What counts is the greatest among the brokers, not this one's own.
		from = from.with(s.BrokerName, declared, kmsg.ConfigSourceStaticBrokerConfig)
	} else {
		from = n.withGiven(from, s.BrokerName)
	}
	if s.Fallbacks == nil {
		return from.with(s.BrokerName, s.Default, kmsg.ConfigSourceDefaultConfig)
	}
	isSet, last := len(from) > 0, s.Fallbacks[len(s.Fallbacks)-1]
	for _, fallback := range s.Fallbacks {
		from = n.withGiven(from, fallback.Name)
	}
	if !isSet {
		return from // Kafka lists the default only behind a value of the first name.
	}
	return from.with(last.Name, last.Default, kmsg.ConfigSourceDefaultConfig)
}

func dynamicOrigins(im *metadata.Image, broker metadata.Resource, name string) origins {
	return origins(nil).
		withStored(im.Config(broker), name, kmsg.ConfigSourceDynamicBrokerConfig).
		withStored(im.Config(metadata.AllBrokers), name, kmsg.ConfigSourceDynamicDefaultBrokerConfig)
}

func (n Node) withGiven(from origins, name string) origins {
	if s, _ := n.setting(name); s.Given {
		return from.with(name, s.Value, kmsg.ConfigSourceStaticBrokerConfig)
	}
	return from
}

func (n Node) withStatic(from origins, s Setting) origins {
	switch {
	case !s.Given && s.Value != "":
		return from.with(s.Name, s.Value, kmsg.ConfigSourceDefaultConfig)
	case s.Given && s.Default != "":
		return n.withGiven(from, s.Name).with(s.Name, s.Default, kmsg.ConfigSourceDefaultConfig)
	default:
		return n.withGiven(from, s.Name)
	}
}

func (n Node) describeBroker(im *metadata.Image, broker metadata.Resource) []Entry {
	entries := make([]Entry, 0, len(n.Settings))
	for _, s := range n.Settings {
		e := newEntry(s.Name, s.Domain, s.Help, n.brokerOrigins(im, broker, s))
		if e.Value == nil && slices.Contains(topicconfig.RateKeys, s.Name) {
			continue // Kafka lists a throttle only while it is set.
		}
		_, dynamic := dynamicDomain(s.Name)
		e.ReadOnly = !dynamic
		entries = append(entries, e.redacted())
	}
	return entries
}

func (n Node) brokerOrigins(im *metadata.Image, broker metadata.Resource, s Setting) origins {
	from := dynamicOrigins(im, broker, s.Name)
	if slices.Contains(topicconfig.RateKeys, s.Name) {
		return n.withGiven(from, s.Name)
	}
	// A default for topics may have several names, such as log.retention.ms and
	// log.retention.hours. Only the last has a default.
	for _, t := range topicconfig.Settings {
		switch i := slices.IndexFunc(t.Fallbacks, func(f topicconfig.Synonym) bool { return f.Name == s.Name }); {
		case t.BrokerName == s.Name:
			if chain := n.defaultOrigins(im, broker, t); len(chain) > 0 && chain[0].Name == s.Name {
				return chain
			}
			return nil // It is not set, and another name decides.
		case i < 0:
		case i < len(t.Fallbacks)-1:
			return n.withGiven(from, s.Name)
		default:
			return n.withGiven(from, s.Name).with(s.Name, t.Fallbacks[i].Default, kmsg.ConfigSourceDefaultConfig)
		}
	}
	return n.withStatic(from, s)
}

func (n Node) describeCluster(values map[string]string) (entries []Entry) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		s, _ := n.setting(name)
		from := origins(nil).withStored(values, name, kmsg.ConfigSourceDynamicDefaultBrokerConfig)
		entries = append(entries, newEntry(name, s.Domain, s.Help, from).redacted())
	}
	return entries
}

func (e Entry) redacted() Entry {
	if e.Secret() {
		e.Value = nil
		for i := range e.Origins {
			e.Origins[i].Value = nil
		}
	}
	return e
}
