package cluster

import (
	"fmt"

	"highwater/test/secure"
)

// Shape says which nodes a cluster has. Node n's host is "node<n>".
type Shape struct {
	Brokers, Controllers []int32  // a node in both has both roles
	Settings             []string // "key=value", for every node
	// NodeSettings, if not nil, gives a node settings of its own.
	NodeSettings func(id int32) []string
	Security     secure.Plan // under TLS, Hold sees no frames

	containers map[int32]Container // see Containers
	invalid    error               // why the containers could not start
}

// Combined is n nodes with both roles.
func Combined(n int32, settings ...string) Shape {
	var ids []int32
	for id := range n {
		ids = append(ids, id+1)
	}
	return Shape{Brokers: ids, Controllers: ids, Settings: settings}
}

// Separate is brokers 1 to 3 and controllers 7 to 9, so that brokers can fail
// without costing the quorum.
func Separate(settings ...string) Shape {
	return Shape{Brokers: []int32{1, 2, 3}, Controllers: []int32{7, 8, 9}, Settings: settings}
}

// OneController is Separate with controller 7 alone, for a story in which no
// controller fails. Raft's heartbeats are most of what fake time costs.
func OneController(settings ...string) Shape {
	return Shape{Brokers: []int32{1, 2, 3}, Controllers: []int32{7}, Settings: settings}
}

// Secured returns the shape with every listener secured.
func (s Shape) Secured(plan secure.Plan) Shape {
	s.Security = plan
	return s
}

// Host returns the name by which the network knows a node.
func Host(id int32) string { return fmt.Sprint("node", id) }
