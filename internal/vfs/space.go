package vfs

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// NoSpace reports whether err says that an operation lacked room, and may be
// tried again. A sync or a close that says so has lost writes, and does not count.
func NoSpace(err error) bool {
	switch e := err.(type) { //nolint:errorlint // Every branch of the tree is judged, not the first that matches.
	case *fs.PathError:
		return e.Op != "sync" && e.Op != "syncdir" && e.Op != "close" && MeansNoSpace(e.Err)
	case *os.LinkError:
		return MeansNoSpace(e.Err)
	case interface{ Unwrap() error }:
		return NoSpace(e.Unwrap())
	case interface{ Unwrap() []error }:
		found := false
		for _, cause := range e.Unwrap() {
			_, ofFile := errors.AsType[*fs.PathError](cause)
			if NoSpace(cause) {
				found = true
			} else if ofFile {
				return false
			}
		}
		return found
	}
	return false
}

// MeansNoSpace is NoSpace, whatever the operation was.
func MeansNoSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// Allocator is a File that can take up room without being written.
type Allocator interface {
	// Allocate makes the file take up at least size bytes, or fails with
	// errors.ErrUnsupported.
	Allocate(size int64) error
}

// Occupy makes an empty file take up size bytes of its volume.
func Occupy(file File, size int64) error {
	if a, ok := file.(Allocator); ok {
		if err := a.Allocate(size); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	_, err := file.WriteAt(make([]byte, size), 0)
	return err
}
