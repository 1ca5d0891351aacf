package scenario

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/auth/login"
	"highwater/internal/auth/users"
	"highwater/internal/peer"
	"highwater/test/cluster"
	"highwater/test/secure"
)

func scramPlan(initial ...string) secure.Plan {
	return secure.Plan{Protocol: auth.SASLPlaintext, Mechanism: auth.ScramSHA256, Users: initial}
}

// logIn returns what came of one login.
func logIn(t *testing.T, c *cluster.Cluster, node int32, user, password string) error {
	mechanism, _ := login.Password(auth.ScramSHA256, user, password)
	conn, err := c.DialWith(t.Context(), &login.Client{Mechanism: mechanism}, c.Node(node).Address())
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func wantLogin(t *testing.T, c *cluster.Cluster, node int32, user, password string, want error) {
	t.Helper()
	if err := logIn(t, c, node, user, password); !errors.Is(err, want) {
		t.Errorf("%s with %s on node %d: got %v, want %v", user, password, node, err, want)
	}
}

// setUser deletes the user if password is empty.
func setUser(t *testing.T, c *cluster.Cluster, user, password string) {
	t.Helper()
	deletions, upsertions := []kadm.DeleteSCRAM{{User: user, Mechanism: kadm.ScramSha256}}, []kadm.UpsertSCRAM(nil)
	if password != "" {
		deletions, upsertions = nil, []kadm.UpsertSCRAM{{User: user, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: password}}
	}
	altered, err := kadm.NewClient(c.Client()).AlterUserSCRAMs(t.Context(), deletions, upsertions)
	if err = errors.Join(err, altered.Error()); err != nil {
		t.Fatal(err)
	}
}

func TestInitialUsersDoNotComeBackEvenAsANodeStarts(t *testing.T) {
	cluster.Run(t, cluster.Combined(3).Secured(scramPlan("gone", "changed")), func(t *testing.T, c *cluster.Cluster) {
		wantLogin(t, c, 2, "gone", secure.Password("gone"), nil)
		setUser(t, c, "gone", "")
		setUser(t, c, "changed", "new")
		check := func(node int32) {
			t.Helper()
			wantLogin(t, c, node, "gone", secure.Password("gone"), kerr.SaslAuthenticationFailed)
			wantLogin(t, c, node, "changed", secure.Password("changed"), kerr.SaslAuthenticationFailed)
			wantLogin(t, c, node, "changed", "new", nil)
		}
		check(2)

		for _, n := range c.Nodes() {
			n.Kill()
		}
		for _, n := range c.Nodes() {
			n.Start()
		}
		check(1)
		c.AwaitReady()

		c.Node(3).Kill()
		c.Node(3).Wipe()
		c.Node(3).Start()
		check(3)
	})
}

func TestALoginWaitsForARestartedNodeToLearnOfItsUser(t *testing.T) {
	cluster.Run(t, cluster.Combined(3).Secured(scramPlan()), func(t *testing.T, c *cluster.Cluster) {
		c.Node(3).Kill()
		c.AwaitFenced(3)
		setUser(t, c, "late", "pw")
		c.Node(3).Start()
		wantLogin(t, c, 3, "late", "pw", nil)
	})
}

func TestANodeWithoutAQuorumLetsItsStoredUsersIn(t *testing.T) {
	cluster.Run(t, cluster.Combined(3).Secured(scramPlan()), func(t *testing.T, c *cluster.Cluster) {
		for _, n := range c.Nodes() {
			n.Kill()
		}
		c.Node(1).Start()
		wantLogin(t, c, 1, secure.Admin, secure.Password(secure.Admin), nil)
		again := time.Now()
		if wantLogin(t, c, 1, secure.Admin, secure.Password(secure.Admin), nil); time.Since(again) > time.Second {
			t.Error("every login waits, which is longer than `broker status` does")
		}
	})
}

func TestAWipedBrokerServesNoDeletedUserWhoLoggedInBeforeItCaughtUp(t *testing.T) {
	cluster.Run(t, cluster.Separate().Secured(scramPlan("gone")), func(t *testing.T, c *cluster.Cluster) {
		setUser(t, c, "gone", "")
		n := c.Node(1)
		n.Kill()
		n.Wipe()
		n.IsolateFromNodes()
		n.Start()
		// Raft arrives where clients do, so logins there cannot wait for it.
		early := func(user string) func(kmsg.Request) error {
			conn, err := c.DialWith(t.Context(), scramPlan().Login(user), n.Address())
			if err != nil {
				t.Fatal(err)
			}
			return func(request kmsg.Request) error {
				client := peer.NewClient(func(context.Context, peer.Endpoint) (net.Conn, error) { return conn, nil }, "test")
				defer client.Close()
				_, err := client.Do(t.Context(), peer.Endpoint{Address: n.Address()}, request)
				return err
			}
		}
		client, follower, controller, node := early("gone"), early("gone"), early("gone"), early(secure.Node)
		n.Rejoin()
		if client(kmsg.NewPtrMetadataRequest()) == nil {
			t.Error("the deleted user was served")
		}
		fetch := &kmsg.FetchRequest{Version: 4, ReplicaID: 2}
		if follower(fetch) == nil || controller(&kmsg.LeaderAndISRRequest{Version: 5}) == nil {
			t.Error("the deleted user was served as a node")
		}
		if err := node(fetch); err != nil {
			t.Errorf("a node that logged in as early got %v", err)
		}
		c.Await("the reason in the log", func() bool { return c.Logged("a credential that has since changed") })
	})
}

func TestAWipedControllerForwardsNothingForADeletedUser(t *testing.T) {
	cluster.Run(t, cluster.Separate().Secured(scramPlan("gone")), func(t *testing.T, c *cluster.Cluster) {
		setUser(t, c, "gone", "")
		n := c.Node(9)
		n.Kill()
		n.Wipe()
		n.IsolateFromNodes()
		n.Start()
		client := peer.NewClient(func(ctx context.Context, to peer.Endpoint) (net.Conn, error) {
			return c.DialWith(ctx, scramPlan().Login("gone"), to.Address)
		}, "test")
		defer client.Close()
		defer time.AfterFunc(time.Second, n.Rejoin).Stop() // A request that waited would now go to the leader.
		reply, err := client.Do(t.Context(), peer.Endpoint{Address: fmt.Sprint(n.Host, ":", cluster.ControllerPort)}, &kmsg.UnregisterControllerRequest{ControllerID: 99})
		if err != nil || reply.(*kmsg.UnregisterControllerResponse).ErrorCode != kerr.NotController.Code {
			t.Errorf("got %+v, %v", reply, err)
		}
		n.Rejoin()
	})
}

func TestAWipedNodeWithNoInitialUsersJoinsByItsOwnLogin(t *testing.T) {
	cluster.Run(t, cluster.Separate().Secured(scramPlan()), func(t *testing.T, c *cluster.Cluster) {
		for _, id := range []int32{1, 9} {
			n := c.Node(id)
			n.Kill()
			n.Wipe()
			n.Settings = append(n.Settings, users.InitialKey+"=")
			n.Start()
			c.AwaitReady()
		}
		wantLogin(t, c, 1, secure.Admin, secure.Password(secure.Admin), nil)
	})
}

func TestChangingTheNodesPasswordDoesNotShutThemOut(t *testing.T) {
	cluster.Run(t, cluster.Combined(3).Secured(scramPlan()), func(t *testing.T, c *cluster.Cluster) {
		setUser(t, c, secure.Node, "new")
		wantLogin(t, c, 1, secure.Node, "new", nil)
		c.Node(2).Kill()
		c.Node(2).Start()
		c.AwaitReady()
		c.CreateTopic("t", []int32{2, 1, 3}, "min.insync.replicas=3").Write("a")
	})
}

func TestTheNodesMoveToANewUserOneByOne(t *testing.T) {
	plan := scramPlan()
	plan.ACLs = true
	cluster.Run(t, cluster.Separate().Secured(plan), func(t *testing.T, c *cluster.Cluster) {
		roll := func(setting string) {
			for _, n := range c.Nodes() {
				n.Terminate()
				n.Settings = append(n.Settings, setting)
				n.Start()
				c.AwaitReady()
			}
		}
		setUser(t, c, "successor", "new")
		roll("super.users=User:admin;User:node;User:successor")
		roll("sasl.jaas.config=" + plan.JAAS("successor", "new"))
		setUser(t, c, secure.Node, "")
		wantLogin(t, c, 1, secure.Node, secure.Password(secure.Node), kerr.SaslAuthenticationFailed)

		c.Node(1).Kill()
		c.Node(1).Wipe()
		c.Node(1).Start()
		c.AwaitReady()
		c.CreateTopic("t", []int32{1, 2}, "min.insync.replicas=2").Write("a")
	})
}

func TestBrokersWarnOfInitialUsersThatNoControllerHas(t *testing.T) {
	shape := cluster.Separate()
	shape.NodeSettings = func(id int32) []string {
		if id != 1 {
			return nil
		}
		return []string{users.InitialKey + "=SCRAM-SHA-256=[name=a,password=b]"}
	}
	cluster.Run(t, shape, func(_ *testing.T, c *cluster.Cluster) {
		c.Await("the warning", func() bool { return c.Logged("the controller has none to store") })
	})
}
