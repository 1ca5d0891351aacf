package cluster

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// Role is one of a node's process.roles.
type Role int

// The roles.
const (
	Broker Role = iota
	Controller
)

// Add gives the cluster another machine, which is not started. From their next
// start all nodes list a new controller, unless List has told them otherwise.
func (c *Cluster) Add(id int32, roles ...Role) *Node {
	if slices.Contains(roles, Broker) {
		c.shape.Brokers = append(slices.Clip(c.shape.Brokers), id)
	}
	if slices.Contains(roles, Controller) {
		c.shape.Controllers = append(slices.Clip(c.shape.Controllers), id)
	}
	c.nodes[id] = newNode(c, id)
	return c.nodes[id]
}

// Discard kills a node for good, so that it is no part of the final checks.
func (c *Cluster) Discard(id int32) {
	if c.nodes[id].Running() {
		c.nodes[id].Kill()
	}
	delete(c.nodes, id)
	c.shape.Brokers = slices.DeleteFunc(slices.Clone(c.shape.Brokers), func(broker int32) bool { return broker == id })
}

// List has the node name these controllers as its bootstrap servers, and no
// voters, from its next start.
func (n *Node) List(ids ...int32) *Node {
	var servers []string
	for _, id := range ids {
		servers = append(servers, fmt.Sprint(Host(id), ":", ControllerPort))
	}
	n.Settings = append(n.Settings, "controller.quorum.voters=", "controller.quorum.bootstrap.servers="+strings.Join(servers, ","))
	return n
}

// DirectoryID reads the id of the node's directory, as Kafka's tools do.
func (n *Node) DirectoryID() kafka.UUID {
	n.c.t.Helper()
	text, err := vfs.ReadFile(n.Disk, path.Join(DataDir, "meta.properties"))
	n.c.must(err)
	id, err := kafka.ParseUUID(string(regexp.MustCompile(`(?m)^directory\.id=(.*)$`).FindSubmatch(text)[1]))
	n.c.must(err)
	return id
}

// AddVoter asks a broker to give a node a vote.
func (c *Cluster) AddVoter(id int32) error {
	c.t.Helper()
	request := &kmsg.AddRaftVoterRequest{VoterID: id, VoterDirectoryID: c.nodes[id].DirectoryID()}
	return kerr.ErrorForCode(Ask[*kmsg.AddRaftVoterResponse](c, c.anyBroker(), request).ErrorCode)
}

// RemoveVoter asks a broker to take a node's vote away.
func (c *Cluster) RemoveVoter(id int32) error {
	c.t.Helper()
	request := &kmsg.RemoveRaftVoterRequest{VoterID: id, VoterDirectoryID: c.nodes[id].DirectoryID()}
	return kerr.ErrorForCode(Ask[*kmsg.RemoveRaftVoterResponse](c, c.anyBroker(), request).ErrorCode)
}

// Voters returns the voters that the active controller knows.
func (c *Cluster) Voters() (ids []int32) {
	c.t.Helper()
	for _, m := range c.Controller().Quorum().Members {
		if m.Voter {
			ids = append(ids, m.NodeID)
		}
	}
	return ids
}

// AwaitVoters waits until exactly these nodes vote, and those that run know it.
func (c *Cluster) AwaitVoters(ids ...int32) {
	c.t.Helper()
	c.Await(fmt.Sprint("the voters to be ", ids), func() bool {
		unaware := func(id int32) bool { return c.nodes[id].Running() && !c.nodes[id].Quorum().Voting }
		return slices.Equal(c.Voters(), ids) && !slices.ContainsFunc(ids, unaware)
	})
}
