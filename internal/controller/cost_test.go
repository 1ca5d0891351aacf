package controller

import (
	"context"
	"errors"
	"net"
	"runtime"
	"syscall"
	"testing"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
)

// crowded has three brokers, each of which leads a third of the partitions of t,
// follows the rest, and has said where it keeps them.
func crowded(t reporter, count int) *story {
	s := newStory(t, 3)
	topic := &metadata.Topic{Name: "t", ID: kafka.NewUUID()}
	for i := range int32(count) {
		replicas := []int32{1 + i%3, 1 + (i+1)%3, 1 + (i+2)%3}
		topic.Partitions = append(topic.Partitions, &metadata.Partition{
			Replicas: replicas, ISR: replicas, Leader: replicas[0], PartitionEpoch: i,
			Directories: map[int32]kafka.UUID{1: {1}, 2: {2}, 3: {3}},
		})
	}
	s.Apply(metadata.Record{CreateTopic: topic})
	return s
}

func TestFencingCostsFewBytesAndAllocationsForEachPartition(t *testing.T) {
	const count, mostBytes, mostAllocations = 3000, 24, 26
	s := crowded(t, count)
	var size int
	var after *metadata.Image
	allocations := testing.AllocsPerRun(1, func() {
		d := &draft{image: s.Image(), now: storyTime, settings: &s.settings}
		d.enforce([]verdict{{broker: 1, fence: true, reason: "its port is closed"}})
		data, err := metadata.Entry{Records: d.records}.Encode()
		wantError(t, err, nil)
		entry, err := metadata.Decode(data)
		wantError(t, err, nil)
		after, err = s.Image().With(entry.Records...)
		wantError(t, err, nil)
		size = len(data)
	})
	for p := range partitions(after) {
		if p.Leader == 1 || len(p.ISR) != 2 {
			t.Fatalf("%s is left as %+v", p.name(), p.Partition)
		}
	}
	t.Logf("a partition costs %d bytes and %.1f allocations", size/count, allocations/count)
	if size > count*mostBytes || allocations > count*mostAllocations {
		t.Errorf("the limits are %d and %d", mostBytes, mostAllocations)
	}
}

func TestLeaderlessPartitionsShareOneLookAtTheirTopicsSettings(t *testing.T) {
	const count, mostAllocations = 1000, 12
	s := crowded(t, count)
	for id := range int32(3) {
		s.fence(id + 1)
	}
	s.expect("leader -1 elr [3] candidates [1 2]")
	allocations := testing.AllocsPerRun(1, func() { s.decide(func(d *draft) { d.enforce(nil) }) })
	t.Logf("a partition costs %.1f allocations", allocations/count)
	if allocations > count*mostAllocations {
		t.Errorf("the limit is %d", mostAllocations)
	}
}

func TestNoOrderIsBuiltForABrokerThatIsDown(t *testing.T) {
	const count, mostBytes = 3000, 32
	im := crowded(t, count).Image()
	office := &tenure{Controller: &Controller{settings: Settings{SessionTimeout: time.Hour}}}
	client := peer.NewClient(func(context.Context, peer.Endpoint) (net.Conn, error) { return nil, syscall.ECONNREFUSED }, "test")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := office.bringUpToDate(t.Context(), client, im, im.Broker(1), acknowledgement{})
	runtime.ReadMemStats(&after)

	if _, undialled := errors.AsType[*peer.NotSentError](err); !undialled || !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("the attempt ended with %v", err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > count*mostBytes {
		t.Errorf("the attempt allocated %d bytes", allocated)
	}
}
