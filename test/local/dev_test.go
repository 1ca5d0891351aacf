package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"highwater/test/proc"
)

// startDev returns each node's pid and address, and the directory that holds the data.
func startDev(t *testing.T, n *proc.Node, nodes int) (dev *proc.Process, pids []int, addresses []string, dir string) {
	dir = t.TempDir()
	cmd := exec.Command(n.Binary, "dev", "--any-ports", "--nodes", strconv.Itoa(nodes))
	cmd.Env = []string{"TMPDIR=" + dir, "KAFKA_NUM_PARTITIONS=ignored"}
	dev, err := proc.Spawn(cmd)
	must(t, err)
	t.Cleanup(dev.Kill)
	must(t, dev.AwaitOutput("Ctrl-C stops"))
	for _, row := range regexp.MustCompile(`(?m)^\d +(\d+) +(\S+) +http://`).FindAllStringSubmatch(dev.Output(), -1) {
		pid, _ := strconv.Atoi(row[1])
		pids, addresses = append(pids, pid), append(addresses, row[2])
	}
	if len(pids) != nodes {
		t.Fatalf("not %d nodes in %s", nodes, dev.Output())
	}
	return dev, pids, addresses, dir
}

func awaitGone(t *testing.T, pid int) {
	t.Helper()
	must(t, proc.Await(func() error {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // An orphan may never be reaped.
		if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) || strings.Contains(string(stat), ") Z ") {
			return nil
		}
		return fmt.Errorf("process %d lives on", pid)
	}))
}

func TestDevServesOutlivesANodeAndLeavesNothing(t *testing.T) {
	t.Parallel()
	n := proc.NewCluster(t, proc.Layout{Combined: 1}).Node(1)
	run(t, n, []string{"dev", "--nodes", "0"}, 2, "from 1 to")
	run(t, n, []string{"dev", "--any-ports", "--override", "log.dirs=" + t.TempDir()}, 1, "dev chooses log.dirs")

	dev, pids, addresses, dir := startDev(t, n, 3)
	run(t, n, []string{"topic", "create", "t", "--replication-factor", "3", "-b", addresses[0]}, 0)
	must(t, syscall.Kill(pids[2], syscall.SIGKILL))
	must(t, dev.AwaitOutput(fmt.Sprintf("Node 3 (pid %d) has ended", pids[2])))
	must(t, syscall.Kill(pids[1], syscall.SIGSTOP))
	must(t, syscall.Kill(dev.PID(), syscall.SIGINT))
	must(t, dev.Wait(proc.Patience))
	for _, pid := range pids {
		awaitGone(t, pid)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestNoNodeOutlivesAKilledDev(t *testing.T) {
	t.Parallel()
	dev, pids, _, _ := startDev(t, proc.NewCluster(t, proc.Layout{Combined: 1}).Node(1), 1)
	dev.Kill()
	awaitGone(t, pids[0])
}
