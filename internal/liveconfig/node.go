// Package liveconfig describes and edits the settings of topics, brokers and
// groups in a running cluster. It does no I/O: it reads an image and one node's
// static settings.
//
// An edit is accepted only if it takes effect without a restart. The value of a
// secret is never part of a description or an error.
package liveconfig

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/topicconfig"
)

// maxGroupNameBytes bounds the name of a group that has settings.
const maxGroupNameBytes = 1024

// Node is what one node was started with.
type Node struct {
	ID       int32
	Settings []Setting
}

// Setting is one of a node's static settings.
type Setting struct {
	Name string
	topicconfig.Domain
	Default string // Empty for none.
	Help    string

	Value string
	Given bool // The operator chose Value.
}

func (n Node) setting(name string) (Setting, bool) {
	i := slices.IndexFunc(n.Settings, func(s Setting) bool { return s.Name == name })
	if i < 0 {
		return Setting{}, false
	}
	return n.Settings[i], true
}

// dynamicDomain returns the values of a broker setting that can change at run
// time. A setting belongs here only if its user follows the image.
func dynamicDomain(name string) (domain topicconfig.Domain, dynamic bool) {
	if slices.Contains(topicconfig.RateKeys, name) {
		return topicconfig.Rate, true
	}
	setting, dynamic := topicconfig.LookupDefault(name)
	return setting.Domain, dynamic
}

// Resolve returns the resource that a request names. A topic must exist.
func Resolve(im *metadata.Image, kind kmsg.ConfigResourceType, name string) (metadata.Resource, error) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		return metadata.Resource{Kind: metadata.TopicResource, Name: name}, checkTopic(im, name)
	case kmsg.ConfigResourceTypeBroker:
		return resolveBroker(name)
	case kmsg.ConfigResourceTypeGroupConfig:
		return metadata.Resource{Kind: metadata.GroupResource, Name: name}, checkGroup(name)
	default:
		return metadata.Resource{}, kafka.Errorf(kerr.InvalidRequest, "only topics, brokers and groups have settings, not resources of type %d", kind)
	}
}

func checkTopic(im *metadata.Image, name string) error {
	if im.Topic(name) != nil {
		return nil
	}
	if err := kafka.ValidateTopicName(name); err != nil {
		return err
	}
	return kafka.Errorf(kerr.UnknownTopicOrPartition, "there is no topic %s", name)
}

func resolveBroker(name string) (metadata.Resource, error) {
	if name == "" {
		return metadata.AllBrokers, nil
	}
	id, err := strconv.ParseInt(name, 10, 32)
	if err != nil {
		return metadata.Resource{}, kafka.Errorf(kerr.InvalidRequest, "name a broker by its id, or the cluster's defaults by an empty string, not %.40q", name)
	}
	return metadata.OneBroker(int32(id)), nil
}

func checkGroup(name string) error {
	if name == "" || len(name) > maxGroupNameBytes || !utf8.ValidString(name) {
		return kafka.Errorf(kerr.InvalidRequest, "a group with settings needs a name of 1 to %d bytes of UTF-8", maxGroupNameBytes)
	}
	return nil
}
