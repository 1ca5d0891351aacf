package dirs

import (
	"time"

	"highwater/internal/logstore"
	"highwater/internal/vfs"
)

const (
	descriptorPatience = 2 * time.Second
	descriptorPoll     = 20 * time.Millisecond
)

// thriftyFS rides out a shortage of file descriptors, by closing the logs' idle
// files and waiting a little. An operation that could not open its file has done
// nothing, so it is safe to repeat.
type thriftyFS struct {
	vfs.FS
	handles *logstore.HandleCache
}

func (t thriftyFS) persist(operation func() error) error {
	err := operation()
	for waited := time.Duration(0); logstore.OutOfDescriptors(err) && waited < descriptorPatience; waited += descriptorPoll {
		if t.handles.CloseIdle() == 0 {
			time.Sleep(descriptorPoll)
		}
		err = operation()
	}
	return err
}

// Create implements vfs.FS.
func (t thriftyFS) Create(name string) (file vfs.File, err error) {
	err = t.persist(func() error { file, err = t.FS.Create(name); return err })
	return file, err
}

// Open implements vfs.FS.
func (t thriftyFS) Open(name string) (file vfs.File, err error) {
	err = t.persist(func() error { file, err = t.FS.Open(name); return err })
	return file, err
}

// List implements vfs.FS.
func (t thriftyFS) List(dir string) (entries []vfs.Entry, err error) {
	err = t.persist(func() error { entries, err = t.FS.List(dir); return err })
	return entries, err
}

// SyncDir implements vfs.FS.
func (t thriftyFS) SyncDir(dir string) error {
	return t.persist(func() error { return t.FS.SyncDir(dir) })
}
