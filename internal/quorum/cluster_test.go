package quorum

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"highwater/internal/iolock"
	"highwater/internal/peer"
	"highwater/test/memnet"
)

const (
	electionTimeout = defaultElectionTimeout
	tick            = electionTimeout / ticksPerElection
	patience        = 20 * electionTimeout
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// journal is a state machine that remembers its entries.
type journal struct {
	gate iolock.Mutex // held to stall it

	mu       sync.Mutex
	index    uint64
	entries  []string
	restored uint64 // the index of the last snapshot restored
}

const unknownRecord = "from a newer build"

func (j *journal) Apply(index uint64, data []byte) error {
	j.gate.Lock()
	defer j.gate.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if index != j.index+1 || string(data) == unknownRecord {
		return fmt.Errorf("cannot apply %q after index %d", data, j.index)
	}
	if j.index = index; data != nil {
		j.entries = append(j.entries, string(data))
	}
	return nil
}

func (j *journal) Snapshot() ([]byte, error) { return json.Marshal(j.read()) }

func (j *journal) Restore(index uint64, snapshot []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.index, j.restored, j.entries = index, index, nil
	if len(snapshot) == 0 {
		return nil
	}
	return json.Unmarshal(snapshot, &j.entries)
}

func (j *journal) read() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// cluster runs whole quorums on fake time.
type cluster struct {
	*testing.T
	net     *memnet.Network
	seeds   []Seed
	running map[string]*node // by host
}

// node is one life of a member. Its fields may be changed until it is started.
type node struct {
	*Quorum
	c        *cluster
	settings Settings
	store    Storage
	journal  *journal
	host     *memnet.Host
	serving  sync.WaitGroup
}

func address(id int32) string { return fmt.Sprintf("node%d:9093", id) }

// simulate runs scenario with nodes 1 to voters listed, and none started.
func simulate(t *testing.T, voters int32, scenario func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{T: t, net: memnet.New(), running: make(map[string]*node)}
		for id := int32(1); id <= voters; id++ {
			c.seeds = append(c.seeds, Seed{NodeID: id, Address: address(id)})
		}
		defer func() {
			c.net.HealAll()
			for _, n := range c.running {
				n.kill()
			}
		}()
		scenario(c)
	})
}

// node describes a node with an empty store: a controller if it is listed.
func (c *cluster) node(id int32) *node {
	return &node{c: c, store: NewMemory(), journal: &journal{gate: iolock.New()}, settings: Settings{
		NodeID: id, IsController: int(id) <= len(c.seeds), Seeds: slices.Clone(c.seeds),
		Endpoint: peer.Endpoint{Listener: "CONTROLLER", Address: address(id)}, ControllerListener: "CONTROLLER",
		Directory: directory(id), SnapshotEvery: 20,
	}}
}

// form starts the listed nodes and some learners, and lets them settle.
func (c *cluster) form(learners int) (nodes []*node) {
	c.Helper()
	for id := 1; id <= len(c.seeds)+learners; id++ {
		nodes = append(nodes, c.node(int32(id)).start())
	}
	c.awaitWhole(len(c.seeds), nodes...)
	return nodes
}

// awaitWhole waits until nodes know exactly each other, and voters of them vote.
func (c *cluster) awaitWhole(voters int, nodes ...*node) {
	c.Helper()
	for _, n := range nodes {
		n.await("a whole quorum", func(s Status) bool {
			voting := slices.DeleteFunc(slices.Clone(s.Members), func(m Member) bool { return !m.Voter })
			missing := slices.ContainsFunc(nodes, func(other *node) bool { return !s.includes(other.introduce()) })
			return s.Formed && s.CaughtUp && len(s.Members) == len(nodes) && len(voting) == voters && !missing
		})
	}
}

// leader waits until one of nodes is active.
func (c *cluster) leader(nodes ...*node) *node {
	c.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		synctest.Wait()
		for _, n := range nodes {
			if n.Status().Load().Active {
				return n
			}
		}
	}
	c.Fatal("no node became active")
	return nil
}

// expect checks that every running node has applied exactly entries, without
// letting any time pass.
func (c *cluster) expect(entries ...string) {
	c.Helper()
	synctest.Wait()
	for _, host := range slices.Sorted(maps.Keys(c.running)) {
		if got := c.running[host].journal.read(); !slices.Equal(got, entries) {
			c.Fatalf("%s applied %.20q, want %.20q", host, got, entries)
		}
	}
}

// within fails the test if step takes limit or longer.
func (c *cluster) within(limit time.Duration, what string, step func()) {
	c.Helper()
	began := time.Now()
	step()
	if took := time.Since(began); took >= limit {
		c.Errorf("%s took %v, want less than %v", what, took, limit)
	}
}

func (n *node) name() string { return strings.Split(n.settings.Endpoint.Address, ":")[0] }

func (n *node) at(host string) *node {
	n.settings.Endpoint.Address = host + ":9093"
	return n
}

func (n *node) start() *node {
	n.c.Helper()
	n.host = n.c.net.Host(n.name())
	listener, err := n.host.Listen(n.settings.Endpoint.Address)
	if err != nil {
		n.c.Fatal(err)
	}
	dial := func(ctx context.Context, to peer.Endpoint) (net.Conn, error) { return n.host.Dial(ctx, to.Address) }
	logger := zaptest.NewLogger(n.c.T, zaptest.Level(zap.InfoLevel)).Named(n.name())
	if n.Quorum, err = Start(n.settings, n.store, n.journal, dial, logger); err != nil {
		n.c.Fatal(err)
	}
	n.serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			n.serving.Go(func() { n.serve(conn) })
		}
	})
	n.c.running[n.name()] = n
	return n
}

func (n *node) serve(conn net.Conn) {
	defer conn.Close()
	for {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		r := kbin.Reader{Src: make([]byte, size)}
		if _, err := io.ReadFull(conn, r.Src); err != nil {
			return
		}
		request := &peer.Private{APIKey: r.Int16(), Version: r.Int16()}
		correlation, _ := r.Int32(), r.NullableString()
		request.Body = r.Src
		reply, err := n.Handle(n.ctx, request)
		if err != nil {
			return
		}
		if reply != nil {
			_, _ = conn.Write(kbin.AppendBytes(nil, append(kbin.AppendInt32(nil, correlation), reply.Body...)))
		}
	}
}

// kill ends the node without a word to its peers.
func (n *node) kill() {
	n.host.Kill()
	if err := n.Close(); err != nil {
		n.c.Error(err)
	}
	n.serving.Wait()
	delete(n.c.running, n.name())
}

// successor describes the next life of n, on a copy of its store.
func (n *node) successor() *node {
	next := n.c.node(n.settings.NodeID)
	next.settings, next.store = n.settings, n.store.(*Memory).Clone()
	return next
}

func (n *node) restart() *node {
	n.kill()
	return n.successor().start()
}

func (n *node) await(what string, ready func(Status) bool) Status {
	n.c.Helper()
	ctx, cancel := context.WithTimeout(n.ctx, patience)
	defer cancel()
	status, err := n.Status().Await(ctx, ready)
	if err != nil {
		synctest.Wait()
		if len(n.Failed()) > 0 {
			err = <-n.Failed()
		}
		n.c.Fatalf("%s waited in vain for %s: %v; %+v", n.name(), what, err, status)
	}
	return status
}

func isCaughtUp(s Status) bool { return s.CaughtUp }

func (n *node) write(entries ...string) {
	n.c.Helper()
	for _, entry := range entries {
		if err := <-n.offer(entry); err != nil {
			n.c.Fatalf("%s proposing %.20q: %v", n.name(), entry, err)
		}
	}
}

// offer proposes entry in the background.
func (n *node) offer(entry string) <-chan error {
	outcome, term := make(chan error, 1), n.Status().Load().Term
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_, err := n.Propose(ctx, term, []byte(entry))
		outcome <- err
	}()
	return outcome
}

// expectFailure waits for n to give up with a message that has all of words.
func (n *node) expectFailure(words ...string) {
	n.c.Helper()
	select {
	case err := <-n.Failed():
		expectWords(n.c.T, err, words...)
	case <-time.After(patience):
		n.c.Fatalf("%s did not fail: %+v", n.name(), n.Status().Load())
	}
	n.kill()
}

func expectWords(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got error %v, want one with %q", err, word)
		}
	}
}

func numbered(count int, padding int) (entries []string) {
	for i := range count {
		entries = append(entries, fmt.Sprint(i, strings.Repeat("x", padding)))
	}
	return entries
}
