package secure_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
	"highwater/test/secure"
)

func TestNodesThatAreNotSuperUsersSaySo(t *testing.T) {
	apart := cluster.Shape{Brokers: []int32{1}, Controllers: []int32{7}}
	for name, story := range map[string]struct {
		shape  cluster.Shape
		open   bool
		denier int32
	}{
		"a quorum that is open to all":     {cluster.Combined(3), true, 1},
		"a controller":                     {apart, false, 7},
		"a controller that is open to all": {apart, true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, story.shape.Secured(secure.ACLs()), func(t *testing.T, c *cluster.Cluster) {
				restart := func(settings ...string) {
					for _, n := range c.Nodes() {
						n.Kill()
					}
					for _, n := range c.Nodes() {
						n.Settings = settings
						n.Start()
					}
				}
				restart("super.users=User:admin", fmt.Sprint("allow.everyone.if.no.acl.found=", story.open))
				awaitLogged(c, cluster.Host(story.denier), "WARN", "add its principal to super.users", "User:node")
				if logged(c, "denied an operation", "Unknown") {
					t.Error("a denial does not name its API")
				}
				restart()
				c.AwaitReady()
			})
		})
	}
}

// A broker gives a denial to its client, but asks again after NOT_CONTROLLER.
func TestAControllerWithoutItsACLsHasBrokersAskAgain(t *testing.T) {
	cluster.Run(t, cluster.Combined(3).Secured(secure.ACLs("broker")), func(t *testing.T, c *cluster.Cluster) {
		c.Node(3).Terminate()
		c.Node(3).IsolateFromNodes()
		c.Node(3).Start()
		reply, err := c.SendAs(t.Context(), "broker", fmt.Sprint(cluster.Host(3), ":", cluster.ControllerPort), kmsg.NewPtrEnvelopeRequest())
		must(t, err)
		if code := reply.(*kmsg.EnvelopeResponse).ErrorCode; code != kerr.NotController.Code {
			t.Errorf("got %v", kerr.ErrorForCode(code))
		}
		c.Node(3).Rejoin()
	})
}
