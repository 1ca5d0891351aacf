package process

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"highwater/test/proc"
)

// Each obstacle keeps a node from starting, and returns what the refusal must name.
var obstacles = map[string]func(*testing.T, *proc.Node) string{
	"a bad value":             setting("num.partitions", "many"),
	"an unknown role":         setting("process.roles", "broker,janitor"),
	"an unknown authorizer":   setting("authorizer.class.name", "com.example.Authorizer"),
	"a taken client port":     func(t *testing.T, n *proc.Node) string { return occupy(t, n.ClientAddress) },
	"a taken controller port": func(t *testing.T, n *proc.Node) string { return occupy(t, n.ControllerAddress) },
	"a taken HTTP port":       func(t *testing.T, n *proc.Node) string { return occupy(t, n.HTTPAddress) },

	"an unwritable directory": func(t *testing.T, n *proc.Node) string {
		must(t, os.Mkdir(n.LogDir(), 0o555))
		if os.Geteuid() == 0 {
			runAsNobody(t, n)
		}
		return n.LogDir()
	},
	"a file in place of the directory": func(t *testing.T, n *proc.Node) string {
		must(t, os.WriteFile(n.LogDir(), []byte("precious"), 0o644))
		return n.LogDir()
	},
	"another process's directory": func(t *testing.T, n *proc.Node) string {
		owner := startOwner(t, n)
		must(t, owner.Pause()) // so that it changes no file either
		return n.LogDir()
	},
	"another node's directory": func(t *testing.T, n *proc.Node) string {
		must(t, startOwner(t, n).Terminate())
		n.Settings["node.id"] = "2"
		n.Settings["controller.quorum.voters"] = "2@" + n.ControllerAddress
		return n.LogDir()
	},
	"another cluster's directory": func(t *testing.T, n *proc.Node) string {
		must(t, startOwner(t, n).Terminate())
		n.Settings["highwater.cluster.id"] = someClusterID
		return someClusterID
	},
	"Apache Kafka's directory": func(t *testing.T, n *proc.Node) string {
		formatAsKafka(t, n.LogDir())
		return n.LogDir()
	},
	"Apache Kafka's directory after a new one": func(t *testing.T, n *proc.Node) string {
		second := filepath.Join(n.Dir, "second")
		formatAsKafka(t, second)
		n.Settings["log.dirs"] += "," + second
		return second
	},
}

const someClusterID = "MkU3OEVBNTcwNTJENDM2Qg"

func TestARefusedStartSaysWhyInOneLineAndChangesNoFile(t *testing.T) {
	t.Parallel()
	for name, obstruct := range obstacles {
		t.Run(name, func(t *testing.T) {
			node := proc.NewCluster(t, oneNode).Nodes[0]
			culprit := obstruct(t, node)
			before := describeFiles(t, node.Dir)

			must(t, node.Start())
			var exit *exec.ExitError
			if err := node.Wait(proc.StopLimit); !errors.As(err, &exit) || exit.ExitCode() <= 0 {
				t.Errorf("the start ended with %v, want an exit status above 0", err)
			}
			if output := node.Output(); strings.Count(output, "\n") != 1 || !strings.Contains(output, culprit) {
				t.Errorf("want one line that names %s, got:\n%s", culprit, output)
			}
			if diff := cmp.Diff(before, describeFiles(t, node.Dir)); diff != "" {
				t.Errorf("files changed (-before +after):\n%s", diff)
			}
		})
	}
}

func setting(key, value string) func(*testing.T, *proc.Node) string {
	return func(_ *testing.T, n *proc.Node) string {
		n.Settings[key] = value
		return key
	}
}

func occupy(t *testing.T, address string) string {
	listener, err := net.Listen("tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return address
}

// startOwner serves n's log directory from another process, on other ports.
func startOwner(t *testing.T, n *proc.Node) *proc.Node {
	c := proc.StartCluster(t, proc.Layout{Combined: 1, Settings: map[string]string{"log.dirs": n.LogDir()}})
	createTopic(t, c, "precious", 1, 1, nil)
	return c.Nodes[0]
}

// runAsNobody makes permissions count, which they do not for root.
func runAsNobody(t *testing.T, n *proc.Node) {
	const nobody = 65534
	n.User = &syscall.Credential{Uid: nobody, Gid: nobody}

	program, err := os.ReadFile(n.Binary)
	must(t, err)
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755)) // the parent of all this test's directories
	n.Binary = filepath.Join(dir, "broker")
	// A child forked during the write would keep the file busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(n.Binary, program, 0o755))
}

// formatAsKafka lays out a directory as Kafka's own broker leaves it.
func formatAsKafka(t *testing.T, dir string) {
	for name, content := range map[string]string{
		"meta.properties": "#\ncluster.id=" + someClusterID + "\ndirectory.id=J8aAPcfLQt2bqs1JT_rMgQ\nnode.id=1\nversion=1\n",
		".lock":           "",
		"__cluster_metadata-0/00000000000000000000.log": "",
		"orders-0/00000000000000000000.log":             "precious",
	} {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// describeFiles notes every name below root, and each file's content and time.
func describeFiles(t *testing.T, root string) map[string]string {
	files := map[string]string{}
	must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			files[path] = "directory"
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = fmt.Sprintf("%v %v %x", info.Mode(), info.ModTime(), sha256.Sum256(content))
		return err
	}))
	return files
}
