package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

const groupPartitions = 6

// protocols are the ways in which franz-go can be a member.
var protocols = map[string][]kgo.Opt{
	"eager":       {kgo.Balancers(kgo.RangeBalancer())},
	"cooperative": {kgo.Balancers(kgo.CooperativeStickyBalancer())},
	"consumer":    {kgo.Balancers(kgo.CooperativeStickyBalancer()), kgo.ServerSideBalancer()},
}

// application is franz-go consumers in the group "g" on the topic "t". It
// fails the test if two of them ever own the same partition.
type application struct {
	t       *testing.T
	c       *cluster.Cluster
	members []*kgo.Client
	joined  int // ever

	mu      sync.Mutex
	owners  map[int32]string
	changes int // of an owner
}

func newApplication(t *testing.T, c *cluster.Cluster) *application {
	request := &kmsg.CreateTopicsRequest{Version: 7, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "t", NumPartitions: groupPartitions, ReplicationFactor: 3}}}
	if code := cluster.Ask[*kmsg.CreateTopicsResponse](c, 1, request).Topics[0].ErrorCode; code != 0 {
		t.Fatal("creating the topic gave error", code)
	}
	return &application{t: t, c: c, owners: map[int32]string{}}
}

// join starts a member, and waits until all have even shares.
func (a *application) join(protocol string) *kgo.Client {
	a.t.Helper()
	a.joined++
	name := fmt.Sprint(protocol, "-", a.joined)
	gain := func(_ context.Context, _ *kgo.Client, gained map[string][]int32) { a.change(gained["t"], "", name) }
	lose := func(_ context.Context, _ *kgo.Client, lost map[string][]int32) { a.change(lost["t"], name, "") }
	member := a.c.Client(append(slices.Clone(protocols[protocol]),
		kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit(), kgo.Dialer(a.dial),
		kgo.OnPartitionsAssigned(gain), kgo.OnPartitionsRevoked(lose), kgo.OnPartitionsLost(lose))...)
	a.members = append(a.members, member)
	a.awaitEvenShares()
	return member
}

// dial reports a dead broker as a timeout. After two refusals in a row franz-go
// would rejoin of its own accord, which looks like a rebalance that we caused.
func (a *application) dial(ctx context.Context, _, address string) (net.Conn, error) {
	conn, err := a.c.Dial(ctx, address)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}
	}
	return conn, nil
}

func (a *application) leave(member *kgo.Client) {
	a.t.Helper()
	member.LeaveGroup()
	a.members = slices.DeleteFunc(a.members, func(m *kgo.Client) bool { return m == member })
	a.awaitEvenShares()
}

func (a *application) change(partitions []int32, from, to string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range partitions {
		if a.owners[p] != from {
			a.t.Errorf("partition %d goes from %q to %q, but belongs to %q", p, from, to, a.owners[p])
		}
		a.owners[p] = to
		a.changes++
	}
}

func (a *application) state() (owners map[int32]string, changes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.owners), a.changes
}

func (a *application) awaitEvenShares() {
	a.t.Helper()
	a.c.Await(fmt.Sprint(len(a.members), " members to share the topic"), func() bool {
		owners, _ := a.state()
		shares := map[string]int{}
		for p := range int32(groupPartitions) {
			shares[owners[p]]++
		}
		if len(a.members) == 0 {
			return shares[""] == groupPartitions
		}
		return shares[""] == 0 && len(shares) == len(a.members) && slices.Max(slices.Collect(maps.Values(shares))) == groupPartitions/len(shares)
	})
}

// process writes value to every partition. The members must read exactly
// that, and commit it. Under KIP-848 only a commit makes franz-go look for a dead
// coordinator's successor, so each failover is followed by this.
func (a *application) process(value string) {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), cluster.Patience)
	defer cancel()
	producer := a.c.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for p := range int32(groupPartitions) {
		if err := producer.ProduceSync(ctx, &kgo.Record{Topic: "t", Partition: p, Value: []byte(value)}).FirstErr(); err != nil {
			a.t.Fatal(err)
		}
	}
	for _, member := range a.members {
		var read []*kgo.Record
		for len(read) < groupPartitions/len(a.members) && ctx.Err() == nil {
			read = append(read, member.PollFetches(ctx).Records()...)
		}
		for _, r := range read {
			if string(r.Value) != value {
				a.t.Fatalf("read %q from partition %d, want %q", r.Value, r.Partition, value)
			}
		}
		if err := errors.Join(ctx.Err(), member.CommitRecords(ctx, read...)); err != nil {
			a.t.Fatalf("reading and committing %q: %v", value, err)
		}
	}
}

func (a *application) generations() (all []string) {
	for _, member := range a.members {
		id, generation := member.GroupMetadata()
		all = append(all, fmt.Sprint(id, " in ", generation))
	}
	return all
}

func (a *application) coordinator() *cluster.Node {
	return a.c.Node(a.c.Image().Topic(kafka.OffsetsTopic).Partitions[0].Leader)
}

func (a *application) awaitType(want string) {
	a.t.Helper()
	a.c.Await("a stable group of type "+want, func() bool {
		request := &kmsg.ListGroupsRequest{Version: 5, TypesFilter: []string{want}, StatesFilter: []string{"Stable"}}
		return len(cluster.Ask[*kmsg.ListGroupsResponse](a.c, a.coordinator().ID, request).Groups) == 1
	})
}

func underEachProtocol(t *testing.T, story func(t *testing.T, a *application, protocol string)) {
	t.Parallel()
	for protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			cluster.Run(t, cluster.Combined(3, oneOffsetsPartition), func(t *testing.T, c *cluster.Cluster) { story(t, newApplication(t, c), protocol) })
		})
	}
}

func TestMembersComeAndGoAndEachRecordIsProcessedOnce(t *testing.T) {
	underEachProtocol(t, func(_ *testing.T, a *application, protocol string) {
		first := a.join(protocol)
		a.process("alone")
		second := a.join(protocol)
		a.process("shared")
		a.leave(first)
		a.process("inherited")
		a.leave(second)
		a.coordinator().Kill()
		a.join(protocol)
		a.process("resumed")
	})
}

func TestACoordinatorsFailoverCausesNoRebalance(t *testing.T) {
	underEachProtocol(t, func(t *testing.T, a *application, protocol string) {
		a.join(protocol)
		a.join(protocol)
		a.awaitType(map[bool]string{false: "classic", true: "consumer"}[protocol == "consumer"])
		a.process("before")
		generations := a.generations()
		_, changes := a.state()
		for _, stop := range []func(*cluster.Node){(*cluster.Node).Kill, (*cluster.Node).Terminate} {
			old := a.coordinator()
			stop(old)
			a.process(fmt.Sprint("without ", old.ID))
			time.Sleep(time.Minute) // Longer than a session.
			old.Start()
			a.c.AwaitReady()
		}
		if _, now := a.state(); now != changes || !slices.Equal(a.generations(), generations) {
			t.Errorf("%d changes of owner, and %v became %v", now-changes, generations, a.generations())
		}
	})
}

func TestALiveGroupMovesToTheConsumerProtocolAndBack(t *testing.T) {
	t.Parallel()
	for _, classic := range []string{"eager", "cooperative"} {
		t.Run(classic, func(t *testing.T) {
			cluster.Run(t, cluster.Combined(3, oneOffsetsPartition), func(t *testing.T, c *cluster.Cluster) {
				a := newApplication(t, c)
				first, second := a.join(classic), a.join(classic)
				a.process("classic")

				upgraded := a.join("consumer")
				a.awaitType("consumer")
				a.process("mixed")
				a.coordinator().Kill()
				a.process("failed over")
				a.leave(first)
				a.leave(second)
				a.process("upgraded")

				a.join(classic)
				a.awaitType("consumer")
				a.process("mixed again")
				a.leave(upgraded)
				a.awaitType("classic")
				a.process("downgraded")
			})
		})
	}
}
