package process

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestAFlippedByteIsRepairedOnAFollowerAndOnALeader(t *testing.T) {
	t.Parallel()
	const records = 12
	c := proc.StartCluster(t, proc.Layout{Combined: 3})
	client := connect(t, c)
	admin := proc.Admin{Client: client}
	must(t, admin.CreateTopic(ledger, map[string]string{"min.insync.replicas": "2", "segment.bytes": "1048576"}, allThree, allThree))
	for partition := range int32(2) {
		for range records {
			value := make([]byte, 200<<10)
			_, _ = rand.Read(value) // So that no codec shrinks it.
			must(t, client.ProduceSync(patiently(t), &kgo.Record{Topic: ledger, Partition: partition, Value: value}).FirstErr())
		}
	}
	var sound [2][]byte
	for partition := range int32(2) {
		var err error
		sound[partition], err = c.Node(2).LogBytes(ledger, partition)
		must(t, err)
	}

	// Node 3 follows partition 0, and is stopped. Node 1 leads partition 1, and is not.
	follower, leader := c.Node(3), c.Node(1)
	must(t, follower.Terminate())
	flipSealedByte(t, follower, 0)
	flipSealedByte(t, leader, 1)
	must(t, follower.Start())

	for _, n := range []*proc.Node{follower, leader} {
		must(t, n.AwaitOutput("repaired a damaged replica")) // Scraping for so long would cost more than all the rest.
		must(t, proc.Await(func() error {
			if repairs, err := n.Metric("highwater_replica_repairs_total"); err != nil || repairs != 1 {
				return fmt.Errorf("node %d has made %v repairs (%w)", n.ID, repairs, err)
			}
			return nil
		}))
	}
	must(t, admin.AwaitPlacement(ledger, 1, proc.Placement{Leader: 2, Replicas: allThree, ISR: allThree}))
	must(t, c.AwaitReady())
	for partition := range int32(2) {
		for _, n := range c.Nodes {
			stored, err := n.LogBytes(ledger, partition)
			if must(t, err); !bytes.Equal(stored, sound[partition]) {
				t.Errorf("node %d's bytes of partition %d differ from those that were written", n.ID, partition)
			}
		}
		if got := readAll(t, c, ledger, partition); len(got) != records {
			t.Errorf("partition %d has %d records, want %d", partition, len(got), records)
		}
	}
}

func flipSealedByte(t *testing.T, n *proc.Node, partition int32) {
	t.Helper()
	segments, err := n.PartitionFiles(ledger, partition, ".log")
	if must(t, err); len(segments) < 2 {
		t.Fatalf("no segment is sealed: %v", segments)
	}
	file, err := os.OpenFile(segments[0], os.O_RDWR, 0)
	must(t, err)
	const position = 300 << 10
	var one [1]byte
	_, err = file.ReadAt(one[:], position)
	must(t, err)
	_, err = file.WriteAt([]byte{^one[0]}, position)
	must(t, errors.Join(err, file.Close()))
}
