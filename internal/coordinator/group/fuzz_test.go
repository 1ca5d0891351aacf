package group

import (
	"testing"
	"time"

	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/coordinatortest"
)

// FuzzGroupRecord loads a shard from one record, and runs it until its sessions
// have ended. The value is also read as a member's subscription.
func FuzzGroupRecord(f *testing.F) {
	w := newWorld(f)
	member := w.classic()
	w.form(member)
	w.expect(w.commit(member.id, member.generation, "t", 0), nil)
	w.consumer("c").beat()
	for _, r := range w.rig.Records() {
		f.Add(r.Key, r.Value)
	}
	f.Add([]byte{}, member.joinRequest().Protocols[0].Metadata)

	f.Fuzz(func(t *testing.T, key, value []byte) {
		parseSubscription(value)
		r := coordinator.Record{Key: key, Value: value}
		if newShard(w.settings, zap.NewNop()).Replay(0, r) != nil {
			return
		}
		rig := coordinatortest.New(newShard(w.settings, zap.NewNop()))
		rig.Load(newShard(w.settings, zap.NewNop()), []coordinator.Record{r})
		rig.Advance(2 * time.Minute)
		if err := coordinatortest.Replay(newShard(w.settings, zap.NewNop()), rig.Log()); err != nil {
			t.Fatalf("what the shard went on to write cannot be loaded: %v", err)
		}
	})
}
