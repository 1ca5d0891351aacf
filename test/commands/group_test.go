package commands

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const fiveRecords = `{"value":"a","timestamp":4000000001000,"partition":0}
{"value":"b","timestamp":4000000002000,"partition":0}
{"value":"c","timestamp":4000000003000,"partition":0}
{"value":"d","timestamp":4000000004000,"partition":0}
{"value":"e","timestamp":4000000005000,"partition":0}
`

// createFive makes a topic t with five records in its first partition. Their
// times are in the future, where retention leaves them alone.
func (s shell) createFive(flags string) {
	s.ok("topic create t --config message.timestamp.after.max.ms=9223372036854775807 " + flags)
	s.ok("produce t --json", fiveRecords)
}

const timeOfC = "2096-10-02T07:06:43Z"

func TestAGroupsOffsetsMoveOnlyWhenConfirmed(t *testing.T) {
	s := start(t, 1)
	s.createFive("--partitions 2")
	s.fails(1, "see `broker group list`", "group describe g")
	s.fails(1, "see `broker group list`", "group reset g --topic t --to 1 --yes")
	s.ok("group create g --topic t:0")
	s.fails(1, "exists already", "group create g --topic t --to latest")
	s.ok("group create g --topic t --to latest --if-not-exists")
	s.shows("group reset g --to latest --dry-run", "t 0 0 5 0")
	s.fails(1, "--yes", "group reset g --to latest")
	s.fails(1, "no offset to shift", "group reset g --topic t --shift-by 1 --yes")
	s.fails(1, "no partition 2", "group reset g --topic t:2 --to 1 --yes")
	s.shows("group describe g", "Empty, 0 members, lag 5", "t 0 0 5 5")

	for _, step := range []struct {
		flags string
		lag   int
	}{
		{"--to latest", 0}, {"--to earliest", 5}, {"--to 1", 4}, {"--shift-by 3", 1}, {"--shift-by -1", 2}, {"--to " + timeOfC, 3},
		{"--shift-by 9223372036854775807", 0}, {"--shift-by -9223372036854775808", 5}, {"--to 2100-01-01", 0}, {"--to 1h", 5}, {"--to -2", 2}, {"--to 99", 0},
	} {
		s.ok("group reset g --yes " + step.flags)
		var group struct{ Lag int }
		if s.decode("group describe g", &group); group.Lag != step.lag {
			t.Errorf("%s left a lag of %d, want %d", step.flags, group.Lag, step.lag)
		}
	}

	s.ok("group alter g --config consumer.session.timeout.ms=50000")
	s.shows("group describe g", "consumer.session.timeout.ms=50000")
	s.fails(1, "--yes", "group delete g")
	s.shows("group list", "g classic Empty 1")
	s.ok("group delete g --yes")
	s.fails(1, "no group", "group delete g --yes")
	s.ok("group delete g --yes --if-exists")
	s.want(s.ok("group list --json"), "[]\n")
}

func TestGroupsOfBothProtocolsShowMembersAndLag(t *testing.T) {
	s := start(t, 1)
	s.createFive("")
	for kind, options := range map[string][]kgo.Opt{"classic": nil, "consumer": {kgo.ServerSideBalancer()}} {
		member := s.client(append(options, kgo.ConsumerGroup(kind), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit(), kgo.ClientID("me\x1b[2J\n"))...)
		s.must(member.CommitRecords(t.Context(), member.PollRecords(t.Context(), 1).Records()...))
		s.shows("group describe "+kind, "("+kind+", coordinator 1): Stable, 1 member, lag 4", `me\x1b[2J\n`, "t 0 1 5 4 ")
		s.shows("group describe --json "+kind, `"assignment": { "t": [ 0 ] }`, `"member": "`)
		s.shows("group list", kind+" "+kind+" Stable")
		s.fails(1, "has members", "group reset --to latest --yes "+kind)
		s.fails(1, "has members", "group delete --yes "+kind)
		member.Close()
		s.shows("group reset --to 3 --yes "+kind, "t 0 1 3 2")
		s.want(s.ok("consume t --to-end --group "+kind), "d\ne\n")
	}
}

func TestAConsumerInAGroupCommitsWhatItPrinted(t *testing.T) {
	s := start(t, 1)
	s.createFive("--partitions 2")
	s.want(s.ok("consume t --group g --count 2"), "a\nb\n")
	s.want(s.ok("consume t --group g --to-end --from end"), "c\nd\ne\n")
	s.want(s.ok("consume t --group g --to-end"), "")
	s.want(s.ok("consume t --group late --to-end --from end"), "")

	follower := s.spawn("consume t --group g")
	s.ok("produce t", "f\n")
	s.await("f\n", follower.Output)
	s.must(follower.Terminate())
	s.shows("group describe g", "0 members, lag 0")
	s.want(s.ok("consume t --group late --to-end --from end"), "f\n")
}
