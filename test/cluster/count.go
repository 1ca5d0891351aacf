package cluster

import "strings"

// Fencings returns how often any controller has fenced a broker so far.
func (c *Cluster) Fencings() int { return strings.Count(c.journal.String(), " fenced a broker") }

// Elections returns how often any node has become the controller so far.
func (c *Cluster) Elections() int {
	return strings.Count(c.journal.String(), "this node is now the controller")
}
