package interop

import (
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestAnAiokafkaServiceSharesItsTopicAndAnswersEachRecordOnce(t *testing.T) {
	t.Parallel()
	// These names are also in aiokafka_service.py.
	const group, questions, answers = "answerers", "questions", "answers"
	c := startAppCluster(t)
	c.createTopics(questions, answers)
	start := func(name string) *proc.Process {
		return c.launch(name, exec.Command(cached(t, "python/bin/python"), "-B", "python/aiokafka_service.py", c.servers(), name))
	}
	asked, answered := &tally{}, c.follow(answers)
	stopAsking := c.writeSteadily(questions, 10*time.Millisecond, func(n int) *kgo.Record {
		asked.add(strconv.Itoa(n))
		return kgo.KeyStringRecord(strconv.Itoa(n), "why?")
	})

	first := start("first")
	c.awaitProgress(asked, answered)
	start("second")
	c.awaitMembers(group, 2)
	c.awaitProgress(asked, answered)

	// The members keep their generation, so the commits in hand still count.
	coordinator := c.coordinatorOf(group)
	coordinator.Kill()
	c.awaitProgress(asked, answered)
	c.restart(coordinator)

	must(t, c.dismiss(first).Terminate())
	c.awaitMembers(group, 1)
	c.awaitProgress(asked, answered)

	stopAsking()
	c.awaitCaughtUp(asked, answered)
	c.awaitDrained(group, questions)
	signatures, byMember := c.valuesByKey(answers, kgo.ReadCommitted()), map[string]int{}
	for key := range asked.snapshot() {
		if len(signatures[key]) != 1 {
			t.Fatalf("question %s was answered by %q", key, signatures[key])
		}
		byMember[signatures[key][0]]++
	}
	t.Logf("%d questions were answered: %v", len(signatures), byMember)
	if len(byMember) != 2 {
		t.Error("one member did all the work")
	}
}
