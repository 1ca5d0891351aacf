package vfs

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestUncachedReadsAnyRangeByDirectIO(t *testing.T) {
	content := make([]byte, 3*directAlignment+77)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	file, err := OS.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteAt(content, 0); err != nil {
		t.Fatal(err)
	}
	reader := Uncached(file)
	_, direct := reader.(*directReader) // Not every filesystem offers it.
	for _, at := range []int{0, 1, directAlignment - 1, directAlignment, len(content) - 10, len(content)} {
		for _, length := range []int{1, 10, directAlignment, 2*directAlignment + 1} {
			got, want := make([]byte, length), content[at:min(at+length, len(content))]
			n, err := reader.ReadAt(got, int64(at))
			if !bytes.Equal(got[:n], want) || n == length && err != nil || n < length && !errors.Is(err, io.EOF) {
				t.Errorf("a read of %d bytes at %d gave %d, and %v", length, at, n, err)
			}
		}
	}
	if flags, err := unix.FcntlInt(file.(osFile).Fd(), unix.F_GETFL, 0); err != nil || direct && flags&unix.O_DIRECT == 0 {
		t.Errorf("the reads fell back on the page cache: flags %#x, %v", flags, err)
	}
}
