package metadata

import (
	"net"
	"strconv"
	"time"

	"highwater/internal/auth"
	"highwater/internal/kafka"
)

// The JSON names in this file are stored, and so never change.

// Broker is the latest registration of one broker id.
type Broker struct {
	ID          int32      `json:"id"`
	Epoch       int64      `json:"epoch"`       // rises with each registration
	Incarnation kafka.UUID `json:"incarnation"` // names one run of the process
	Rack        string     `json:"rack,omitempty"`
	Fenced      bool       `json:"fenced,omitempty"`
	Stopping    bool       `json:"stopping,omitempty"` // final for this epoch
	Listeners   []Listener `json:"listeners,omitempty"`

	// FenceCause and FencedAt explain Fenced, unless it has not served yet.
	FenceCause string    `json:"fenceCause,omitempty"`
	FencedAt   time.Time `json:"fencedAt,omitzero"`

	// NodeListener and NodeAddress say where it takes the controller's requests.
	NodeListener string `json:"nodeListener,omitempty"`
	NodeAddress  string `json:"nodeAddress,omitempty"`

	Directories []kafka.UUID `json:"directories,omitempty"`
	// OfflineDirectories are those of them that have failed since it registered.
	OfflineDirectories []kafka.UUID `json:"offlineDirectories,omitempty"`
	// RaftID names the Raft store that it ran on.
	RaftID uint64 `json:"raftID,omitempty"`
	// LastServed is the latest earlier run that was unfenced, until this one is.
	LastServed Run `json:"lastServed,omitzero"`
	// DefaultMinISR is its own min.insync.replicas setting.
	DefaultMinISR int `json:"defaultMinISR,omitempty"`
}

// Run is one registration of a broker, and the Raft store that it ran on.
type Run struct {
	Epoch  int64  `json:"epoch"`
	RaftID uint64 `json:"raftID,omitempty"`
}

// Run returns b's own.
func (b *Broker) Run() Run { return Run{Epoch: b.Epoch, RaftID: b.RaftID} }

// Active reports whether b may lead or be in an ISR. A nil Broker may not.
func (b *Broker) Active() bool { return b != nil && !b.Fenced && !b.Stopping }

// Listener returns the advertised listener of that name.
func (b *Broker) Listener(name string) (Listener, bool) {
	for _, l := range b.Listeners {
		if l.Name == name {
			return l, true
		}
	}
	return Listener{}, false
}

// Listener is an address that a broker advertises.
type Listener struct {
	Name string `json:"name"`
	Host string `json:"host"`
	Port uint16 `json:"port"`
	// Protocol is empty for PLAINTEXT.
	Protocol auth.Protocol `json:"protocol,omitempty"`
}

// Address returns "host:port".
func (l Listener) Address() string { return net.JoinHostPort(l.Host, strconv.Itoa(int(l.Port))) }

// Topic keeps its pointer from one image to the next unless it changed.
type Topic struct {
	Name       string            `json:"name"`
	ID         kafka.UUID        `json:"id"`
	Config     map[string]string `json:"config,omitempty"` // only what was set on the topic
	Partitions []*Partition      `json:"partitions"`
}

// Partition returns the partition of that number. It returns nil if there is
// none, or if t is nil.
func (t *Topic) Partition(index int32) *Partition {
	if t == nil || index < 0 || int(index) >= len(t.Partitions) {
		return nil
	}
	return t.Partitions[index]
}

// Partition says who holds a partition and who may lead it. ISR, ELR and
// Candidates are disjoint subsets of Replicas.
type Partition struct {
	Replicas []int32 `json:"replicas"` // the first is the preferred leader
	ISR      []int32 `json:"isr,omitempty"`
	// ELR, the eligible leader replicas, left the ISR while it was too small
	// for the high watermark to move, so they hold every committed record.
	ELR []int32 `json:"elr,omitempty"`
	// Candidates may hold every committed record, but nothing proves it. Their
	// logs are compared when ISR and ELR are both empty.
	Candidates []int32 `json:"candidates,omitempty"`
	// Behind lists the candidates that were wiped, or that the high watermark
	// may have passed.
	Behind []int32 `json:"behind,omitempty"`

	// Directories says where each broker keeps its replica, once it has told.
	Directories map[int32]kafka.UUID `json:"directories,omitempty"`
	// Offline lists the replicas whose logs are unusable until their broker
	// registers again. None is in the ISR or the ELR.
	Offline []int32 `json:"offline,omitempty"`
	// Unfit holds what brokers have reported of their replicas. It outlasts their
	// registrations. A damaged one is never in the ELR.
	Unfit map[int32]Unfitness `json:"unfit,omitempty"`

	// Original and Target are where a reassignment began and where it is going,
	// and are empty without one. Replicas begins with Target, and holds both.
	Original []int32 `json:"original,omitempty"`
	Target   []int32 `json:"target,omitempty"`

	Leader         int32             `json:"leader"` // in the ISR, or kafka.NoNode
	LeaderEpoch    kafka.LeaderEpoch `json:"leaderEpoch"`
	PartitionEpoch int32             `json:"partitionEpoch"`

	History []Change `json:"history,omitempty"` // the last few, oldest first
}

// Change explains one change of a partition's leader or ISR.
type Change struct {
	Cause  string    `json:"cause"`
	Time   time.Time `json:"time"`
	Leader int32     `json:"leader"` // afterwards
	ISR    []int32   `json:"isr,omitempty"`
}
