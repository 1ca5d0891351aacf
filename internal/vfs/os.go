package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// OS is the machine's filesystem. Its Files also implement syscall.Conn, which
// is what sendfile needs.
var OS FS = osFS{}

// The umask narrows these. The group may write because some platforms run a
// container under another uid each time, always in one group.
const (
	fileMode = 0o664
	dirMode  = 0o775
)

type osFS struct{}

func (osFS) Create(name string) (File, error) { return openFile(name, os.O_CREATE|os.O_TRUNC) }
func (osFS) Open(name string) (File, error)   { return openFile(name, 0) }
func (osFS) Remove(name string) error         { return os.Remove(name) }
func (osFS) RemoveAll(name string) error      { return os.RemoveAll(name) }
func (osFS) Rename(from, to string) error     { return os.Rename(from, to) }
func (osFS) MkdirAll(name string) error       { return os.MkdirAll(name, dirMode) }

func (o osFS) List(dir string) ([]Entry, error) {
	found, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(found))
	for _, each := range found {
		entry, err := o.Stat(filepath.Join(dir, each.Name()))
		if errors.Is(err, fs.ErrNotExist) && each.Type()&fs.ModeSymlink == 0 {
			continue // Removed meanwhile. A dangling link, though, is data gone missing.
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (osFS) Stat(name string) (Entry, error) {
	info, err := os.Stat(name)
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Name: info.Name(), IsDir: info.IsDir(), ModTime: info.ModTime()}
	if !entry.IsDir {
		entry.Size = info.Size()
	}
	return entry, nil
}

func (osFS) SyncDir(dir string) error {
	file, err := openDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (osFS) Lock(dir string) (io.Closer, error) {
	file, err := openDir(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			err = ErrLocked
		}
		return nil, &fs.PathError{Op: "lock", Path: dir, Err: err}
	}
	return file, nil
}

func (osFS) CheckWritable(dir string) error {
	if err := unix.Faccessat(unix.AT_FDCWD, dir, unix.W_OK|unix.X_OK, unix.AT_EACCESS); err != nil {
		return &fs.PathError{Op: "access", Path: dir, Err: err}
	}
	return nil
}

func (osFS) Usage(dir string) (total, usable int64, err error) {
	var volume unix.Statfs_t
	if err := unix.Statfs(dir, &volume); err != nil {
		return 0, 0, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	blockSize := uint64(volume.Bsize)
	return int64(volume.Blocks * blockSize), int64(volume.Bavail * blockSize), nil
}

func openDir(dir string) (*os.File, error) {
	return open(dir, os.O_RDONLY|unix.O_DIRECTORY)
}

// open is os.OpenFile without its four further system calls, which offer the
// file to a poller that takes none from a disk.
func open(name string, flags int) (*os.File, error) {
	for {
		switch fd, err := unix.Open(name, flags|unix.O_CLOEXEC, fileMode); {
		case err == nil:
			return os.NewFile(uintptr(fd), name), nil
		case !errors.Is(err, unix.EINTR):
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

func openFile(name string, flags int) (File, error) {
	file, err := open(name, os.O_RDWR|flags)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
