package format

// Our own APIs for `broker upgrade`. They are served to clients, but not
// advertised. Bodies are JSON, whose readers ignore fields that they do not know.
const (
	KeyDescribe int16 = 32021 // takes no body
	KeyRaise    int16 = 32022 // takes a Raise
)

// Raise asks for the cluster to be at Level.
type Raise struct {
	Level Level `json:"level"`
}

// Reply answers both APIs. Only KeyDescribe has a Status.
type Reply struct {
	ErrorCode    int16  `json:"errorCode"` // one of Kafka's
	ErrorMessage string `json:"errorMessage,omitempty"`
	Status       Status `json:"status,omitzero"`
}

// Status is how far an upgrade has got.
type Status struct {
	Level Level  `json:"level"`
	Nodes []Node `json:"nodes"` // by id
}

// Node is a member of the quorum, or a registered broker.
type Node struct {
	ID         int32 `json:"id"`
	Broker     bool  `json:"broker"`
	Controller bool  `json:"controller"`
	// Knows is the latest level of the build that it last ran, or 0 if it has left the quorum.
	Knows   Level `json:"knows"`
	Running bool  `json:"running"`
}

// Goal returns the level that an upgrade is on its way to, or else the present one.
func (s Status) Goal() Level {
	goal := s.Level
	for _, n := range s.Nodes {
		goal = max(goal, n.Knows)
	}
	return goal
}

// WaitsFor returns the nodes that keep the cluster from its Goal.
func (s Status) WaitsFor() (ids []int32) {
	goal := s.Goal()
	for _, n := range s.Nodes {
		if goal > s.Level && (n.Knows < goal || !n.Running) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}
