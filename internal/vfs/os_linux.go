package vfs

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Allocate implements Allocator.
func (f osFile) Allocate(size int64) error {
	for {
		switch err := unix.Fallocate(int(f.Fd()), 0, 0, size); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: "allocate", Path: f.Name(), Err: err}
		}
	}
}
