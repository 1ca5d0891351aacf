package server

import (
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"highwater/internal/vfs"
)

// countingFile counts the bytes that are copied out of a file.
type countingFile struct {
	vfs.File
	copied atomic.Int64
}

func (f *countingFile) ReadAt(p []byte, offset int64) (int, error) {
	f.copied.Add(int64(len(p)))
	return f.File.ReadAt(p, offset)
}

// sendableFile also has a descriptor.
type sendableFile struct {
	*countingFile
	syscall.Conn
}

type testRegion struct {
	file            vfs.File
	offset, length  int
	changed, failed atomic.Bool
}

func (r *testRegion) Len() int                { return r.length }
func (r *testRegion) File() (vfs.File, int64) { return r.file, int64(r.offset) }
func (r *testRegion) Intact() bool            { return !r.changed.Load() }

func (r *testRegion) ReadFailed(err error) error {
	r.failed.Store(true)
	return err
}

// bothWays runs a test on a file that can be sent, and on one that must be copied.
func bothWays(t *testing.T, content []byte, test func(t *testing.T, file vfs.File, copied *atomic.Int64, sendable bool)) {
	for _, sendable := range []bool{true, false} {
		t.Run(fmt.Sprint("sendable=", sendable), func(t *testing.T) {
			onDisk, err := vfs.OS.Create(filepath.Join(t.TempDir(), "records"))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = onDisk.Close() })
			if _, err := onDisk.WriteAt(content, 0); err != nil {
				t.Fatal(err)
			}
			counting := &countingFile{File: onDisk}
			var file vfs.File = counting
			if sendable {
				file = sendableFile{counting, onDisk.(syscall.Conn)}
			}
			test(t, file, &counting.copied, sendable && runtime.GOOS == "linux")
		})
	}
}

// replyWith makes the custom reply each region followed by the separator.
func (f *fixture) replyWith(separator string, regions ...*testRegion) {
	f.encode.Store(new(func(out *Output) error {
		for _, region := range regions {
			if err := out.AppendRegion(region); err != nil {
				return err
			}
			out.B = append(out.B, separator...)
		}
		return nil
	}))
}

func TestRegionsArriveWholeAndLargeOnesAreNotCopied(t *testing.T) {
	content := body(0, 12<<20)
	bothWays(t, content, func(t *testing.T, file vfs.File, copied *atomic.Int64, sendable bool) {
		f := start(t, roomy)
		c := f.dial()
		for _, separator := range []string{"", "|"} {
			var regions []*testRegion
			var want []byte
			for i, length := range []int{0, 1, 10 << 20, sendfileBytes - 1, sendfileBytes, 1 << 20} {
				regions = append(regions, &testRegion{file: file, offset: 1000 * i, length: length})
				want = append(append(want, content[1000*i:][:length]...), separator...)
			}
			f.replyWith(separator, regions...)
			c.send(frame(keyBulk, 1, body(doEcho, 5)), frame(keyControl, 2, []byte{doCustom}), frame(keyBulk, 3, body(doEcho, 5)))
			c.expect(1, body(doEcho, 5))
			c.expect(2, want)
			c.expect(3, body(doEcho, 5))
		}
		if sendable && copied.Load() > 2*sendfileBytes+1 {
			t.Errorf("%d bytes were copied", copied.Load())
		}
	})
}

func TestManySmallRegionsAreNotAllHeldInMemory(t *testing.T) {
	content := body(0, 1000)
	bothWays(t, content, func(t *testing.T, file vfs.File, copied *atomic.Int64, sendable bool) {
		f := start(t, roomy)
		var regions []*testRegion
		var want []byte
		for range 1000 {
			regions, want = append(regions, &testRegion{file: file, length: len(content)}), append(want, content...)
		}
		f.replyWith("", regions...)
		c := f.dial()
		c.send(frame(keyControl, 1, []byte{doCustom}))
		c.expect(1, want)
		if sendable && copied.Load() > copyBytes {
			t.Errorf("%d bytes were copied", copied.Load())
		}
	})
}

func TestARegionThatChangesMidSendAbortsTheReply(t *testing.T) {
	const length = 16 << 20 // more than the sockets buffer
	bothWays(t, make([]byte, length), func(t *testing.T, file vfs.File, _ *atomic.Int64, _ bool) {
		for _, changing := range []int{0, 1} {
			f := start(t, roomy)
			regions := []*testRegion{{file: file, length: sendfileBytes}, {file: file, length: length}}
			f.replyWith("", regions...)
			c := f.dial()
			c.send(frame(keyControl, 1, []byte{doCustom}))
			if _, err := io.ReadFull(c, make([]byte, 8+sendfileBytes+1)); err != nil {
				t.Fatal(err)
			}
			regions[changing].changed.Store(true)
			if rest := c.rest(); len(rest) >= length-1 {
				t.Errorf("the whole reply arrived, though region %d changed", changing)
			}
			if !strings.Contains(f.reasons(), "truncated") {
				t.Errorf("the log says %q", f.reasons())
			}
		}
	})
}

func TestAChangedOrShortRegionIsNeverAWholeReply(t *testing.T) {
	bothWays(t, make([]byte, 100_000), func(t *testing.T, file vfs.File, _ *atomic.Int64, _ bool) {
		changed := &testRegion{file: file, length: 10}
		changed.changed.Store(true)
		for _, region := range []*testRegion{changed, {file: file, offset: 99_999, length: 10}, {file: file, length: 200_000}} {
			f := start(t, roomy)
			f.replyWith("|", region)
			c := f.dial()
			c.send(frame(keyBulk, 1, body(doEcho, 5)), frame(keyControl, 2, []byte{doCustom}))
			c.expect(1, body(doEcho, 5))
			if rest := c.rest(); len(rest) >= 8+region.length {
				t.Errorf("%d bytes arrived of a bad region of %d", len(rest), region.length)
			}
			if told := region.failed.Load(); told == (region == changed) {
				t.Errorf("a region of %d bytes was told of a read error: %t", region.length, told)
			}
		}
	})
}
