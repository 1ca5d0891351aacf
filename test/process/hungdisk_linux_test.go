package process

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"highwater/test/proc"
)

// blockOpens takes a lease on a file, so that another process that opens it hangs
// in the kernel until the returned file is closed.
func blockOpens(t *testing.T, path string) *os.File {
	file, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	// It is refused at the moments when the broker has the file open.
	must(t, proc.Await(func() error {
		_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
		return err
	}))
	return file
}

func TestOneDiskOfTwoHangsAndAnswersAgain(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 3, ExtraDisks: 1})
	node := c.Node(1)
	node.Settings["highwater.log.dir.hang.timeout.ms"] = "3000"
	must(t, c.Start())
	must(t, c.AwaitReady())
	admin := proc.Admin{Client: connect(t, c)}
	must(t, admin.CreateTopic(ledger, twoInSync, allThree, allThree))
	w := startWorkload(t, c, ledger, 2)
	w.awaitProgress(t)

	disk := node.LogDirs()[1]
	hung, kept := int32(0), int32(1)
	if slices.Contains(node.DirsHolding(ledger, kept), disk) {
		hung, kept = kept, hung
	}
	lease := blockOpens(t, filepath.Join(disk, "meta.properties"))
	must(t, admin.AwaitPlacement(ledger, hung, proc.Placement{Leader: 2, Replicas: allThree, ISR: []int32{2, 3}}))
	w.awaitProgress(t)
	must(t, admin.AwaitPlacement(ledger, kept, proc.Placement{Leader: 1, Replicas: allThree, ISR: allThree}))

	must(t, lease.Close())
	must(t, admin.AwaitPlacement(ledger, hung, proc.Placement{Leader: 2, Replicas: allThree, ISR: allThree}))
	w.finishAndVerify(t, c)
	awaitIdenticalReplicas(t, c, ledger)
}
