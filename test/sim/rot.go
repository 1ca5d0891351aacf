package sim

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"highwater/internal/vfs"
	"highwater/test/cluster"
	"highwater/test/history"
)

// rot is a byte that has changed on a disk. No ISR shows it until the broker
// has found it, so it counts as a loss for as long as it is there.
type rot struct {
	node  *cluster.Node
	path  string
	bytes string // the file's, up to and with the changed one
}

// flipBit damages a sealed segment of the partition in focus, on a stopped broker.
func (r *run) flipBit() {
	if !r.await(8*time.Second, r.isWhole) || len(r.focused().Replicas) == 0 {
		return
	}
	n := r.c.Node(pick(r.random, r.focused().Replicas...))
	if len(r.segmentPaths(n.Disk.Clone(), r.focus.String())) < 2 || !r.expose(n) {
		return
	}
	r.terminate(n)
	if !r.await(15*time.Second, func() bool { return !n.Running() }) {
		return
	}
	paths := r.segmentPaths(n.Disk.Clone(), r.focus.String())
	if len(paths) < 2 {
		return
	}
	name := pick(r.random, paths[:len(paths)-1]...)
	n.Disk.SetHook(nil)
	data, err := vfs.ReadFile(n.Disk, name)
	if r.must(err); len(data) == 0 {
		return
	}
	at := r.random.IntN(len(data))
	data[at] ^= 1 << r.random.IntN(8)
	file, err := n.Disk.Open(name)
	r.must(err)
	_, err = file.WriteAt(data[at:at+1], int64(at))
	r.must(errors.Join(err, file.Sync(), file.Close()))
	r.rot, r.exposed[n.ID] = &rot{n, name, string(data[:at+1])}, true
	r.count("flipped bit")
	r.note(history.Wipe, fmt.Sprintf("a bit flips in byte %d of %s/%s", at, r.focus, path.Base(name)), n.ID)
}

// isRotten reports whether the changed byte is still there.
func (r *run) isRotten() bool {
	if r.rot == nil {
		return false
	}
	data, err := vfs.ReadFile(r.rot.node.Disk.Clone(), r.rot.path)
	if err != nil || !strings.HasPrefix(string(data), r.rot.bytes) {
		r.rot = nil
	}
	return r.rot != nil
}
