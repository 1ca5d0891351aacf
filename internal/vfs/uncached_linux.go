package vfs

import (
	"errors"
	"io"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// directAlignment suits direct I/O on every common device.
const directAlignment = 4096

// Uncached returns a reader of f that goes to the disk, and leaves the page
// cache as it is. Where that cannot be done, it reads as f does. It is for one
// goroutine, and from then on f may only be closed.
func Uncached(f File) io.ReaderAt {
	if !setDirect(f, true) {
		return f
	}
	return &directReader{file: f}
}

func setDirect(f File, on bool) (done bool) {
	conn, ok := f.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	err = raw.Control(func(fd uintptr) {
		flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
		if flags &^= unix.O_DIRECT; on {
			flags |= unix.O_DIRECT
		}
		if err == nil {
			_, err = unix.FcntlInt(fd, unix.F_SETFL, flags)
		}
		done = err == nil
	})
	return done && err == nil
}

// directReader reads whole blocks into aligned memory, and copies what was asked for.
type directReader struct {
	file   File
	blocks []byte
}

// ReadAt implements io.ReaderAt.
func (r *directReader) ReadAt(dst []byte, at int64) (int, error) {
	skip := int(at % directAlignment)
	length := (skip + len(dst) + directAlignment - 1) &^ (directAlignment - 1)
	if len(r.blocks) < length {
		memory := make([]byte, length+directAlignment)
		r.blocks = memory[-uintptr(unsafe.Pointer(&memory[0]))%directAlignment:][:length]
	}
	n, err := r.file.ReadAt(r.blocks[:length], at-int64(skip))
	if n >= skip+len(dst) {
		return copy(dst, r.blocks[skip:]), nil
	}
	if errors.Is(err, unix.EINVAL) && setDirect(r.file, false) { // The device wants larger blocks.
		return r.file.ReadAt(dst, at)
	}
	return copy(dst, r.blocks[skip:max(n, skip)]), err
}
