package logstore

import (
	"sync/atomic"

	"highwater/internal/vfs"
)

// Parent numbers the syncs of a directory that holds logs. One of them makes
// durable the entries of all the logs that were there when it began. The zero
// value is ready for use; a nil one shares nothing.
type Parent struct {
	begun     atomic.Uint64
	completed atomic.Uint64 // the number of a recent one that succeeded
}

func (p *Parent) syncsBegun() uint64 {
	if p == nil {
		return 0
	}
	return p.begun.Load()
}

// syncAfter returns once a sync of dir with a number above the given one has succeeded.
func (p *Parent) syncAfter(number uint64, disk vfs.FS, dir string) error {
	if p == nil {
		return disk.SyncDir(dir)
	}
	if p.completed.Load() > number {
		return nil
	}
	own := p.begun.Add(1)
	err := disk.SyncDir(dir)
	if err == nil {
		p.completed.Store(own) // If that lowers it, some log only syncs again.
	}
	return err
}
