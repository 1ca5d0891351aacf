package group

import (
	"bytes"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator/group/schema"
	"highwater/internal/metadata"
)

// consumerProtocol is the one protocol type whose bytes the coordinator reads.
const consumerProtocol = "consumer"

// latestEmbeddedVersion is the newest format of its subscriptions and assignments.
const latestEmbeddedVersion = 3

// protocolsOf copies a request's protocols, each name once.
func protocolsOf(req *kmsg.JoinGroupRequest) []schema.ClassicProtocol {
	var protocols []schema.ClassicProtocol
	seen := map[string]bool{}
	for _, p := range req.Protocols {
		if !seen[p.Name] {
			seen[p.Name] = true
			protocols = append(protocols, schema.ClassicProtocol{Name: p.Name, Metadata: bytes.Clone(p.Metadata)})
		}
	}
	return protocols
}

func sameProtocols(a, b []schema.ClassicProtocol) bool {
	return slices.EqualFunc(a, b, func(a, b schema.ClassicProtocol) bool {
		return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata)
	})
}

func metadataFor(protocols []schema.ClassicProtocol, name string) []byte {
	for _, p := range protocols {
		if p.Name == name {
			return p.Metadata
		}
	}
	return nil
}

// tally counts by name, and holds no zeros.
type tally map[string]int

func (t tally) add(name string, n int) {
	if t[name] += n; t[name] == 0 {
		delete(t, name)
	}
}

// winner returns the name with the highest count, the first of equals, or "".
func (t tally) winner() (best string) {
	most := 0
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if t[name] > most {
			best, most = name, t[name]
		}
	}
	return best
}

// protocolSupport counts the members that support each protocol.
type protocolSupport tally

func (ps protocolSupport) add(protocols []schema.ClassicProtocol, n int) {
	for _, p := range protocols {
		tally(ps).add(p.Name, n)
	}
}

// firstShared returns the first of protocols that so many members support.
func (ps protocolSupport) firstShared(protocols []schema.ClassicProtocol, members int) (string, bool) {
	for _, p := range protocols {
		if ps[p.Name] == members {
			return p.Name, true
		}
	}
	return "", false
}

// electProtocol lets each member vote for its favourite among the protocols
// that all support. Admission makes sure that there is one.
func (g *classicGroup) electProtocol() string {
	votes := tally{}
	for _, m := range g.members {
		if name, ok := g.support.firstShared(m.protocols, len(g.members)); ok {
			votes.add(name, 1)
		}
	}
	return votes.winner()
}

// parseSubscription reads a consumer's JoinGroup metadata.
func parseSubscription(data []byte) (sub kmsg.ConsumerMemberMetadata, ok bool) {
	err := sub.ReadFrom(data)
	return sub, err == nil && sub.Version >= 0
}

// ownedBy returns the partitions that a subscription claims, of topics that exist.
func ownedBy(sub kmsg.ConsumerMemberMetadata, image *metadata.Image) partitionSet {
	owned := partitionSet{}
	for _, t := range sub.OwnedPartitions {
		owned.addNamed(image, t.Topic, t.Partitions)
	}
	return owned
}

// embedAssignment writes partitions as a classic leader would, in the format of
// the member's own subscription.
func embedAssignment(partitions partitionSet, subscription []byte, image *metadata.Image) []byte {
	sub, _ := parseSubscription(subscription)
	assignment := kmsg.ConsumerMemberAssignment{Version: min(max(sub.Version, 0), latestEmbeddedVersion)}
	for _, t := range partitions.byTopic() {
		if topic := image.TopicByID(t.TopicID); topic != nil {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic.Name, Partitions: t.Partitions})
		}
	}
	return assignment.AppendTo(nil)
}
