//go:build conformance

package conformance

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func greeting(name, version string) *kmsg.ApiVersionsRequest {
	return &kmsg.ApiVersionsRequest{ClientSoftwareName: name, ClientSoftwareVersion: version, NodeID: -1}
}

// askGreeting compares a reply but for the features' epoch, which is an id.
func askGreeting(c caller) {
	reply := quietly(c, greeting("conformance", "1.0"))
	reply.FinalizedFeaturesEpoch = min(reply.FinalizedFeaturesEpoch, 0)
	c.connection().record(reply)
}

const updateFeatures = 57

// The keys of what Kafka has and Highwater lacks.
var (
	delegationTokenAPIs = []int{38, 39, 40, 41}
	shareAPIs           = []int{76, 77, 78, 79, 83, 84, 85, 86, 87, 90, 91, 92}
	streamsAPIs         = []int{88, 89, 93}
	onKafkasController  = []int{1, 50, 52, 53, 54, 59, 70, 82}
)

// droppedVersions has Kafka's oldest version of each API, where Highwater's is older.
var droppedVersions = map[int]int{8: 2, 19: 2, 20: 1, 23: 2, 27: 1, 29: 1, 30: 1, 31: 1, 32: 1, 34: 1, 35: 1}

func (s *side) differsInWhatIsOffered(missing []int) {
	for key, oldest := range droppedVersions {
		ours := s.pair.highwater.versions[int16(key)].oldest
		s.differs("Versions that Kafka 4 has dropped", fmt.Sprintf("ApiVersions.ApiKeys[%d].MinVersion", key), fmt.Sprint(oldest), fmt.Sprint(ours))
	}
	for _, key := range missing {
		s.differs("The APIs of missing features, and UpdateFeatures", fmt.Sprintf("ApiVersions.ApiKeys[%d]", key), "{*}", "absent")
	}
	const features = "The features in ApiVersions"
	for _, name := range []string{"eligible.leader.replicas.version", "share.version", "streams.version"} {
		s.differs(features, "ApiVersions.*Features["+name+"]", "{*}", "absent")
	}
	s.differs(features, "ApiVersions.SupportedFeatures[kraft.version]", "{*}", "absent")
	s.differs(features, "ApiVersions.SupportedFeatures[metadata.version].MinVersion", "7", "33")
	for name, level := range map[string]string{"group.version": "1", "transaction.version": "2"} {
		s.differs(features, "ApiVersions.SupportedFeatures["+name+"].MinVersion", "0", level)
		if s.version == 3 { // Kafka hides from it what can be turned off.
			s.differs(features, "ApiVersions.SupportedFeatures["+name+"]", "absent", "{*}")
		}
	}
}

func TestApiVersions(t *testing.T) {
	cases := api(t, kmsg.ApiVersions)

	cases.story("on a broker", func(s *side) {
		s.differsInWhatIsOffered(slices.Concat(delegationTokenAPIs, shareAPIs, streamsAPIs, []int{updateFeatures}))
		askGreeting(s)
	})

	cases.newest().story("on a controller", func(s *side) {
		s.differsInWhatIsOffered(slices.Concat(delegationTokenAPIs, []int{updateFeatures}))
		for _, key := range onKafkasController {
			s.differs("The APIs on a controller's listener", fmt.Sprintf("ApiVersions.ApiKeys[%d]", key), "{*}", "absent")
		}
		askGreeting(s.dialController())
	})

	cases.from(3).story("bad names of software", func(s *side) {
		for _, label := range []string{"", "a b", "-a", "a.", "a_b", "é"} {
			ask(s, greeting(label, "1"))
			ask(s, greeting("a", label))
		}
	})

	cases.from(5).story("meant for another node", func(s *side) {
		cluster := quietly(s, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).ClusterID
		for _, id := range []*string{cluster, new("another"), nil} {
			for _, node := range []int32{1, 2, -1, -2} {
				request := greeting("conformance", "1.0")
				request.ClusterID, request.NodeID = id, node
				s.note("error", errorName(quietly(s, request).ErrorCode))
			}
		}
	})

	cases.newest().story("from the future", func(s *side) {
		for _, version := range []int16{s.version + 1, math.MaxInt16, -1} {
			s.writeFrame(requestHeader(kmsg.ApiVersions.Int16(), version))
			s.note("frame", s.readFrame())
		}
	})
}

// requestHeader has no client id, and then the empty tags of a flexible request.
func requestHeader(key, version int16) []byte {
	header := binary.BigEndian.AppendUint16(nil, uint16(key))
	header = binary.BigEndian.AppendUint16(header, uint16(version))
	return append(header, 0, 0, 0, 1, 0xff, 0xff, 0)
}

// noteFate compares what becomes of a frame, and not the reply itself.
func (s *side) noteFate(label string, frame []byte) {
	s.writeFrame(frame)
	s.readFrame()
	s.note(label, s.outcome)
	s.hangUp()
}

func TestWhatIsNotServed(t *testing.T) {
	cases := api(t, kmsg.ApiVersions).newest()
	wellFormed := func(key, version int16) []byte {
		request := kmsg.RequestForKey(key)
		if request == nil {
			return requestHeader(key, version)
		}
		request.SetVersion(version)
		return kmsg.NewRequestFormatter().AppendRequest(nil, request, 1)[4:]
	}

	// Each side is asked for what it lacks itself, and they must refuse alike.
	cases.story("APIs", func(s *side) {
		s.differs("Client metrics, though not advertised", "unrefused", "[71 72]", "[]")
		unrefused := []int16{}
		for key := int16(-2); key < 200; key++ {
			if _, served := s.versions[key]; !served {
				s.writeFrame(wellFormed(key, 0))
				if s.readFrame(); s.outcome != closed {
					unrefused = append(unrefused, key)
				}
			}
		}
		s.note("unrefused", unrefused)
	})

	cases.story("versions", func(s *side) {
		for key := range int16(kmsg.MaxKey + 1) {
			if _, ours := s.pair.highwater.versions[key]; ours && key != kmsg.ApiVersions.Int16() {
				s.noteFate(kmsg.NameForKey(key)+" too old", wellFormed(key, s.versions[key].oldest-1))
				s.noteFate(kmsg.NameForKey(key)+" too new", wellFormed(key, s.versions[key].newest+2))
			}
		}
	})

	cases.story("malformed frames", func(s *side) {
		metadata := wellFormed(kmsg.Metadata.Int16(), 4)
		for size := 1; size <= len(metadata); size++ {
			s.noteFate(fmt.Sprint(size, " bytes"), metadata[:size])
		}
		s.noteFate("empty", nil)
		s.noteFate("spare bytes", append(metadata, 1, 2, 3))
	})
}
