package metadata

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"highwater/internal/topicconfig"
)

// Resource is something on which settings can be stored.
type Resource struct {
	Kind ResourceKind `json:"kind"`
	Name string       `json:"name,omitempty"`
}

// ResourceKind says what a Resource's name is the name of.
type ResourceKind string

// The kinds of resource. These strings are stored.
const (
	TopicResource  ResourceKind = "topic"
	BrokerResource ResourceKind = "broker"
	GroupResource  ResourceKind = "group"
)

// AllBrokers is the resource that holds the cluster's defaults.
var AllBrokers = Resource{Kind: BrokerResource}

// OneBroker returns the resource that holds a broker's own dynamic settings.
func OneBroker(id int32) Resource { return Resource{Kind: BrokerResource, Name: strconv.Itoa(int(id))} }

// Config returns only what was set on r, or nil if nothing was.
func (im *Image) Config(r Resource) map[string]string {
	if r.Kind != TopicResource {
		return im.configs[r]
	}
	if t := im.Topic(r.Name); t != nil {
		return t.Config
	}
	return nil
}

// GroupConfig returns only what was set on a group, or nil if nothing was.
func (im *Image) GroupConfig(group string) map[string]string {
	return im.configs[Resource{Kind: GroupResource, Name: group}]
}

// Configured returns the resources other than topics on which something is set, in order.
func (im *Image) Configured() []Resource {
	return slices.SortedFunc(maps.Keys(im.configs), func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
}

// TopicConfig returns t's effective settings on a node, given that node's static
// defaults by topic-level name. MinISR alone ignores those: see Image.MinISR.
func (im *Image) TopicConfig(t *Topic, node int32, static map[string]string) *topicconfig.Config {
	config := topicconfig.Resolve(static,
		topicconfig.ByTopicName(im.configs[AllBrokers]), topicconfig.ByTopicName(im.configs[OneBroker(node)]), t.Config)
	config.MinISR = im.MinISR(t)
	return config
}

// MinISR returns t's min.insync.replicas, not capped at its replica count. It
// comes from the image alone, because the ELR is sound only while the
// controller and the leader agree on it.
func (im *Image) MinISR(t *Topic) int {
	if n, set := minISRIn(t.Config); set {
		return n
	}
	return im.DefaultMinISR()
}

// DefaultMinISR returns the cluster's dynamic default, or else DeclaredMinISR.
func (im *Image) DefaultMinISR() int {
	if n, set := minISRIn(im.configs[AllBrokers]); set {
		return n
	}
	return im.DeclaredMinISR()
}

// DeclaredMinISR returns the greatest static default among the registered brokers.
func (im *Image) DeclaredMinISR() int {
	greatest := 1
	for _, b := range im.brokers {
		greatest = max(greatest, b.DefaultMinISR)
	}
	return greatest
}

func minISRIn(values map[string]string) (n int, set bool) {
	value, set := values[topicconfig.MinISRKey]
	if !set {
		return 0, false
	}
	n, err := strconv.Atoi(value)
	return n, err == nil
}

// ConfigVersion changes whenever the effective settings of an existing topic
// may have changed.
func (im *Image) ConfigVersion() uint64 { return im.configVersion }

func (b *builder) setConfig(change *ConfigChange) error {
	switch r := change.Resource; r.Kind {
	case TopicResource:
		t := b.Topic(r.Name)
		if t == nil {
			return fmt.Errorf("there is no topic %s to configure", r.Name)
		}
		b.ownTopic(t.ID).Config = change.Values
		b.configVersion++
	case BrokerResource:
		replace(&b.configs, &b.ownsConfigs, r, change.Values)
		b.configVersion++
	case GroupResource:
		replace(&b.configs, &b.ownsConfigs, r, change.Values)
	default:
		return fmt.Errorf("%q is no known kind of resource", r.Kind)
	}
	return nil
}
