// Package facts is what a node tells of itself and of its cluster, where
// Kafka's APIs have no words for it: the bodies of our own API, Inspect.
//
// Both bodies are JSON. Fields may be added within a version, so readers ignore
// those that they do not know; any other change takes a new version.
package facts

import (
	"time"

	"highwater/internal/metadata"
)

// Key is the API's. It is served to clients, but not advertised.
const Key int16 = 32020

// MaxWatch bounds Question.Watch.
const MaxWatch = 10 * time.Second

// Question says what to tell besides a node's own state and the cluster's members.
type Question struct {
	// Topics asks for the metadata of all topics, or of Topic.
	Topics bool `json:"topics,omitempty"`
	// Storage asks for the disks, and for the replicas here that are amiss.
	Storage bool `json:"storage,omitempty"`
	// Topic asks for all its replicas here, and adds history to its metadata.
	Topic string `json:"topic,omitempty"`
	// Watch asks for the connections, and for what they do in that time.
	Watch time.Duration `json:"watchNanos,omitempty"`
}

// Answer is one node's view.
type Answer struct {
	// Denied is all there is for an asker who may not describe the cluster, or the topic that it names.
	Denied bool `json:"denied,omitempty"`
	// Partial says that Topics lacks some, which the asker may not describe.
	Partial bool `json:"partial,omitempty"`

	ClusterID string    `json:"clusterID"` // empty until the node has joined one
	Node      int32     `json:"node"`
	Time      time.Time `json:"time"`
	Starting  bool      `json:"starting,omitempty"` // it has not served clients yet

	Controller int32    `json:"controller"` // the active one, or -1
	Term       uint64   `json:"term"`
	Members    []Member `json:"members,omitempty"` // the controllers

	Revision uint64   `json:"revision"` // of the metadata in Brokers and Topics
	Brokers  []Broker `json:"brokers,omitempty"`
	Topics   []Topic  `json:"topics,omitempty"`
	// Unmade lists the internal topics that do not exist, and whose replication factor is set here.
	Unmade []InternalTopic `json:"unmade,omitempty"`

	Disks       []Disk           `json:"disks,omitempty"`
	TopicBytes  map[string]int64 `json:"topicBytes,omitempty"`
	Replicas    []Replica        `json:"replicas,omitempty"`
	Connections []Connection     `json:"connections,omitempty"`
}

// Member is a controller.
type Member struct {
	ID      int32  `json:"id"`
	Address string `json:"address"`
	Voter   bool   `json:"voter,omitempty"`
}

// Broker is a registration.
type Broker struct {
	ID   int32  `json:"id"`
	Rack string `json:"rack,omitempty"`
	// Listener and Address say where the asker reaches it. Address is empty if
	// it lacks the listener that the question came by.
	Listener string `json:"listener"`
	Address  string `json:"address,omitempty"`
	// Advertised is where clients do, which differs only for a controller's listener.
	Advertised string `json:"advertised,omitempty"`

	Fenced   bool      `json:"fenced,omitempty"`
	Stopping bool      `json:"stopping,omitempty"`
	Cause    string    `json:"cause,omitempty"` // of being fenced; empty for one that is starting
	Since    time.Time `json:"since,omitzero"`
}

// InternalTopic is a coordinator's topic, as a node would create it.
type InternalTopic struct {
	Name              string `json:"name"`
	Setting           string `json:"setting"`
	ReplicationFactor int    `json:"replicationFactor"`
}

// Topic is a topic's metadata.
type Topic struct {
	Name       string      `json:"name"`
	MinISR     int         `json:"minISR"`
	Partitions []Partition `json:"partitions"`
}

// Partition is a part of metadata.Partition, which explains the fields.
type Partition struct {
	Leader      int32   `json:"leader"`
	LeaderEpoch int32   `json:"epoch,omitempty"`
	Replicas    []int32 `json:"replicas"`
	ISR         []int32 `json:"isr,omitempty"`
	ELR         []int32 `json:"elr,omitempty"`
	Candidates  []int32 `json:"candidates,omitempty"`
	Offline     []int32 `json:"offline,omitempty"`
	Target      []int32 `json:"target,omitempty"`
	Adding      []int32 `json:"adding,omitempty"`
	// Contenders are the candidates whose logs must be compared, if there is neither leader nor ELR.
	Contenders []int32                      `json:"contenders,omitempty"`
	Unfit      map[int32]metadata.Unfitness `json:"unfit,omitempty"`
	History    []metadata.Change            `json:"history,omitempty"`
}

// Disk is a log directory, or the metadata directory.
type Disk struct {
	Path        string `json:"path"`
	Failure     string `json:"failure,omitempty"`
	Full        bool   `json:"full,omitempty"`
	Hung        bool   `json:"hung,omitempty"`
	TotalBytes  int64  `json:"totalBytes"`  // -1 if unknown
	UsableBytes int64  `json:"usableBytes"` // likewise
	LogBytes    int64  `json:"logBytes"`
}

// Replica is a log that is online, as its own broker sees it.
type Replica struct {
	Topic         string `json:"topic"`
	Partition     int32  `json:"partition"`
	Start         int64  `json:"start"`
	End           int64  `json:"end"`
	HighWatermark int64  `json:"hw"`

	Repairing bool `json:"repairing,omitempty"`
	Moving    bool `json:"moving,omitempty"` // to another disk
	// Throttle is the bytes per second that its broker allows to copying, if that
	// covers this log: outward for a leader, and else inward.
	Throttle int64 `json:"throttle,omitempty"`

	Leading    bool       `json:"leading,omitempty"`
	EpochStart int64      `json:"epochStart,omitempty"`
	Followers  []Follower `json:"followers,omitempty"`
}

// Follower is what a leader has learnt from one replica's fetches.
type Follower struct {
	ID    int32 `json:"id"`
	Start int64 `json:"start"` // -1 until it has fetched from this leader
	End   int64 `json:"end"`   // likewise
	// Silence is the time since its last fetch, or since the leader began to expect one.
	Silence time.Duration `json:"silenceNanos"`
}

// stalledAfter is many times what a follower that has records to fetch should take.
const stalledAfter = 3 * time.Second

// Stalled reports whether f leaves records unfetched, below a leader's end.
func (f Follower) Stalled(leaderEnd int64) bool { return f.End < leaderEnd && f.Silence > stalledAfter }

// Connection is one that is open.
type Connection struct {
	Address         string        `json:"address"`
	Listener        string        `json:"listener"`
	Principal       string        `json:"principal"`
	ClientID        string        `json:"clientID"`
	SoftwareName    string        `json:"softwareName,omitempty"`
	SoftwareVersion string        `json:"softwareVersion,omitempty"`
	Node            bool          `json:"node,omitempty"`
	Age             time.Duration `json:"ageNanos"`
	Total           Traffic       `json:"total"`
	Watched         Traffic       `json:"watched"`
}

// Traffic counts whole frames.
type Traffic struct {
	Requests int64 `json:"requests"`
	BytesIn  int64 `json:"bytesIn"`
	BytesOut int64 `json:"bytesOut"`
}
