package memfs_test

import (
	"errors"
	"syscall"
	"testing"

	"highwater/internal/vfs/memfs"
)

func TestTornWriteFailsAfterItsFirstBytes(t *testing.T) {
	disk := memfs.New()
	file := write(t, disk, "/f", "ab")
	disk.SetHook(func(memfs.Op) error { return memfs.Torn{Bytes: 2, Err: syscall.EIO} })
	n, err := file.WriteAt([]byte("cdef"), 2)
	disk.SetHook(nil)
	if got := tree(t, disk, "/"); n != 2 || !errors.Is(err, syscall.EIO) || got != "f=abcd" {
		t.Fatalf("wrote %d bytes with error %v, leaving %s", n, err, got)
	}
}
