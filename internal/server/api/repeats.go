package api

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxMentions is how often a request may name a thing whose description can be
// large. Each mention takes a few bytes, and would cost a whole description.
const maxMentions = 8

var errRepeats = fmt.Errorf("the request names one thing more than the limit of %d times", maxMentions)

type mention struct {
	group, name string
	id          [16]byte
	index       int32
}

// mentions counts those of one request.
type mentions struct {
	counts map[mention]int
	most   int
}

func (m *mentions) add(of mention) {
	if m.counts == nil {
		m.counts = make(map[mention]int)
	}
	m.counts[of]++
	m.most = max(m.most, m.counts[of])
}

func (m *mentions) addNames(names []string) {
	for _, name := range names {
		m.add(mention{name: name})
	}
}

func (m *mentions) addPartitions(of mention, partitions []int32) {
	for _, of.index = range partitions {
		m.add(of)
	}
}

func checkRepeats(request kmsg.Request) error {
	var m mentions
	switch req := request.(type) {
	case *kmsg.DescribeGroupsRequest:
		m.addNames(req.Groups)
	case *kmsg.ConsumerGroupDescribeRequest:
		m.addNames(req.Groups)
	case *kmsg.DescribeTransactionsRequest:
		m.addNames(req.TransactionalIDs)
	case *kmsg.DescribeProducersRequest:
		for _, t := range req.Topics {
			m.addPartitions(mention{name: t.Topic}, t.Partitions)
		}
	case *kmsg.DescribeConfigsRequest:
		for _, resource := range req.Resources {
			if resource.ResourceName != "" { // The cluster's defaults are few.
				m.add(mention{name: resource.ResourceName, index: int32(resource.ResourceType)})
			}
		}
	case *kmsg.OffsetFetchRequest:
		for _, t := range req.Topics {
			m.addPartitions(mention{name: t.Topic}, t.Partitions)
		}
		for _, g := range req.Groups {
			m.add(mention{group: g.Group})
			for _, t := range g.Topics {
				m.addPartitions(mention{group: g.Group, name: t.Topic, id: t.TopicID}, t.Partitions)
			}
		}
	}
	if m.most > maxMentions {
		return errRepeats
	}
	return nil
}
