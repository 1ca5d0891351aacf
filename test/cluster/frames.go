package cluster

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/peer"
	"highwater/test/memnet"
)

// AnyNode matches every node, and clients, in Requests and Replies.
const AnyNode int32 = -1

// Requests matches the requests of one API that one node sends another.
func Requests(key kmsg.Key, from, to int32) func(memnet.Frame) bool {
	return func(f memnet.Frame) bool {
		return !f.IsReply && f.Key == key.Int16() && isHost(f.Client, from) && isHost(f.Server, to)
	}
}

// Replies matches the replies of one API that one node sends another.
func Replies(key kmsg.Key, from, to int32) func(memnet.Frame) bool {
	return func(f memnet.Frame) bool {
		return f.IsReply && f.Key == key.Int16() && isHost(f.Server, from) && isHost(f.Client, to)
	}
}

// RaftTo matches the messages that would keep a node's metadata up to date.
func RaftTo(id int32) func(memnet.Frame) bool {
	return Requests(kmsg.Key(peer.KeyRaftMessages), AnyNode, id)
}

func isHost(host string, id int32) bool { return id == AnyNode || host == Host(id) }

// Hold stops matching frames until it is released, or the story ends.
func (c *Cluster) Hold(match func(memnet.Frame) bool) *memnet.Hold {
	hold := c.Net.Hold(match)
	c.holds = append(c.holds, hold)
	return hold
}

// AwaitHeld waits until hold has caught a frame.
func (c *Cluster) AwaitHeld(hold *memnet.Hold) {
	c.t.Helper()
	c.Await("a frame to be held", func() bool { return hold.Count() > 0 })
}
