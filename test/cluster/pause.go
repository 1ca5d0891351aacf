package cluster

import (
	"sync/atomic"

	"highwater/internal/quorum"
)

// Pause is as near to SIGSTOP as fake time allows. Connections stay open and
// dials are accepted, but the process reads, sends and stores nothing. Its timers
// do still fire, so it may decide things that it can act on only after Resume.
func (n *Node) Pause() {
	n.c.journal.note("pausing", n.Host)
	n.host.Pause()
	n.Disk.Freeze()
	resumed := make(chan struct{})
	n.store.resumed.CompareAndSwap(nil, &resumed)
}

// Resume is SIGCONT.
func (n *Node) Resume() {
	n.c.journal.note("resuming", n.Host)
	n.host.Resume()
	n.Disk.Thaw()
	n.store.resume()
}

// Paused reports whether the node is between Pause and Resume.
func (n *Node) Paused() bool { return n.Running() && n.store.resumed.Load() != nil }

// SetRaftHook has hook called before each write to the running process's Raft
// store, which is not on its Disk. It may block, or fail the write.
func (n *Node) SetRaftHook(hook func() error) { n.store.hook.Store(&hook) }

// pausableStore is a Raft store that saves nothing while its process is paused.
type pausableStore struct {
	quorum.Storage
	resumed atomic.Pointer[chan struct{}] // nil unless paused
	hook    atomic.Pointer[func() error]
}

func (s *pausableStore) Save(update quorum.Update) error {
	if resumed := s.resumed.Load(); resumed != nil {
		<-*resumed
	}
	if hook := s.hook.Load(); hook != nil {
		if err := (*hook)(); err != nil {
			return err
		}
	}
	return s.Storage.Save(update)
}

func (s *pausableStore) resume() {
	if resumed := s.resumed.Swap(nil); resumed != nil {
		close(*resumed)
	}
}
