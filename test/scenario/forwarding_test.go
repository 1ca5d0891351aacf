package scenario

import (
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

// The controller hands over in order to be removed, so the broker that forwards
// the request may hear of the successor before it gets the reply.
func TestAForwardedRequestIsAnsweredThoughItsControllerHandedOver(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		old := c.Controller().ID
		reply := c.Hold(cluster.Replies(kmsg.Envelope, old, anyNode))
		var releasing sync.WaitGroup
		defer releasing.Wait()
		releasing.Go(func() {
			time.Sleep(time.Second)
			reply.Release()
		})
		if err := c.RemoveVoter(old); err != nil {
			t.Fatal(err)
		}
	})
}
