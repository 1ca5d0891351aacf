package controller

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

func (s *story) wantEven() {
	s.t.Helper()
	brokers := len(s.Image().Brokers())
	replicas, leaders := make([]int, brokers), make([]int, brokers)
	for p := range partitions(s.Image()) {
		if hasDuplicates(p.Replicas) {
			s.t.Fatalf("%s is on %v", p.name(), p.Replicas)
		}
		leaders[p.Leader-1]++
		for _, id := range p.Replicas {
			replicas[id-1]++
		}
	}
	if slices.Max(replicas)-slices.Min(replicas) > 1 || slices.Max(leaders)-slices.Min(leaders) > 1 {
		s.t.Fatalf("replicas %v, leaders %v", replicas, leaders)
	}
}

func TestReplicasAndLeadersAreEvenWithinAndAcrossTopics(t *testing.T) {
	for brokers := int32(1); brokers <= 7; brokers++ {
		for factor := int16(1); factor <= int16(brokers); factor++ {
			large, small := newStory(t, brokers), newStory(t, brokers)
			large.mustCreate(sized("t", 4*brokers+1, factor))
			large.wantEven()
			for i := range 3 * brokers {
				small.mustCreate(sized(fmt.Sprint(i), 1, factor))
				small.wantEven()
			}
		}
	}
}

func TestReplicasSpanRacks(t *testing.T) {
	s := newStory(t, 0)
	for id := int32(1); id <= 6; id++ {
		s.restart(id, func(a *applicant) { a.broker.Rack = fmt.Sprint((id - 1) / 2) })
		s.unfence(id)
	}
	s.mustCreate(sized("t", 12, 3))
	s.wantEven()
	for p := range partitions(s.Image()) {
		if hasDuplicates([]int32{(p.Replicas[0] - 1) / 2, (p.Replicas[1] - 1) / 2, (p.Replicas[2] - 1) / 2}) {
			t.Errorf("%v share a rack", p.Replicas)
		}
	}
}

func TestAFailedBrokersLeadershipsAreSharedOut(t *testing.T) {
	s := newStory(t, 3)
	s.mustCreate(sized("t", 12, 3))
	s.fence(1)
	leaders := make(map[int32]int)
	for p := range partitions(s.Image()) {
		leaders[p.Leader]++
	}
	if leaders[2] != 6 || leaders[3] != 6 {
		t.Errorf("leaders = %v", leaders)
	}
}

func TestFencedBrokersGetReplicasOnlyAsALastResort(t *testing.T) {
	s := newStory(t, 3)
	s.fence(1)
	s.create(sized("t", 1, 3), sized("two", 6, 2))
	s.expect("leader 2 isr [2 3]")
	for _, p := range s.Image().Topic("two").Partitions {
		if slices.Contains(p.Replicas, 1) {
			t.Errorf("placed on %v", p.Replicas)
		}
	}
	s.fence(2)
	s.fence(3)
	wantError(t, s.create(sized("none", 1, 1))[0].err, kerr.InvalidReplicationFactor)
}

func TestOneBadTopicFailsAlone(t *testing.T) {
	gap, counted, null := assigned("x", []int32{1}), assigned("x", []int32{1}), sized("x", 1, 1)
	gap.ReplicaAssignment[0].Partition, counted.NumPartitions = 1, 1
	null.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "segment.ms"}}
	for want, topics := range map[*kerr.Error][]kmsg.CreateTopicsRequestTopic{
		kerr.InvalidTopicException:    {sized("../x", 1, 1), sized("", 1, 1), sized("old_one", 1, 1), sized("new_one", 1, 1)},
		kerr.TopicAlreadyExists:       {sized("old.one", 1, 1)},
		kerr.InvalidPartitions:        {sized("x", 0, 1), sized("x", -2, 1)},
		kerr.InvalidReplicationFactor: {sized("x", 1, 0), sized("x", 1, -2), sized("x", 1, 4)},
		kerr.PolicyViolation:          {sized("x", math.MaxInt32, 1), sized("x", maxPartitionsPerRequest-1, 1)},
		kerr.InvalidConfig:            {null, configured(sized("x", 1, 1), "colour", "red"), configured(sized("x", 1, 1), "segment.ms", "soon")},
		kerr.InvalidRequest:           {counted, sized(reservedTopic, 1, 1)},
		kerr.InvalidReplicaAssignment: {
			gap, assigned("x", nil), assigned("x", []int32{1, 1}), assigned("x", []int32{1, 9}),
			assigned("x", []int32{3}), assigned("x", []int32{1}, []int32{1, 2}),
		},
	} {
		for _, bad := range topics {
			s := newStory(t, 3)
			s.fence(3)
			s.mustCreate(sized("old.one", 1, 1))
			results := s.create(sized("new.one", -1, -1), bad)
			wantError(t, results[1].err, want)
			if len(slices.Collect(s.Image().Topics())) != 2 || len(s.Image().Topic("new.one").Partitions) != 2 {
				t.Errorf("beside %+v, the good topic alone should be created, with the default size", bad)
			}
		}
	}
}

func TestATopicNamedTwiceIsNeitherCreatedNorDeleted(t *testing.T) {
	s := replicated(t, 1)
	before := s.Image()
	created := s.create(sized("x", 1, 1), sized("x", 2, 1))
	var deleted []deletion
	s.decide(func(d *draft) { deleted = d.deleteTopics([]deletion{{name: new("t")}, {id: before.Topic("t").ID}}) })
	wantError(t, created[0].err, kerr.InvalidRequest)
	wantError(t, deleted[0].err, kerr.InvalidRequest)
	if len(created) != 1 || len(deleted) != 1 || s.Image() != before {
		t.Errorf("created %v, deleted %v", created, deleted)
	}
}

func TestTopicsAreDeletedByNameOrID(t *testing.T) {
	s := newStory(t, 1)
	s.create(sized("a", 1, 1), sized("b", 1, 1), sized("c", 1, 1))
	a, b, c := s.Image().Topic("a").ID, s.Image().Topic("b").ID, s.Image().Topic("c").ID
	var results []deletion
	s.decide(func(d *draft) {
		results = d.deleteTopics([]deletion{{name: new("a")}, {id: b}, {name: new("x")}, {id: kafka.NewUUID()}, {}, {name: new("c"), id: c}})
	})
	for i, want := range []error{nil, nil, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InvalidRequest, kerr.InvalidRequest} {
		wantError(t, results[i].err, want)
	}
	if im := s.Image(); !im.WasDeleted(a) || !im.WasDeleted(b) || im.Topic("c") == nil || results[0].id != a || *results[1].name != "b" {
		t.Errorf("results = %v", results)
	}
}
