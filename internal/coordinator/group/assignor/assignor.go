// Package assignor divides the partitions of a consumer group's topics among
// its members. Every partition of a subscribed topic goes to exactly one of
// that topic's subscribers. Assignors are pure: they change no argument, and
// the result depends on neither the order of the members nor that of a map.
package assignor

import (
	"cmp"
	"slices"

	"highwater/internal/kafka"
)

// Assignment holds partitions by topic. Each list is sorted, and none is empty.
type Assignment map[kafka.UUID][]int32

// Member is what an assignor knows about one member of a group.
type Member struct {
	ID         string
	InstanceID string       // Empty unless the member is static.
	Topics     []kafka.UUID // Sorted, each once. Unknown topics are passed over.
	Current    Assignment   // Its previous target.
}

// Assignor returns one assignment for each member, in the members' order,
// given the number of partitions of each topic.
type Assignor func(members []Member, partitions map[kafka.UUID]int32) []Assignment

// ByName returns the assignor that clients and settings know by name.
func ByName(name string) (Assignor, bool) {
	switch name {
	case "uniform":
		return Uniform, true
	case "range":
		return Range, true
	}
	return nil, false
}

// ranked returns the members' indexes in an order that survives restarts where
// it can: static members by instance id, then the others by member id.
func ranked(members []Member) []int {
	order := make([]int, len(members))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := &members[i], &members[j]
		switch {
		case a.InstanceID != "" && b.InstanceID == "":
			return -1
		case a.InstanceID == "" && b.InstanceID != "":
			return 1
		}
		return cmp.Or(cmp.Compare(a.InstanceID, b.InstanceID), cmp.Compare(a.ID, b.ID))
	})
	return order
}
