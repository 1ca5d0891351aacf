package fetcher

import "time"

// A fetch tells the leader that all before it is safe, so under flush.messages=1
// a partition is synced before it is fetched again. The syncs of one round run
// side by side, and a slow one sits out the next rounds without holding them up.
const (
	// syncPatience is how long a round waits for its syncs.
	syncPatience = 20 * time.Millisecond
	// maxSyncPoll is the longest time between looks at a sync that took longer.
	maxSyncPoll = 100 * time.Millisecond
)

// logSync is a sync of a followed partition's log.
type logSync struct {
	began time.Time
	done  chan struct{}
}

// updateCursors brings every cursor up to date, or sets its partition aside.
func (f *replicaFetcher) updateCursors(now time.Time) {
	var syncing []*followed
	for _, state := range f.partitions.active {
		if state.retryAt.After(now) {
			continue
		}
		if state.moved && state.sync == nil && state.partition.OwesSync() {
			f.beginSync(state, now)
			syncing = append(syncing, state)
		} else {
			f.updateCursor(state)
		}
	}
	awaitSyncs(syncing)
	for _, state := range syncing {
		f.updateCursor(state)
	}
}

func (f *replicaFetcher) beginSync(state *followed, now time.Time) {
	log, done := state.partition.Log(), make(chan struct{})
	state.sync = &logSync{began: now, done: done}
	f.syncs.Go(func() {
		defer close(done)
		_ = log.Sync() // A failure is final, so Cursor returns it.
	})
}

func awaitSyncs(syncing []*followed) {
	if len(syncing) == 0 {
		return
	}
	patience := time.NewTimer(syncPatience)
	defer patience.Stop()
	for _, state := range syncing {
		select {
		case <-state.sync.done:
		case <-patience.C:
			return
		}
	}
}

func (f *replicaFetcher) updateCursor(state *followed) {
	state.retryAt = time.Time{}
	if sync := state.sync; sync != nil {
		select {
		case <-sync.done:
			state.sync = nil
		default:
			state.retryAt = time.Now().Add(min(max(time.Since(sync.began)/8, time.Millisecond), maxSyncPoll))
			return
		}
	}
	if !state.moved {
		state.cursor.Synced = state.partition.Synced() // It moves in an idle log too.
		return
	}
	var err error
	state.cursor, err = state.partition.Cursor(state.cursor.LeaderEpoch)
	if state.moved = err != nil; err != nil {
		f.setAside(state, err)
	}
}
