package wire

import (
	"testing"

	"highwater/test/cluster"
)

// alone runs a story against node 1, alone and with default settings.
func alone(t *testing.T, story func(*testing.T, *client)) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, c *cluster.Cluster) { story(t, connect(t, c, 1)) })
}
