package scenario

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
)

// The mistakes that people commonly make with a Kafka container.

const imageVolume = "/var/lib/kafka/data"

// oneContainer sets one variable and those in words. The rest is the image's.
func oneContainer(words string) cluster.Shape {
	return cluster.Containers(services("kafka", "KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka:9092 "+words, 1)...)
}

func wantRefusalNaming(t *testing.T, n *cluster.Node, culprits ...string) {
	t.Helper()
	err := n.TryStart()
	for _, culprit := range culprits {
		if err == nil || !strings.Contains(err.Error(), culprit) {
			t.Errorf("got %v, want a refusal that names %s", err, culprit)
		}
	}
}

func TestEveryAdvertisedAddressIsLogged(t *testing.T) {
	shape := cluster.Containers(services("kafka-#", apacheCombined+"2@kafka-2:9093", 2)...)
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		for _, address := range []string{"kafka-2:19092", "localhost:29092", "kafka-2:9093"} {
			if !c.Logged(`"advertised": "` + address) {
				t.Errorf("%s was not logged", address)
			}
		}
	})
}

func TestOneContainerServesGroupsWithNoReplicationFactorSet(t *testing.T) {
	cluster.Run(t, oneContainer(""), func(t *testing.T, c *cluster.Cluster) {
		passThroughAGroup(t, c, c.CreateTopic("orders", []int32{1}))
	})
}

func TestLostAndFoundInANewVolumeIsLeftAlone(t *testing.T) {
	cluster.Run(t, oneContainer(""), func(t *testing.T, c *cluster.Cluster) {
		const lost = imageVolume + "/lost+found"
		n := c.Node(1)
		n.Wipe()
		if err := n.Disk.MkdirAll(lost); err != nil {
			t.Fatal(err)
		}
		n.Disk.SetHook(func(op memfs.Op) error {
			if strings.HasPrefix(op.Path, lost) {
				return syscall.EACCES // It is root's.
			}
			return nil
		})
		n.Start()
		c.AwaitReady()
		c.CreateTopic("orders", []int32{1}).Write("first")
		n.Terminate()
		n.Start()
		c.AwaitReady()
		n.Disk.SetHook(nil)
		if _, err := n.Disk.Stat(lost); err != nil {
			t.Error(err)
		}
	})
}

func TestAKeptVolumeKeepsItsClusterIDAndRefusesAnother(t *testing.T) {
	cluster.Run(t, oneContainer("CLUSTER_ID=$ID"), func(t *testing.T, c *cluster.Cluster) {
		topic, n := c.CreateTopic("orders", []int32{1}), c.Node(1)
		topic.Write("first")
		n.Terminate()

		advertised := n.Environ[0]
		n.Environ = []string{advertised, "KAFKA_KRAFT_CLUSTER_ID=newly-generated"}
		wantRefusalNaming(t, n, composeClusterID, "newly-generated")

		n.Environ = []string{advertised}
		n.Start()
		c.AwaitReady()
		topic.Want("first")
		if stored, err := vfs.ReadFile(n.Disk, imageVolume+"/meta.properties"); n.Quorum().ClusterID != composeClusterID || !strings.Contains(string(stored), composeClusterID) {
			t.Errorf("the node is in cluster %q, and stores %q (%v)", n.Quorum().ClusterID, stored, err)
		}
	})
}

func TestAnUnwritableVolumeIsNamedWithTheUID(t *testing.T) {
	cluster.Run(t, oneContainer(""), func(t *testing.T, c *cluster.Cluster) {
		n := c.Node(1)
		n.Terminate()
		n.Disk.SetHook(func(op memfs.Op) error {
			if op.Kind.Mutates() || op.Kind == memfs.OpCheckWritable {
				return syscall.EACCES
			}
			return nil
		})
		wantRefusalNaming(t, n, imageVolume, fmt.Sprint("uid ", os.Geteuid()))
	})
}
