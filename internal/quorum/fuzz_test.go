package quorum

import (
	"bytes"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"
)

// FuzzWire takes each input as a part, as the Raft message inside one, and as the
// membership that an entry carries.
func FuzzWire(f *testing.F) {
	from := sender{ClusterID: "cluster", NodeID: 1, RaftID: 1}
	parts, err := split(from, 3, &pb.Message{
		Type: pb.MsgApp.Enum(), From: new(uint64(1)), To: new(uint64(2)), Term: new(uint64(1)),
		Entries: []*pb.Entry{{Index: new(uint64(1)), Term: new(uint64(1)), Data: []byte("entry")}},
	})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(parts[0].encode())
	f.Add(parts[0].data)
	f.Add(foundingRoster(from.member(), []int32{1, 2}, 1).encode())

	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := decodePart(data); err == nil {
			if again, err := decodePart(p.encode()); err != nil || !bytes.Equal(again.encode(), p.encode()) {
				t.Errorf("the part %+v came back as %+v: %v", p, again, err)
			}
			if whole := new(assembler).add(p); whole != nil && len(whole) != int(p.size) {
				t.Errorf("%d bytes pass for a message of %d", len(whole), p.size)
			}
		}
		if m, err := decodeMessage(part{from: from, to: 2, checksum: checksum(data)}, data); err == nil && (m.GetFrom() != 1 || m.GetTo() != 2) {
			t.Errorf("a misdirected message passes: %v", m)
		}
		if r, err := decodeRoster(data); err == nil {
			if _, err := decodeRoster(r.encode()); err != nil {
				t.Errorf("the membership %+v cannot be stored: %v", r, err)
			}
		}
	})
}
