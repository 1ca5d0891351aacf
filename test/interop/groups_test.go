package interop

import (
	"errors"
	"testing"
)

// Every family has two groups under each of its protocols. The live one runs
// through the kill. The parked one is empty then, so that no member can repair
// a lost offset by committing it again.
func TestGroupsResumeAfterTheirCoordinatorIsKilled(t *testing.T) {
	c := startCluster(t, 3)
	var stories []*groupStory
	for _, f := range families {
		client := f.connect(t, inTheClear(c))
		for _, protocol := range f.protocols {
			stories = append(stories, newGroupStory(t, c, client, f.name, protocol))
		}
	}

	t.Run("two members share and commit", func(t *testing.T) { together(t, stories, shareAndCommit) })
	if t.Failed() {
		return
	}
	coordinator, err := franz{inTheClear(c)}.coordinatorOf(t, stories[0].live())
	must(t, err)
	c.Node(coordinator).Kill()
	t.Run("resume", func(t *testing.T) { together(t, stories, resume) })
}

func shareAndCommit(t *testing.T, s *groupStory) {
	admin, ok := s.client.(topicAdmin)
	if !ok {
		admin = s.helper
	}
	must(t, admin.createTopic(patiently(t), newTopic{s.topic, sharedPartitions, len(s.helper.bootstrap)}))
	s.stayer, s.leaver = s.join(t, s.live()), s.join(t, s.live())
	parker := s.join(t, s.parked())
	s.awaitShares(t, s.stayer, s.leaver)

	s.produceRound(t)
	s.expectRound(t, s.live(), exactlyOnce, s.stayer, s.leaver)
	s.expectRound(t, s.parked(), exactlyOnce, parker)
	must(t, parker.leave(patiently(t)))
}

func resume(t *testing.T, s *groupStory) {
	// A library may rejoin when it loses the coordinator, and then reads again
	// what it could not commit.
	s.produceRound(t)
	s.expectRound(t, s.live(), atLeastOnce, s.stayer, s.leaver)
	successor := s.join(t, s.parked())
	s.expectRound(t, s.parked(), exactlyOnce, successor)

	must(t, s.leaver.leave(patiently(t)))
	s.awaitShares(t, s.stayer)
	s.produceRound(t)
	s.expectRound(t, s.live(), exactlyOnce, s.stayer)
	must(t, errors.Join(s.stayer.leave(patiently(t)), successor.leave(patiently(t))))
}
