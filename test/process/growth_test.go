package process

import (
	"encoding/base64"
	"net/netip"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/proc"
)

const votersKey = "controller.quorum.voters"

func TestOneNodeGrowsToThreeAndThenTheFirstDies(t *testing.T) {
	t.Parallel()
	for name, enfranchise := range map[string]func(*testing.T, *proc.Cluster){
		"by a restart with all three listed": relistVoters,
		"by AddRaftVoter":                    addVoters,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			growAndLoseTheFirst(t, enfranchise)
		})
	}
}

func relistVoters(t *testing.T, c *proc.Cluster) {
	first := c.Node(1)
	must(t, first.Terminate())
	first.Settings[votersKey] = c.Node(2).Settings[votersKey]
	must(t, first.Start())
}

func addVoters(t *testing.T, c *proc.Cluster) {
	client, ctx := connect(t, c), patiently(t)
	for _, node := range c.Nodes[1:] {
		var directory string
		must(t, proc.Await(func() (err error) { directory, err = node.DirectoryID(); return err }))
		request := kmsg.NewPtrAddRaftVoterRequest()
		request.VoterID, request.TimeoutMillis = node.ID, int32(proc.Patience.Milliseconds())
		_, err := base64.RawURLEncoding.Decode(request.VoterDirectoryID[:], []byte(directory))
		must(t, err)
		address := netip.MustParseAddrPort(node.ControllerAddress)
		request.Listeners = []kmsg.AddRaftVoterRequestListener{{Name: "CONTROLLER", Host: address.Addr().String(), Port: address.Port()}}
		reply, err := request.RequestWith(ctx, client.Broker(1))
		must(t, err)
		must(t, kerr.ErrorForCode(reply.ErrorCode))
	}
}

func growAndLoseTheFirst(t *testing.T, enfranchise func(*testing.T, *proc.Cluster)) {
	const group, partitions = "auditors", 3
	c := proc.NewCluster(t, proc.Layout{Combined: 3, Settings: map[string]string{"offsets.topic.num.partitions": "2"}})
	first := c.Node(1)
	delete(first.Settings, votersKey)
	must(t, first.Start())
	must(t, first.AwaitReady())
	createTopic(t, c, ledger, partitions, 1, nil)
	w := startWorkload(t, c, ledger, partitions)
	w.awaitProgress(t)
	offsets := kadm.Offsets{ledger: {0: {Topic: ledger, At: 1, LeaderEpoch: -1}}}
	must(t, kadm.NewClient(connect(t, c)).CommitAllOffsets(patiently(t), group, offsets))

	must(t, c.Node(2).Start())
	must(t, c.Node(3).Start())
	enfranchise(t, c)
	must(t, c.AwaitReady())
	w.awaitProgress(t)
	must(t, first.Command("rebalance", "--replication-factor", "3", "--execute"))
	w.awaitProgress(t)

	first.Kill()
	w.awaitProgress(t)
	w.finishAndVerify(t, c)
	committed, err := kadm.NewClient(connect(t, c)).FetchOffsets(patiently(t), group)
	must(t, err)
	if got, _ := committed.Lookup(ledger, 0); got.At != 1 || got.Err != nil {
		t.Errorf("the offset that was committed to the single node is now %+v", got)
	}
}
