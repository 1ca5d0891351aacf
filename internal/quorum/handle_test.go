package quorum

import (
	"testing"
	"testing/synctest"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"highwater/internal/peer"
)

// deliver hands n a message as if from had sent it, after edit has had its way.
func (n *node) deliver(from sender, m *pb.Message, edit func(*part)) error {
	m.From = new(from.RaftID)
	if m.To == nil {
		m.To = new(n.self.RaftID)
	}
	parts, err := split(from, 0, m)
	if err != nil {
		n.c.Fatal(err)
	}
	if edit != nil {
		edit(&parts[0])
	}
	_, err = n.Handle(n.c.Context(), &peer.Private{APIKey: peer.KeyRaftMessages, Body: parts[0].encode()})
	synctest.Wait()
	return err
}

func heartbeat(term uint64) *pb.Message {
	return &pb.Message{Type: pb.MsgHeartbeat.Enum(), Term: new(term)}
}

func TestMessagesForAnotherRaftIDOrClusterAreDropped(t *testing.T) {
	simulate(t, 2, func(c *cluster) {
		nodes := c.form(0)
		n, from := nodes[0], nodes[1].introduce()
		foreign, misdirected := from, heartbeat(99)
		foreign.ClusterID, misdirected.To = "another", new(n.self.RaftID+1)
		for _, err := range []error{n.deliver(foreign, heartbeat(99), nil), n.deliver(from, misdirected, nil)} {
			if s := n.Status().Load(); err != nil || !s.Active {
				c.Fatalf("got %v and %+v", err, s)
			}
		}
		if err := n.deliver(from, heartbeat(99), nil); err != nil || n.Status().Load().Term != 99 {
			c.Errorf("the same message, well addressed: %v and %+v", err, n.Status().Load())
		}
	})
}

func TestMalformedRequestsAreRefusedAndHarmNothing(t *testing.T) {
	simulate(t, 2, func(c *cluster) {
		nodes := c.form(0)
		n, from := nodes[0], nodes[1].introduce()
		term := n.Status().Load().Term
		handle := func(key, version int16, body string) error {
			_, err := n.Handle(c.Context(), &peer.Private{APIKey: key, Version: version, Body: []byte(body)})
			return err
		}
		reserved := from
		reserved.RaftID = raft.LocalAppendThread
		gap := &pb.Message{Type: pb.MsgApp.Enum(), Term: new(term + 1), Entries: []*pb.Entry{{Index: new(uint64(7))}}}
		for name, err := range map[string]error{
			"unknown key":       handle(peer.KeyBrokerProbe, 0, ""),
			"unknown version":   handle(peer.KeyQuorum, 1, string(marshalJSON(question{From: from}))),
			"short message":     handle(peer.KeyRaftMessages, 0, "abc"),
			"not JSON":          handle(peer.KeyQuorum, 0, "abc"),
			"nobody joins":      handle(peer.KeyQuorum, 0, `{"Join":true}`),
			"wrong checksum":    n.deliver(from, heartbeat(99), func(p *part) { p.checksum++ }),
			"oversize":          n.deliver(from, heartbeat(99), func(p *part) { p.size = maxMessageBytes + 1 }),
			"past its end":      n.deliver(from, heartbeat(99), func(p *part) { p.offset = 1 }),
			"no term":           n.deliver(from, heartbeat(0), nil),
			"reserved sender":   n.deliver(reserved, heartbeat(99), nil),
			"forwarded":         n.deliver(from, &pb.Message{Type: pb.MsgProp.Enum(), Term: new(term)}, nil),
			"a gap in the list": n.deliver(from, gap, nil),
		} {
			if err == nil {
				c.Errorf("%s: accepted", name)
			}
		}
		unsent := &pb.Message{Type: pb.MsgAppResp.Enum(), Term: new(term), Index: new(uint64(999))}
		if err := n.deliver(from, unsent, nil); err != nil {
			c.Error(err)
		}
		n.write("a")
		c.expect("a")
	})
}

func TestPanicInRaftStopsTheNodeWithAMessage(t *testing.T) {
	simulate(t, 2, func(c *cluster) {
		nodes := c.form(0)
		n := nodes[1]
		noVoters := &pb.Message{Type: pb.MsgSnap.Enum(), Term: new(uint64(99)), Snapshot: &pb.Snapshot{
			Metadata: &pb.SnapshotMetadata{
				Index: new(uint64(99)), Term: new(uint64(99)), ConfState: &pb.ConfState{Learners: []uint64{n.self.RaftID}},
			},
		}}
		if err := n.deliver(nodes[0].introduce(), noVoters, nil); err != nil {
			c.Fatal(err)
		}
		n.expectFailure("inconsistent state")
	})
}
