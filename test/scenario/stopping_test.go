package scenario

import (
	"strings"
	"testing"
	"time"

	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
)

func TestNodeStopsWhenTerminatedDuringRecovery(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2, 3})
		topic.Write("a")
		n := c.Node(3)
		n.Kill()
		recovering := make(chan struct{})
		n.Disk.SetHook(func(op memfs.Op) error {
			if strings.HasPrefix(op.Path, topic.Dir()+"/") && strings.HasSuffix(op.Path, ".log") {
				<-recovering
			}
			return nil
		})
		n.Start()
		time.Sleep(time.Second)
		n.BeginTerminate()
		time.Sleep(time.Millisecond)
		close(recovering)
		c.Await("the node to exit", func() bool { exited, _ := n.Reap(); return exited })
	})
}
