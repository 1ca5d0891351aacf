package dirs

import (
	"time"

	"highwater/internal/logstore"
)

// maxSyncsAtOnce bounds the syncs that writers have in progress in one
// directory, since each holds a thread.
const maxSyncsAtOnce = 64

// maintain does the chores that are due on d's logs. A log that has settled is
// checkpointed at once, or recovery would read a further interval of its writes.
func (m *Manager) maintain(d *directory) {
	began, logs := time.Now(), m.contents(d)
	m.forEach((*logstore.Log).Maintain, logs)
	for _, log := range logs {
		if !log.SettledAt().Before(began) {
			_ = m.checkpoint(d, recoveryPoints) // A failure is its directory's, and reported as that.
			return
		}
	}
}
