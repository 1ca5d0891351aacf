package group

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

// rejoin takes a classic member of a consumer group one step.
func (c *classic) rejoin() {
	c.w.t.Helper()
	c.w.expect(c.heartbeat(), kerr.RebalanceInProgress)
	c.join().joined(nil)
	c.sync().synced(nil)
}

func TestLiveGroupMigratesBothWays(t *testing.T) {
	w := newWorld(t)
	old := w.classic()
	w.form(old)
	young := w.consumer("young").beat()
	equal(t, len(young.owned), 0)
	old.rejoin()
	equal(t, []int{len(old.owned), len(young.beat().owned)}, []int{3, 0})
	old.rejoin()
	equal(t, []int{len(old.owned), len(young.beat().owned)}, []int{3, 3})
	w.expect(old.heartbeat(), nil)
	w.expectGroup("consumer Stable")
	w.checkReplay()

	w.expect(young.leave(leaveEpoch), nil)
	w.failOver(len(w.rig.Records())) // The rebalance that is owed survives it.
	w.expect(old.heartbeat(), kerr.RebalanceInProgress)
	w.form(old)
	w.expectGroup("classic Stable")
	w.checkReplay()
}

func TestStaticMemberMigratesBothWaysWithoutARebalance(t *testing.T) {
	w := newWorld(t)
	a, b := w.static("a"), w.static("b")
	w.form(a, b)
	young := w.consumer("young")
	young.instance = new("a")
	equal(t, young.beat().owned.byTopic(), a.owned.byTopic())
	w.expect(b.heartbeat(), nil)

	w.expect(young.leave(staticLeaveEpoch), nil)
	back := w.static("a")
	back.join().joined(nil)
	back.sync().synced(nil)
	equal(t, back.owned.byTopic(), a.owned.byTopic())
	w.expect(b.heartbeat(), nil)
	w.expectGroup("classic Stable")
	w.checkReplay()
}

func TestOnlyEmptyGroupsMigrateWhenThatIsDisabled(t *testing.T) {
	w := newWorld(t, func(s *Settings) { s.MigrationPolicy = MigrateDisabled })
	old, young := w.classic(), w.consumer("young")
	w.form(old)
	w.expect(young.send(young.request()).ErrorCode, kerr.GroupIDNotFound)
	w.expect(old.leave(), nil)
	young.beat()
	w.classic().sendJoin().joined(kerr.InconsistentGroupProtocol)
	w.expect(young.leave(leaveEpoch), nil)
	w.form(w.classic())
	w.checkReplay()
}

func TestGroupOfAnotherProtocolTypeIsNotUpgraded(t *testing.T) {
	w := newWorld(t)
	worker, young := w.classic(), w.consumer("young")
	worker.protocolType = "connect"
	w.form(worker)
	w.expect(young.send(young.request()).ErrorCode, kerr.GroupIDNotFound)
	w.expect(worker.heartbeat(), nil)
}
