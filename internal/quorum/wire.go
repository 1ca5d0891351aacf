package quorum

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/peer"
)

const (
	wireVersion = 0 // of both private API keys

	maxPartBytes    = 256 << 10
	maxMessageBytes = 1 << 30 // and so of a snapshot
)

// sender introduces a node in everything that it sends.
type sender struct {
	ClusterID    string // the one that it stores, if any
	NodeID       int32
	RaftID       uint64 // one for each store
	Instance     uint64 // one for each start
	Endpoint     peer.Endpoint
	Directory    kafka.UUID
	IsController bool
	Knows        format.Level

	Started, Saves uint64 // its store's count of saves, at its start and now
	Pardoned       bool   // it knows that it is outdated, and takes part with care
}

func (s sender) member() Member {
	return Member{NodeID: s.NodeID, RaftID: s.RaftID, Endpoint: s.Endpoint, Directory: s.Directory, IsController: s.IsController, Knows: s.Knows}
}

func (s sender) is(m Member) bool {
	m.Voter = false
	return s.member() == m
}

// part is the body of a KeyRaftMessages request: a Raft message, or one chunk
// of a large one.
type part struct {
	from  sender
	to    uint64
	level format.Level // the cluster's, as far as the sender knows
	// committed is the commit index of a leader that has committed in its term,
	// else 0. Raft's heartbeats understate it to a member that lags.
	committed uint64
	token     uint64   // a member's own, or a leader's echo of it: see tokenFor
	seen      Sighting // of the addressee
	size      uint32   // of the whole message
	checksum  uint32   // of the whole message
	offset    uint32
	data      []byte
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func split(from sender, committed uint64, message *pb.Message) ([]part, error) {
	whole, err := proto.Marshal(message)
	if err != nil {
		return nil, err
	}
	if len(whole) > maxMessageBytes {
		return nil, fmt.Errorf("a Raft message of %d bytes exceeds the limit of %d", len(whole), maxMessageBytes)
	}
	var parts []part
	next := part{from: from, to: message.GetTo(), committed: committed, size: uint32(len(whole)), checksum: checksum(whole)}
	for chunk := range slices.Chunk(whole, maxPartBytes) {
		next.data = chunk
		parts = append(parts, next)
		next.offset += uint32(len(chunk))
	}
	return parts, nil
}

func (p part) encode() []byte {
	b := make([]byte, 0, 236+len(p.data))
	b = kbin.AppendString(b, p.from.ClusterID)
	b = kbin.AppendInt32(b, p.from.NodeID)
	b = kbin.AppendInt64(b, int64(p.from.RaftID))
	b = kbin.AppendInt64(b, int64(p.from.Instance))
	b = kbin.AppendString(b, p.from.Endpoint.Label())
	b = kbin.AppendString(b, p.from.Endpoint.Address)
	b = kbin.AppendUuid(b, p.from.Directory)
	b = kbin.AppendBool(b, p.from.IsController)
	b = kbin.AppendInt16(b, int16(p.from.Knows))
	b = kbin.AppendInt64(b, int64(p.from.Started))
	b = kbin.AppendInt64(b, int64(p.from.Saves))
	b = kbin.AppendBool(b, p.from.Pardoned)
	b = kbin.AppendInt64(b, int64(p.to))
	b = kbin.AppendInt16(b, int16(p.level))
	b = kbin.AppendInt64(b, int64(p.committed))
	b = kbin.AppendInt64(b, int64(p.token))
	b = kbin.AppendInt64(b, int64(p.seen.Instance))
	b = kbin.AppendInt64(b, int64(p.seen.Saves))
	b = kbin.AppendInt64(b, int64(p.seen.Previous))
	b = kbin.AppendUint32(b, p.size)
	b = kbin.AppendUint32(b, p.checksum)
	b = kbin.AppendUint32(b, p.offset)
	return kbin.AppendBytes(b, p.data)
}

func decodePart(body []byte) (part, error) {
	r := kbin.Reader{Src: body}
	p := part{
		from: sender{
			ClusterID: r.String(), NodeID: r.Int32(), RaftID: uint64(r.Int64()), Instance: uint64(r.Int64()),
			Endpoint: peer.Labelled(r.String(), r.String()), Directory: r.Uuid(), IsController: r.Bool(), Knows: format.Level(r.Int16()),
			Started: uint64(r.Int64()), Saves: uint64(r.Int64()), Pardoned: r.Bool(),
		},
		to: uint64(r.Int64()), level: format.Level(r.Int16()), committed: uint64(r.Int64()), token: uint64(r.Int64()),
		seen: Sighting{Instance: uint64(r.Int64()), Saves: uint64(r.Int64()), Previous: uint64(r.Int64())},
		size: r.Uint32(), checksum: r.Uint32(), offset: r.Uint32(), data: r.Bytes(),
	}
	if err := r.Complete(); err != nil {
		return part{}, err
	}
	if p.size > maxMessageBytes || int64(p.offset)+int64(len(p.data)) > int64(p.size) {
		return part{}, fmt.Errorf("%d bytes at %d are no part of an acceptable message of %d", len(p.data), p.offset, p.size)
	}
	return p, nil
}

// assembler joins the parts of one large message at a time: only a leader
// sends any. If a part goes missing so does the message, and Raft repeats it.
type assembler struct {
	mu       sync.Mutex
	checksum uint32
	data     []byte
}

// add returns the whole message if p completes it, else nil.
func (a *assembler) add(p part) []byte {
	if len(p.data) == int(p.size) {
		return p.data
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if p.offset == 0 {
		a.checksum, a.data = p.checksum, nil
	}
	if p.checksum != a.checksum || int(p.offset) != len(a.data) {
		return nil
	}
	if a.data = append(a.data, p.data...); len(a.data) < int(p.size) {
		return nil
	}
	whole := a.data
	a.data = nil
	return whole
}

// decodeMessage accepts only what a member would send. Raft trusts its input,
// and panics on much of the rest.
func decodeMessage(last part, whole []byte) (*pb.Message, error) {
	if checksum(whole) != last.checksum {
		return nil, errors.New("wrong checksum")
	}
	m := new(pb.Message)
	if err := proto.Unmarshal(whole, m); err != nil {
		return nil, err
	}
	if m.GetFrom() != last.from.RaftID || m.GetTo() != last.to || !validRaftID(m.GetFrom()) || m.GetTerm() == 0 {
		return nil, errors.New("wrong sender, addressee or term")
	}
	for i, entry := range m.GetEntries() {
		if entry.GetIndex() != m.GetIndex()+1+uint64(i) || entry.GetTerm() > m.GetTerm() {
			return nil, errors.New("entries out of order")
		}
	}
	switch m.GetType() {
	case pb.MsgApp, pb.MsgAppResp, pb.MsgSnap, pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgVote, pb.MsgVoteResp, pb.MsgTimeoutNow:
		return m, nil
	case pb.MsgHeartbeat, pb.MsgHeartbeatResp:
		m.Context = nil // It is for linearizable reads, which nobody asks for.
		return m, nil
	default:
		return nil, fmt.Errorf("%s does not travel between nodes", m.GetType())
	}
}

// question is the body of a KeyQuorum request, as JSON.
type question struct {
	From sender
	Join bool // else it only asks who is there
	// Survey asks what it knows of the members, and Seen says what the asker does.
	Survey bool                `json:",omitempty"`
	Seen   map[uint64]Sighting `json:",omitempty"`
}

// answer is the body of the reply.
type answer struct {
	From            sender
	WantedClusterID string
	Level           format.Level // of its cluster; 0 if unknown
	Leads           bool
	Leader          peer.Endpoint // zero if it knows none
	Admitted        bool
	Refusal         string // why the asker can never join

	// The rest answers a survey.
	Active   bool                `json:",omitempty"`
	Outdated bool                `json:",omitempty"`
	End      logEnd              `json:",omitzero"`
	Members  []Member            `json:",omitempty"`
	Seen     map[uint64]Sighting `json:",omitempty"`
}

// marshalJSON is for our own plain structs, which always encode.
func marshalJSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
