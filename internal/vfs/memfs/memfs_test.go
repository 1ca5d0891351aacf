package memfs_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, fsys vfs.FS, name, text string) vfs.File {
	t.Helper()
	file, err := fsys.Create(name)
	must(t, err)
	_, err = file.WriteAt([]byte(text), 0)
	must(t, err)
	return file
}

// tree renders all under dir on one line.
func tree(t *testing.T, fsys vfs.FS, dir string) string {
	t.Helper()
	entries, err := fsys.List(dir)
	must(t, err)
	var parts []string
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name)
		if entry.IsDir {
			parts = append(parts, entry.Name+"{"+tree(t, fsys, name)+"}")
			continue
		}
		data, err := vfs.ReadFile(fsys, name)
		must(t, err)
		parts = append(parts, entry.Name+"="+string(data))
	}
	return strings.Join(parts, " ")
}

func expectTree(t *testing.T, fsys vfs.FS, want string) {
	t.Helper()
	if got := tree(t, fsys, "/"); got != want {
		t.Fatalf("the filesystem holds %q, want %q", got, want)
	}
}

func outcome(err error) string {
	for _, known := range []error{nil, io.EOF, fs.ErrNotExist, fs.ErrExist, fs.ErrClosed, vfs.ErrLocked} {
		if errors.Is(err, known) {
			return fmt.Sprint(known)
		}
	}
	return "another error"
}

// history runs random operations under root and returns all that they showed.
func history(t *testing.T, fsys vfs.FS, root string, seed uint64) (seen []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	paths := []string{"a", "b", "c", "a/a", "a/b", "b/a"}
	files := []vfs.File{write(t, fsys, filepath.Join(root, "c"), "first")}
	for range 150 {
		name, other := paths[random.IntN(len(paths))], paths[random.IntN(len(paths))]
		path, file := filepath.Join(root, name), files[random.IntN(len(files))]
		at, data := random.Int64N(20), []byte("0123456789")[random.IntN(10):]
		var result any
		var err error
		step := random.IntN(13)
		switch step {
		case 0, 1:
			if file, err = []func(string) (vfs.File, error){fsys.Create, fsys.Open}[step](path); err == nil {
				files = append(files, file)
			}
		case 2:
			err = fsys.Remove(path)
		case 3:
			err = fsys.RemoveAll(path)
		case 4:
			result = fsys.Rename(path, filepath.Join(root, other)) == nil
		case 5:
			err = fsys.MkdirAll(path)
		case 6:
			var entry vfs.Entry
			entry, err = fsys.Stat(path)
			result = fmt.Sprint(entry.Name, entry.Size, entry.IsDir)
		case 7:
			result, err = file.WriteAt(data, at)
		case 8:
			result, err = file.ReadAt(data, at)
		case 9:
			err = file.Truncate(at)
		case 10:
			result, err = file.Size()
		case 11:
			_, err = fsys.List(path)
		case 12:
			err = file.Close()
		}
		seen = append(seen, fmt.Sprintf("%d %s %s: %v %q %s; %q", step, name, other, result, data, outcome(err), tree(t, fsys, root)))
	}
	for _, file := range files {
		seen = append(seen, outcome(file.Close()))
	}
	return seen
}

func TestRandomHistoriesLookTheSameAsOnTheRealFilesystem(t *testing.T) {
	for seed := range uint64(30) {
		memory := memfs.New()
		if diff := cmp.Diff(history(t, vfs.OS, t.TempDir(), seed), history(t, memory, "/", seed)); diff != "" {
			t.Fatalf("seed %d (-real +memory):\n%s", seed, diff)
		}
		if open := memory.OpenFiles(); open != 0 {
			t.Fatalf("%d files count as open", open)
		}
	}
}

func TestALockExcludesOthersAndCreatesNoFile(t *testing.T) {
	for dir, fsys := range map[string]vfs.FS{t.TempDir(): vfs.OS, "/": memfs.New()} {
		lock, err := fsys.Lock(dir)
		must(t, err)
		if _, err := fsys.Lock(dir); !errors.Is(err, vfs.ErrLocked) {
			t.Fatalf("a second lock gave %v", err)
		}
		must(t, fsys.CheckWritable(dir))
		if left := tree(t, fsys, dir); left != "" {
			t.Fatalf("locking left %q", left)
		}
		must(t, lock.Close())
		lock, err = fsys.Lock(dir)
		must(t, err)
		must(t, lock.Close())
	}
}

func TestUsageIsWithinTheVolume(t *testing.T) {
	for dir, fsys := range map[string]vfs.FS{t.TempDir(): vfs.OS, "/": memfs.New()} {
		must(t, vfs.ReplaceFile(fsys, filepath.Join(dir, "f"), []byte("x")))
		if total, usable, err := fsys.Usage(dir); err != nil || usable <= 0 || usable > total {
			t.Fatalf("%s: %d of %d usable, %v", dir, usable, total, err)
		}
	}
}

func TestRealFilesOfferTheirDescriptor(t *testing.T) {
	file := write(t, vfs.OS, filepath.Join(t.TempDir(), "f"), "")
	if _, ok := file.(syscall.Conn); !ok {
		t.Errorf("%T is no syscall.Conn", file)
	}
	must(t, file.Close())
}

func TestNamesAndContentsBecomeDurableSeparately(t *testing.T) {
	disk := memfs.New()
	must(t, disk.MkdirAll("d"))
	must(t, write(t, disk, "d/synced", "kept").Sync())
	write(t, disk, "d/unsynced", "lost")
	must(t, disk.SyncDir("d"))
	expectTree(t, disk.PowerCut(), "")

	must(t, disk.SyncDir("/"))
	must(t, disk.Rename("d/synced", "d/moved"))
	must(t, disk.Remove("d/unsynced"))
	expectTree(t, disk.PowerCut(), "d{synced=kept unsynced=}")

	must(t, disk.SyncDir("d"))
	expectTree(t, disk.PowerCut(), "d{moved=kept}")
}

func TestAPowerCutUndoesOverwritesAndTruncation(t *testing.T) {
	disk := memfs.New()
	file := write(t, disk, "f", "abcdef")
	must(t, errors.Join(file.Sync(), disk.SyncDir("/"), file.Truncate(2)))
	_, err := file.WriteAt([]byte("XY"), 1)
	must(t, err)
	expectTree(t, disk, "f=aXY")
	expectTree(t, disk.PowerCut(), "f=abcdef")
}

func TestACloneIsIndependentUnlockedAndStillUnsynced(t *testing.T) {
	disk := memfs.New()
	file := write(t, disk, "f", "data")
	_, err := disk.Lock("/")
	must(t, err)
	clone := disk.Clone()
	must(t, errors.Join(file.Truncate(1), file.Sync(), disk.SyncDir("/")))

	expectTree(t, clone, "f=data")
	expectTree(t, clone.PowerCut(), "")
	must(t, clone.SyncDir("/"))
	expectTree(t, clone.PowerCut(), "f=")
	_, err = clone.Lock("/")
	must(t, err)
}

func TestARandomPowerCutKeepsWhatWasSyncedAndTearsTheRest(t *testing.T) {
	disk := memfs.New()
	file := write(t, disk, "f", "synced")
	must(t, errors.Join(file.Sync(), disk.SyncDir("/")))
	_, err := file.WriteAt([]byte(strings.Repeat("x", 2000)), 6)
	must(t, err)

	var short, holed, whole bool
	for seed := range uint64(100) {
		got := tree(t, disk.PowerCutRandom(rand.New(rand.NewPCG(seed, 0))), "/")
		if !strings.HasPrefix(got, "f=synced") {
			t.Fatalf("seed %d left %q", seed, got)
		}
		short = short || len(got) < 2000
		holed = holed || strings.Contains(got, "\x00x")
		whole = whole || strings.Count(got, "x") == 2000
	}
	if !short || !holed || !whole {
		t.Fatalf("short: %t, with a hole: %t, whole: %t; want each", short, holed, whole)
	}
}

func TestReplaceFileLeavesOldOrNewAtEveryStep(t *testing.T) {
	disk := memfs.New()
	must(t, vfs.EnsureDir(disk, "a/b"))
	must(t, vfs.ReplaceFile(disk, "a/b/f", []byte("old")))
	random := rand.New(rand.NewPCG(1, 0))
	disk.SetHook(func(op memfs.Op) error {
		for range 50 {
			data, err := vfs.ReadFile(disk.PowerCutRandom(random), "a/b/f")
			if text := string(data); text != "old" && text != "newer" {
				t.Fatalf("a power cut before %s left %q, %v", op.Kind, text, err)
			}
		}
		return nil
	})
	must(t, vfs.ReplaceFile(disk, "a/b/f", []byte("newer")))
	expectTree(t, disk.PowerCut(), "a{b{f=newer}}")
}

func TestAHookFailsAnOperationBeforeItHasAnEffect(t *testing.T) {
	disk := memfs.New()
	file := write(t, disk, "f", "old")
	disk.SetHook(func(op memfs.Op) error {
		if op == (memfs.Op{Kind: memfs.OpWrite, Path: "f", Bytes: 5}) {
			return syscall.ENOSPC
		}
		return nil
	})
	if n, err := file.WriteAt([]byte("newer"), 0); n != 0 || !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("wrote %d bytes, %v", n, err)
	}
	expectTree(t, disk, "f=old")
}
