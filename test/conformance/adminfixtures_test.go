//go:build conformance

package conformance

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// catchUp waits until every broker acts on all that the controller has decided,
// which Kafka's do only some time after its reply. A broker shows a change before
// it has acted on it, but acts before it shows the next. So it takes two.
func (s *side) catchUp() {
	const key = "consumer.session.timeout.ms"
	marker := groupResource(newPrefix() + "marker") // Foreign to every case.
	var brokers []*conn
	for _, b := range atNewest(s, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).Brokers {
		c := s.dial(b.NodeID)
		defer c.hangUp()
		brokers = append(brokers, c)
	}
	for _, change := range []configEdit{setTo(key, "50000"), unset(key)} {
		atNewest(brokers[0], marker.edit(change))
		for _, c := range brokers {
			if !eventually(func() bool {
				shown := atNewest(c, marker.describe(key)).Resources[0].Configs[0]
				return (shown.Source == kmsg.ConfigSourceGroupConfig) == (change.Value != nil)
			}) {
				s.fatalf("the broker at %s does not catch up", c.address)
			}
		}
	}
}

// awaitEffect follows a change. Highwater promises that its reply comes after the
// effect on every broker, so it gets no time.
func (s *side) awaitEffect() {
	if s.cluster == s.pair.kafka {
		s.catchUp()
	}
}

// change is ask for a request whose effect the story goes on to observe.
func change[R kmsg.Response](c caller, r request[R]) R {
	reply := ask(c, r)
	c.connection().side.awaitEffect()
	return reply
}

// try compares only the errors that a request meets, under a label that tells it
// from the story's others.
func try[R kmsg.Response](c caller, label string, r request[R]) {
	reply := quietly(c, r)
	var names []string
	for _, code := range errorCodes(reply) {
		names = append(names, errorName(code))
	}
	slices.Sort(names)
	outcome := strings.Join(slices.Compact(names), " and ")
	if c := c.connection(); c.outcome != answered {
		outcome = string(c.outcome)
	} else if outcome == "" {
		outcome = errorName(0)
	}
	c.connection().side.note(label, outcome)
}

// showTopics compares what Metadata says of topics.
func (s *side) showTopics(names ...string) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	ask(s, request)
}

// configResource is something that has settings.
type configResource struct {
	kind kmsg.ConfigResourceType
	name string
}

func topicResource(name string) configResource {
	return configResource{kmsg.ConfigResourceTypeTopic, name}
}

func groupResource(name string) configResource {
	return configResource{kmsg.ConfigResourceTypeGroupConfig, name}
}

var (
	clusterDefaults = configResource{kmsg.ConfigResourceTypeBroker, ""}
	firstBroker     = configResource{kmsg.ConfigResourceTypeBroker, "1"}
	firstLoggers    = configResource{kmsg.ConfigResourceTypeBrokerLogger, "1"}
)

// describe asks for all settings if it is given none.
func (r configResource) describe(keys ...string) *kmsg.DescribeConfigsRequest {
	return &kmsg.DescribeConfigsRequest{IncludeSynonyms: true, Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: r.kind, ResourceName: r.name, ConfigNames: keys},
	}}
}

func (r configResource) edit(edits ...configEdit) *kmsg.IncrementalAlterConfigsRequest {
	return &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{
		{ResourceType: r.kind, ResourceName: r.name, Configs: edits},
	}}
}

// check is edit without the effect.
func (r configResource) check(edits ...configEdit) *kmsg.IncrementalAlterConfigsRequest {
	request := r.edit(edits...)
	request.ValidateOnly = true
	return request
}

// replace takes the names and values of edits, and ignores their operations.
func (r configResource) replace(edits ...configEdit) *kmsg.AlterConfigsRequest {
	resource := kmsg.AlterConfigsRequestResource{ResourceType: r.kind, ResourceName: r.name}
	for _, e := range edits {
		resource.Configs = append(resource.Configs, kmsg.AlterConfigsRequestResourceConfig{Name: e.Name, Value: e.Value})
	}
	return &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{resource}}
}

type configEdit = kmsg.IncrementalAlterConfigsRequestResourceConfig

func setTo(key, value string) configEdit {
	return configEdit{Name: key, Op: kmsg.IncrementalAlterConfigOpSet, Value: &value}
}

func unset(key string) configEdit {
	return configEdit{Name: key, Op: kmsg.IncrementalAlterConfigOpDelete}
}

func appendTo(key, value string) configEdit {
	return configEdit{Name: key, Op: kmsg.IncrementalAlterConfigOpAppend, Value: &value}
}

func subtractFrom(key, value string) configEdit {
	return configEdit{Name: key, Op: kmsg.IncrementalAlterConfigOpSubtract, Value: &value}
}

// inOrder yields a map's entries in the same order on both sides.
func inOrder[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// markDefaults fills in what only version 0 of DescribeConfigs has, from what replaced it.
func markDefaults(reply kmsg.Response) {
	if described, ok := reply.(*kmsg.DescribeConfigsResponse); ok {
		for _, r := range described.Resources {
			for i, c := range r.Configs {
				r.Configs[i].IsDefault = c.Source == kmsg.ConfigSourceDefaultConfig
			}
		}
	}
}

const storedMinISR = "`min.insync.replicas` in brokers' files"

// createsWithStoredMinISR allows for Kafka's storing a default when its cluster is formed.
func (s *side) createsWithStoredMinISR() {
	s.differs(storedMinISR, "CreateTopics.Topics[*].Configs[min.insync.replicas].Source", "3", "5")
}

// describesStoredMinISR is createsWithStoredMinISR for descriptions.
func (s *side) describesStoredMinISR() {
	const entry = "DescribeConfigs.Resources[*].Configs[min.insync.replicas]"
	s.differs(storedMinISR, entry+"*.Source", "DYNAMIC_DEFAULT_BROKER_CONFIG", "DEFAULT_CONFIG")
	s.differs(storedMinISR, entry+".IsDefault", "false", "true")
	s.differs(storedMinISR, entry+".ConfigSynonyms[*]", "{Name:min.insync.replicas Value:1 Source:DEFAULT_CONFIG}", "absent")
}
