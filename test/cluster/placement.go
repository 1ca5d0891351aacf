package cluster

// AwaitPlacements waits until every node knows the directory of every replica.
// Brokers report those in the background, so until then the metadata changes by itself.
func (c *Cluster) AwaitPlacements() {
	c.t.Helper()
	c.Await("every replica's directory to be known", func() bool {
		image := c.Image()
		for topic := range image.Topics() {
			for _, p := range topic.Partitions {
				if len(p.Directories) < len(p.Replicas) {
					return false
				}
			}
		}
		for _, n := range c.nodes {
			if n.Running() && n.Image().Index < image.Index {
				return false
			}
		}
		return true
	})
}
