package dirs

import (
	"sync"
	"sync/atomic"
	"time"

	"highwater/internal/logstore"
)

// maxSyncsAtOnce bounds the syncs that writers have in progress in one
// directory, since each holds a thread.
const maxSyncsAtOnce = 64

// maintain does the chores that are due on d's logs. A log that has settled is
// checkpointed at once, or recovery would read a further interval of its writes.
func (m *Manager) maintain(d *directory) {
	began := time.Now()
	var due []*logstore.Log
	for _, log := range m.contents(d).logs {
		if log.IsDue(began) {
			due = append(due, log)
		}
	}
	var next atomic.Int64
	var settled atomic.Bool
	var workers sync.WaitGroup
	for range min(len(due), diskThreads) {
		workers.Go(func() {
			for i := int(next.Add(1)); i <= len(due) && m.closing.Err() == nil; i = int(next.Add(1)) {
				log := due[i-1]
				if log.Err() == nil {
					m.noteChoreError(log, log.Maintain(time.Now()))
				}
				if !log.SettledAt().Before(began) {
					settled.Store(true)
				}
			}
		})
	}
	workers.Wait()
	if settled.Load() {
		_ = m.checkpoint(d, recoveryPoints) // A failure is its directory's, and reported as that.
	}
}
