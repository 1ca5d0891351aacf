package quorum

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/peer"
)

// finding is what came of asking one address who is there.
type finding struct {
	seed   Seed
	listed bool // in the settings, rather than remembered from the roster
	answer answer
	err    error
}

// survey is one round of asking, and draws the conclusions.
type survey struct {
	self     sender
	own      answer
	wanted   string // our cluster id, stored or configured; "" accepts any
	findings []finding
}

func (s survey) isOurs(clusterID string) bool {
	return clusterID != "" && (s.wanted == "" || clusterID == s.wanted)
}

// isOther reports whether a process other than ours answered.
func (s survey) isOther(f finding) bool {
	return f.err == nil && f.answer.From.Instance != s.self.Instance
}

// leader returns where to ask to join. A leader's own word beats hearsay.
func (s survey) leader() (at peer.Endpoint, clusterID string, found bool) {
	for _, f := range s.findings {
		a := f.answer
		if s.isOther(f) && s.isOurs(a.From.ClusterID) && a.Leader != (peer.Endpoint{}) {
			if at, clusterID, found = a.Leader, a.From.ClusterID, true; a.Leads {
				break
			}
		}
	}
	return at, clusterID, found
}

// mismatch returns an error if the listed nodes are another cluster's. One
// stray node must not stop a member, so for a member it takes most of them.
func (s survey) mismatch(isMember bool) error {
	var listed int
	var foreign []finding
	for _, f := range s.findings {
		clusterID := f.answer.From.ClusterID
		if s.isOther(f) && s.isOurs(clusterID) {
			return nil
		}
		if f.listed {
			listed++
			if s.isOther(f) && clusterID != "" {
				foreign = append(foreign, f)
			}
		}
	}
	if len(foreign) == 0 || (isMember && 2*len(foreign) <= listed) {
		return nil
	}
	return fmt.Errorf("this node belongs to cluster %s, but the node at %s to cluster %s",
		s.wanted, foreign[0].seed.Address, foreign[0].answer.From.ClusterID)
}

// founding returns the listed controllers, and the cluster id that any of them
// wants. Its error says why this node may not found a cluster now.
func (s survey) founding() (listed []int32, clusterID string, err error) {
	clusterID = s.wanted
	for _, f := range s.findings {
		from := f.answer.From
		switch {
		case f.err != nil:
			return nil, "", f.err
		case from.ClusterID != "":
			return nil, "", fmt.Errorf("node %d belongs to cluster %s, but knows no leader", from.NodeID, from.ClusterID)
		case f.seed.NodeID != kafka.NoNode && (f.seed.NodeID != from.NodeID || !from.IsController):
			return nil, "", fmt.Errorf("the node at %s is not controller %d", f.seed.Address, f.seed.NodeID)
		case s.isOther(f) && from.NodeID == s.self.NodeID:
			return nil, "", fmt.Errorf("the node at %s has node.id %d too", f.seed.Address, from.NodeID)
		case from.IsController:
			listed = append(listed, from.NodeID)
			clusterID = cmp.Or(clusterID, f.answer.WantedClusterID)
		}
	}
	slices.Sort(listed)
	if listed = slices.Compact(listed); len(listed) == 0 || listed[0] != s.self.NodeID {
		return nil, "", fmt.Errorf("the first of the listed controllers %v has not founded the cluster yet", listed)
	}
	return listed, clusterID, nil
}
