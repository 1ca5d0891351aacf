package dirs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"highwater/internal/logstore/dirs"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

func identityText(format, node, cluster string) string {
	return "version=1\nhighwater.format.level=" + format + "\nnode.id=" + node + "\ndirectory.id=" + firstID.String() + "\ncluster.id=" + cluster + "\n"
}

// expectRefusal also checks that no file under root changed.
func expectRefusal(t *testing.T, disk vfs.FS, root string, s dirs.Settings, wants ...string) {
	t.Helper()
	before := files(t, disk, root)
	_, err := dirs.Claim(disk, s, zap.NewNop())
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Fatalf("got %v, want one line with %q", err, want)
		}
	}
	if diff := cmp.Diff(before, files(t, disk, root)); diff != "" {
		t.Fatalf("the refusal changed files:\n%s", diff)
	}
}

func TestADirectoryThatIsNotOursStopsTheStartUntouched(t *testing.T) {
	const kafkas = "#\n#Thu Jan 01 00:00:00 UTC 2026\ncluster.id=blue\ndirectory.id=AQAAAAAAAAAAAAAAAAAAAA\nnode.id=1\nversion=1\n"
	for name, c := range map[string]struct{ file, text, want string }{
		"Kafka's identity":     {"meta.properties", kafkas, "Apache Kafka"},
		"Kafka with ZooKeeper": {"meta.properties", "version=0\nbroker.id=1\n", "Apache Kafka"},
		"Kafka's metadata log": {"__cluster_metadata-0/quorum-state", "{}", "Apache Kafka"},
		"another node":         {"meta.properties", identityText("1", "2", "blue"), "node 2, but node.id is 1"},
		"another cluster":      {"meta.properties", identityText("1", "1", "green"), "cluster green, not to cluster blue"},
		"a newer format":       {"meta.properties", identityText("99", "1", "blue"), "format level 99"},
		"a damaged identity":   {"meta.properties", identityText("1", "x", "blue"), "damaged meta.properties"},
		"an empty identity":    {"meta.properties", "", "damaged meta.properties"},
		"logs of nobody's":     {"orders-0/00000000000000000000.log", "data", "no meta.properties"},
		"misplaced Raft state": {"highwater-metadata/raft.db", "data", "metadata.log.dir"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			fresh, taken := filepath.Join(root, "fresh"), filepath.Join(root, "taken")
			path := filepath.Join(taken, c.file)
			must(t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(c.text), 0o600))
			s := settings(fresh, taken)
			s.ClusterID = "blue"
			expectRefusal(t, vfs.OS, root, s, taken, c.want)

			lock, err := vfs.OS.Lock(taken)
			must(t, err)
			must(t, lock.Close())
		})
	}
}

func TestADirectoryInUseStopsTheStartUntilItIsClosed(t *testing.T) {
	root := t.TempDir()
	data := filepath.Join(root, "data")
	first := start(t, vfs.OS, data)
	commit(t, create(t, first, orders, firstID), "ab")
	expectRefusal(t, vfs.OS, root, settings(filepath.Join(root, "fresh"), data), data, "another process")

	must(t, first.Close(7))
	second := start(t, vfs.OS, data)
	equal(t, "clean epoch", second.CleanEpoch(), 7)
	equal(t, "records", letters(t, second.Log(orders)), "ab")
}

func TestAnUnwritableDirectoryThatTheNodeNeedsIsNamedWithTheUID(t *testing.T) {
	uid := fmt.Sprint("uid ", os.Geteuid())
	disk := memfs.New()
	must(t, disk.MkdirAll("/readonly"))
	failing(disk, memfs.OpCheckWritable, "/readonly", syscall.EACCES)
	expectRefusal(t, disk, "/", settings("/readonly", "/a"), "/readonly", uid, "permission denied")
	onlyLogDir := settings("/readonly/new/data")
	onlyLogDir.MetadataDir = "/a"
	expectRefusal(t, disk, "/", onlyLogDir, "/readonly/new/data", uid)

	root := t.TempDir()
	file := filepath.Join(root, "file")
	put(t, vfs.OS, file, "")
	expectRefusal(t, vfs.OS, root, settings(file, filepath.Join(root, "a")), file, "not a directory")
	expectRefusal(t, vfs.OS, root, settings(filepath.Join(file, "data")), file, "not a directory")
}

func TestDirectoriesThatDoNotBelongTogetherStopTheStart(t *testing.T) {
	disk := memfs.New()
	m := start(t, disk, "/a", "/b")
	commit(t, create(t, m, orders, firstID), "ab")
	must(t, m.Close(1))
	expectRefusal(t, disk, "/", settings("/a", "/b", "/a/"), "twice")

	twice := disk.Clone()
	put(t, twice, "/b/orders-0/00000000000000000000.log", "")
	expectRefusal(t, twice, "/", settings("/a", "/b"), "orders-0", "/a", "/b")

	put(t, disk, "/c/meta.properties", identityText("1", "1", "green"))
	expectRefusal(t, disk, "/", settings("/a", "/c"), "blue", "green")

	put(t, disk, "/c/meta.properties", files(t, disk, "/b")["/b/meta.properties"])
	expectRefusal(t, disk, "/", settings("/a", "/b", "/c"), "/c is a copy of /b")
}

func TestIdentityIsKeptAndAnotherClusterRefused(t *testing.T) {
	disk := memfs.New()
	first := claim(t, disk, settings("/a"))
	equal(t, "cluster id at first", first.ClusterID(), "")
	must(t, first.SetClusterID("blue"))

	disk = disk.PowerCut()
	second := claim(t, disk, settings("/a", "/b"))
	ids := second.DirectoryIDs()
	equal(t, "cluster id", second.ClusterID(), "blue")
	equal(t, "directory id", ids[0], first.DirectoryIDs()[0])
	if err := second.SetClusterID("green"); err == nil || !strings.Contains(err.Error(), "blue, not to cluster green") {
		t.Fatalf("got %v", err)
	}
	equal(t, "the new directory's identity", files(t, disk, "/b")["/b/meta.properties"],
		strings.Replace(identityText("1", "1", "blue"), firstID.String(), ids[1].String(), 1))
}

func TestOtherPeoplesFilesAreLeftAlone(t *testing.T) {
	disk := memfs.New()
	others := []string{"/a/lost+found/1", "/a/notes-1", "/a/backup/x", "/a/please-delete/x", "/a/orders-01/x"}
	for _, path := range others {
		put(t, disk, path, "kept")
	}
	m := start(t, disk, "/a")
	equal(t, "logs", len(m.Logs()), 0)
	must(t, m.Close(1))
	for _, path := range others {
		equal(t, path, files(t, disk, "/a")[path], "kept")
	}
}

func TestRaftStateLivesInTheMetadataDirectory(t *testing.T) {
	for want, s := range map[string]dirs.Settings{
		"/a/highwater-metadata": {LogDirs: []string{"/a", "/b"}},
		"/b/highwater-metadata": {LogDirs: []string{"/a", "/b"}, MetadataDir: "/b/"},
		"/m/highwater-metadata": {LogDirs: []string{"/a"}, MetadataDir: "/m"},
		"/c/highwater-metadata": {MetadataDir: "/c"},
	} {
		disk := memfs.New()
		m := claim(t, disk, s)
		if made := pathsEndingIn(t, disk.PowerCut(), dirs.RaftDirName); m.RaftDir() != want || !slices.Equal(made, []string{want}) {
			t.Errorf("RaftDir is %s, and %v were made; want %s", m.RaftDir(), made, want)
		}
		equal(t, "directory ids", len(m.DirectoryIDs()), len(s.LogDirs))
		must(t, m.Load(), m.Close(1))
	}
}

func TestAFirstStartCostsFiveSyncs(t *testing.T) {
	disk, syncs := memfs.New(), 0
	disk.SetHook(func(op memfs.Op) error {
		if op.Kind == memfs.OpSync || op.Kind == memfs.OpSyncDir {
			syncs++
		}
		return nil
	})
	create(t, start(t, disk, "/a"), orders, firstID)
	equal(t, "syncs", syncs, 5)
	disk.SetHook(nil)
}
