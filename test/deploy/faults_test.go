package deploy

import (
	"bytes"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/record/recordtest"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
	"highwater/test/pki"
	"highwater/test/secure"
)

// A story prepares a healthy cluster and hands its fault to observe, which
// scrapes before and after. Then it undoes what the harness cannot.
type story func(t *testing.T, c *cluster.Cluster, observe func(strike func()))

var faults = map[string]struct {
	nodes    int32
	settings []string
	story    story
	alerts   []string
}{
	"a node dies": {3, nil, killANode, []string{
		"HighwaterNodeDown", "HighwaterBrokerFenced", "HighwaterPartitionsOffline", "HighwaterPartitionsUnderMinISR", "HighwaterPartitionsUnderReplicated",
	}},
	"the quorum is lost":      {3, nil, killTwoNodes, []string{"HighwaterNoActiveController", "HighwaterNodeNotReady"}},
	"a stale replica leads":   {3, nil, electUncleanly, []string{"HighwaterUncleanElection", "HighwaterCommittedRecordsDropped"}},
	"a volume fills":          {1, nil, fillTheVolume, []string{"HighwaterDiskFilling", "HighwaterDiskFull"}},
	"a disk hangs":            {1, spareDisk, hangTheDisk, []string{"HighwaterDiskHung"}},
	"a disk fails":            {1, spareDisk, failTheDisk, []string{"HighwaterDiskFailed"}},
	"the only copy rots":      {1, nil, spoilTheOnlyCopy, []string{"HighwaterRecordsDamaged"}},
	"one copy of two rots":    {3, nil, spoilOneCopy, []string{"HighwaterReplicaRepaired"}},
	"a compacted log rots":    {1, nil, spoilACompactedLog, []string{"HighwaterCompactionFailing"}},
	"records are too large":   {1, nil, writeTooMuch, []string{"HighwaterWritesFailing"}},
	"a follower is far away":  {3, nil, delayAFollower, []string{"HighwaterWritesSlow"}},
	"a consumer stops":        {1, nil, stopConsuming, []string{"HighwaterGroupLagging"}},
	"a certificate runs out":  {1, nil, shortenTheCertificate, []string{"HighwaterCertificateExpiring"}},
	"a transaction is let be": {1, []string{"transaction.max.timeout.ms=3600000"}, abandonATransaction, []string{"HighwaterTransactionStuck"}},
}

// A broker's first log goes to the first directory.
var spareDisk = []string{"log.dirs=" + cluster.DataDir + ",/spare", "metadata.log.dir=/meta"}

func killANode(_ *testing.T, c *cluster.Cluster, observe func(func())) {
	c.CreateTopic("alone", []int32{3}).Write("a")
	c.CreateTopic("pair", []int32{1, 3}, "min.insync.replicas=2").Write("a")
	observe(c.Node(3).Kill)
}

func killTwoNodes(_ *testing.T, c *cluster.Cluster, observe func(func())) {
	active := c.Controller()
	observe(func() {
		for _, n := range c.Nodes() {
			if n != active {
				n.Kill()
			}
		}
	})
}

func electUncleanly(_ *testing.T, c *cluster.Cluster, observe func(func())) {
	// The controller stays up, so that its counter does.
	active := c.Controller().ID
	complete, stale := active%3+1, (active+1)%3+1
	topic := c.CreateTopic("t", []int32{complete, stale}, "unclean.leader.election.enable=true")
	topic.Write("kept")
	observe(func() {
		c.Node(stale).IsolateFromNodes()
		topic.AwaitISR(complete)
		topic.Offer(complete, 1, "lost").Want(nil)
		c.Node(complete).IsolateFromNodes()
		c.Net.Heal(cluster.Host(stale), cluster.Host(active))
		topic.AwaitLeader(stale)
		c.Heal()
	})
}

func fillTheVolume(t *testing.T, c *cluster.Cluster, observe func(func())) {
	disk := c.Node(1).Disk
	c.CreateTopic("t", []int32{1}).Write("a")
	observe(func() {
		disk.SetCapacity(24 << 20) // The ballast takes 16 MiB of it.
		_, free, err := disk.Usage("/")
		must(t, err)
		hog, err := disk.Create("/hog")
		must(t, err)
		must(t, errors.Join(vfs.Occupy(hog, free-1<<20), hog.Close()))
	})
	must(t, disk.Remove("/hog"))
	time.Sleep(5 * time.Second) // Until the volume has been measured again.
}

func onTheFirstDisk(c *cluster.Cluster, do func() error) {
	c.Node(1).Disk.SetHook(func(op memfs.Op) error {
		if strings.HasPrefix(op.Path, cluster.DataDir) {
			return do()
		}
		return nil
	})
}

func hangTheDisk(_ *testing.T, c *cluster.Cluster, observe func(func())) {
	topic, answered := c.CreateTopic("t", []int32{1}), make(chan struct{})
	defer close(answered)
	topic.Write("a")
	observe(func() {
		onTheFirstDisk(c, func() error { <-answered; return nil })
		topic.Offer(1, -1, "stuck")
	})
}

func failTheDisk(_ *testing.T, c *cluster.Cluster, observe func(func())) {
	topic := c.CreateTopic("t", []int32{1})
	topic.Write("a")
	observe(func() {
		onTheFirstDisk(c, func() error { return syscall.EIO })
		topic.Offer(1, -1, "refused").Want(kerr.KafkaStorageError)
	})
	c.Node(1).Kill()
}

// spoil changes a byte of a replica's value "spoiled", and restarts its node, which then checks its logs.
func spoil(t *testing.T, n *cluster.Node, topic *cluster.Topic) {
	n.Terminate()
	name := path.Join(topic.Dir(), "00000000000000000000.log")
	data, err := vfs.ReadFile(n.Disk, name)
	must(t, err)
	must(t, vfs.SwapFile(n.Disk, name, bytes.Replace(data, []byte("spoiled"), []byte("spoilex"), 1)))
	n.Start()
}

func spoilTheOnlyCopy(t *testing.T, c *cluster.Cluster, observe func(func())) {
	topic := c.CreateTopic("t", []int32{1})
	topic.Write("before", "spoiled", "after")
	observe(func() { spoil(t, c.Node(1), topic) })
	topic.Delete()
}

func spoilOneCopy(t *testing.T, c *cluster.Cluster, observe func(func())) {
	topic := c.CreateTopic("t", []int32{1, 2})
	topic.Write("before", "spoiled", "after")
	observe(func() { spoil(t, c.Node(2), topic) })
}

func spoilACompactedLog(t *testing.T, c *cluster.Cluster, observe func(func())) {
	topic := c.CreateTopic("t", []int32{1}, "cleanup.policy=compact", "min.compaction.lag.ms=10000", "max.compaction.lag.ms=20000")
	client := c.Client()
	for _, value := range []string{"before", "spoiled", "after"} {
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: []byte("key"), Value: []byte(value)}).FirstErr())
	}
	observe(func() { spoil(t, c.Node(1), topic) })
	topic.Delete()
}

func writeTooMuch(_ *testing.T, c *cluster.Cluster, observe func(func())) {
	topic := c.CreateTopic("t", []int32{1}, "max.message.bytes=200")
	topic.Write("a")
	observe(func() {
		for range 100 {
			topic.Offer(1, -1, strings.Repeat("x", 200)).Want(kerr.MessageTooLarge)
		}
	})
}

func delayAFollower(_ *testing.T, c *cluster.Cluster, observe func(func())) {
	topic := c.CreateTopic("t", []int32{1, 2})
	topic.Write("quick")
	observe(func() {
		c.Net.Delay(cluster.Host(1), cluster.Host(2), 1500*time.Millisecond)
		topic.Write("slow")
	})
}

func stopConsuming(t *testing.T, c *cluster.Cluster, observe func(func())) {
	topic := c.CreateTopic("t", []int32{1})
	topic.Write("read")
	var offsets kadm.Offsets
	offsets.AddOffset("t", 0, 1, -1)
	must(t, kadm.NewClient(c.Client()).CommitAllOffsets(t.Context(), "g", offsets))
	observe(func() {
		topic.OfferBatch(1, 1, recordtest.Batch(slices.Repeat([]string{"unread"}, 10_001)...)).Want(nil)
	})
	topic.Delete()
}

func abandonATransaction(t *testing.T, c *cluster.Cluster, observe func(func())) {
	topic := c.CreateTopic("t", []int32{1})
	observe(func() {
		client := c.Client(kgo.TransactionalID("p"), kgo.TransactionTimeout(time.Hour))
		must(t, client.BeginTransaction())
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr())
		client.Close()
		time.Sleep(21 * time.Minute)
	})
	topic.Delete()
}

func shortenTheCertificate(t *testing.T, c *cluster.Cluster, observe func(func())) {
	ca, n := pki.New("ca"), c.Node(1)
	stores := ca.Settings(t, pki.PEM, ca.Issue("CN=node"))
	n.Terminate()
	n.Settings = append(secure.Lines(stores), "listeners=PLAINTEXT://node1:9092,CONTROLLER://node1:9093,SSL://node1:9094")
	n.Start()
	c.AwaitReady()
	observe(func() {
		brief := ca.IssueBetween(time.Now(), time.Now().Add(13*24*time.Hour), "CN=node")
		must(t, os.WriteFile(stores["ssl.keystore.location"], brief.KeyStore(pki.PEM), 0o600))
	})
}
