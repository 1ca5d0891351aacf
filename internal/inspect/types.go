package inspect

import "time"

// The JSON names in this file are what the commands print, and so never change.
// Any string may hold text from users or from the network: escape it for its medium.

// Unknown stands for an offset, a size or a node that could not be learnt.
const Unknown = -1

// Status is a cluster at one moment.
type Status struct {
	ClusterID string    `json:"cluster_id"`
	Time      time.Time `json:"time"`
	Healthy   bool      `json:"healthy"`  // no problem is worse than a Notice
	Problems  []Problem `json:"problems"` // the worst first
	Quorum    Quorum    `json:"quorum"`
	Nodes     []Node    `json:"nodes"`  // by id
	Topics    []Topic   `json:"topics"` // by name
}

// Severity ranks a problem.
type Severity string

// The severities, from the worst.
const (
	Critical Severity = "critical" // something cannot be read, written or changed
	Warning  Severity = "warning"  // all works, with less to spare than it should have
	Notice   Severity = "notice"   // nothing is wrong, but it is worth knowing
)

// Problem is one thing that is wrong, however many partitions it affects.
type Problem struct {
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject"` // such as "node 3", "quorum" or "120 partitions"
	Text     string   `json:"text"`    // whole sentences: what is wrong, and why
	Advice   string   `json:"advice"`  // whole sentences: what to do
	// Partitions lists every partition that is affected, by topic.
	Partitions []TopicPartitions `json:"partitions,omitempty"`
}

// TopicPartitions names some of a topic's partitions, in order.
type TopicPartitions struct {
	Topic      string  `json:"topic"`
	Partitions []int32 `json:"partitions"`
}

// Quorum is the controllers' Raft group.
type Quorum struct {
	Leader int32   `json:"leader"` // the active controller, or Unknown
	Term   uint64  `json:"term"`
	Voters []int32 `json:"voters"`
}

// NodeState says in a word how a node is doing.
type NodeState string

// The states of a node.
const (
	NodeUp          NodeState = "up"
	NodeStarting    NodeState = "starting"
	NodeStopping    NodeState = "stopping"
	NodeStopped     NodeState = "stopped"
	NodeFenced      NodeState = "fenced"      // the controller has taken it out of service
	NodeUnreachable NodeState = "unreachable" // it does not answer us, or the quorum, but is not fenced
	NodeUnknown     NodeState = "unknown"     // a controller, when there is no active one to ask about it
)

// Node is a broker, a controller, or both.
type Node struct {
	ID         int32     `json:"id"`
	Broker     bool      `json:"broker"`
	Controller bool      `json:"controller"`
	Rack       string    `json:"rack,omitempty"`
	Address    string    `json:"address,omitempty"` // a broker's as advertised, or else the controller's
	State      NodeState `json:"state"`
	Why        string    `json:"why,omitempty"`       // completes "node N ...", unless it is NodeUp
	LastHeard  time.Time `json:"last_heard,omitzero"` // by the active controller
	Leaders    int       `json:"leaders"`             // partitions that it leads
	Replicas   int       `json:"replicas"`
	Disks      []Disk    `json:"disks,omitempty"` // empty unless it answered
}

// DiskState says in a word how a log directory is doing.
type DiskState string

// The states of a disk.
const (
	DiskOK     DiskState = "ok"
	DiskFull   DiskState = "full"
	DiskHung   DiskState = "hung"
	DiskFailed DiskState = "failed"
)

// Disk is one log directory.
type Disk struct {
	Path        string    `json:"path"`
	State       DiskState `json:"state"`
	Error       string    `json:"error,omitempty"` // why it has failed
	TotalBytes  int64     `json:"total_bytes"`     // of its volume, or Unknown
	UsableBytes int64     `json:"usable_bytes"`    // likewise
	LogBytes    int64     `json:"log_bytes"`
}

// Condition is what ails a partition.
type Condition string

// The conditions, from the worst. A partition counts under the worst that applies.
const (
	Offline         Condition = "offline"          // it has no leader, or one that is gone
	Full            Condition = "disk-full"        // its leader has no room
	BelowMinISR     Condition = "below-min-isr"    // it commits nothing
	Damaged         Condition = "damaged"          // a replica is
	AtMinISR        Condition = "at-min-isr"       // under-replicated, with no replica to spare
	UnderReplicated Condition = "under-replicated" // a replica is out of sync, or about to be
	Moving          Condition = "moving"           // it is being reassigned, or a replica is changing disks
	Healthy         Condition = "healthy"
)

// Topic sums up one topic.
type Topic struct {
	Name              string `json:"name"`
	Internal          bool   `json:"internal,omitempty"`
	Partitions        int    `json:"partition_count"`
	ReplicationFactor int    `json:"replication_factor"` // of its first partition
	MinISR            int    `json:"min_isr"`
	Bytes             int64  `json:"bytes"` // of all replicas on the brokers that answered
	// Unhealthy lists the partitions in each condition but Healthy.
	Unhealthy map[Condition][]int32 `json:"unhealthy,omitempty"`
}

// Explanation is one partition in detail.
type Explanation struct {
	Topic         string    `json:"topic"`
	Partition     int32     `json:"partition"`
	Condition     Condition `json:"condition"`
	Summary       string    `json:"summary"`          // whole sentences: how it is doing, and what it waits for
	Advice        string    `json:"advice,omitempty"` // whole sentences: what to do
	Leader        int32     `json:"leader"`           // or Unknown
	LeaderEpoch   int32     `json:"leader_epoch"`
	MinISR        int       `json:"min_isr"`
	HighWatermark int64     `json:"high_watermark"` // or Unknown
	Replicas      []Replica `json:"replicas"`       // the preferred leader first
	History       []Change  `json:"history"`        // the last few, oldest first
}

// Role is a replica's standing in its partition.
type Role string

// The roles of a replica.
const (
	Leader    Role = "leader"
	InSync    Role = "in-sync"
	OutOfSync Role = "out-of-sync"
	Eligible  Role = "eligible"  // out of sync, but it holds every committed record
	Candidate Role = "candidate" // out of sync; it may hold every committed record
	Adding    Role = "adding"    // a reassignment brings it in, and it has not caught up
	Lost      Role = "offline"   // its log is unusable
)

// Replica is one copy of a partition.
type Replica struct {
	Node  int32 `json:"node"`
	Role  Role  `json:"role"`
	Start int64 `json:"start_offset"` // its first offset, or Unknown
	End   int64 `json:"end_offset"`   // its LEO, or Unknown; if its broker is silent, as the leader last saw it
	Lag   int64 `json:"lag"`          // offsets behind the leader's LEO, or Unknown
	// LagAtLeast may be known where Lag is not.
	LagAtLeast int64 `json:"lag_at_least,omitempty"`
	// Why says what holds it back, or is otherwise the matter with it. It is
	// empty for a replica that does as it should.
	Why string `json:"why,omitempty"`
}

// Change is one change of a partition's leader or ISR.
type Change struct {
	Time   time.Time `json:"time"`
	Leader int32     `json:"leader"` // afterwards, or Unknown
	ISR    []int32   `json:"isr"`    // afterwards
	What   string    `json:"what"`   // such as "3 left the ISR"
	Cause  string    `json:"cause"`
}

// Clients is who is connected to the brokers.
type Clients struct {
	Connections []Connection `json:"connections"` // by node, then by client id
	Problems    []Problem    `json:"problems"`    // brokers that did not answer
}

// Connection is one connection to one broker.
type Connection struct {
	Node            int32     `json:"node"`
	Address         string    `json:"address"`
	Listener        string    `json:"listener"`
	Principal       string    `json:"principal"`
	ClientID        string    `json:"client_id"`
	SoftwareName    string    `json:"software_name,omitempty"`
	SoftwareVersion string    `json:"software_version,omitempty"`
	Internal        bool      `json:"internal,omitempty"` // it comes from a node of the cluster
	Opened          time.Time `json:"opened"`
	AgeSeconds      float64   `json:"age_seconds"`

	// Totals since it was opened.
	Requests int64 `json:"requests"`
	BytesIn  int64 `json:"bytes_in"`
	BytesOut int64 `json:"bytes_out"`

	// Rates, over the time for which it was watched.
	RequestsPerSecond float64 `json:"requests_per_second"`
	BytesInPerSecond  float64 `json:"bytes_in_per_second"`
	BytesOutPerSecond float64 `json:"bytes_out_per_second"`
}
