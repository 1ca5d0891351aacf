package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/proc"
)

const (
	sharedPartitions = 4
	perRound         = 10 // records for each partition
)

// groupStory is one client's groups under one protocol, and their topic.
type groupStory struct {
	owner           *testing.T // members may live as long as this test
	client          client
	helper          franz
	topic, protocol string

	end            int64 // of every partition
	stayer, leaver *reader
}

// reader is a member, and how many of its records have been checked.
type reader struct {
	member
	checked map[int32]int
}

func newGroupStory(t *testing.T, c *proc.Cluster, client client, name, protocol string) *groupStory {
	return &groupStory{owner: t, client: client, helper: franz{inTheClear(c)}, topic: name + "-" + protocol, protocol: protocol}
}

func (s *groupStory) String() string { return s.topic }
func (s *groupStory) live() string   { return s.topic + "-live" }
func (s *groupStory) parked() string { return s.topic + "-parked" }

func (s *groupStory) join(t *testing.T, group string) *reader {
	t.Helper()
	m, err := s.client.join(s.owner.Context(), subscription{group, s.topic, s.protocol, sessionMs, heartbeatMs, commitMs})
	must(t, err)
	return &reader{m, map[int32]int{}}
}

func (r *reader) observe(t *testing.T) progress {
	t.Helper()
	p, err := r.progress(patiently(t))
	must(t, err)
	return p
}

// news returns what the member has read since the last call.
func (r *reader) news(t *testing.T) (records []record) {
	t.Helper()
	for partition, all := range r.observe(t).Records {
		records = append(records, all[r.checked[partition]:]...)
		r.checked[partition] = len(all)
	}
	return records
}

// awaitShares waits until the readers own equal parts of the topic.
func (s *groupStory) awaitShares(t *testing.T, readers ...*reader) {
	t.Helper()
	must(t, proc.Await(func() error {
		var owned []int32
		for i, r := range readers {
			share := r.observe(t).Partitions
			if len(share) != sharedPartitions/len(readers) {
				return fmt.Errorf("member %d of %d owns %v", i+1, len(readers), share)
			}
			owned = append(owned, share...)
		}
		if slices.Sort(owned); len(slices.Compact(slices.Clone(owned))) != sharedPartitions {
			return fmt.Errorf("together the members own %v", owned)
		}
		return nil
	}))
}

func storyValue(partition int32, offset int64) string {
	return fmt.Sprintf("%d@%04d", partition, offset)
}

// lastRound returns the newest records of a partition.
func (s *groupStory) lastRound(partition int32) (records []record) {
	for offset := s.end - perRound; offset < s.end; offset++ {
		records = append(records, record{offset, storyValue(partition, offset)})
	}
	return records
}

func (s *groupStory) produceRound(t *testing.T) {
	t.Helper()
	s.end += perRound
	var records []*kgo.Record
	for partition := range int32(sharedPartitions) {
		for _, r := range s.lastRound(partition) {
			records = append(records, &kgo.Record{Topic: s.topic, Partition: partition, Value: []byte(r.Value)})
		}
	}
	must(t, s.helper.produceRecords(patiently(t), records))
}

// delivery says how often a group may read a record.
type delivery int

const (
	exactlyOnce delivery = iota
	atLeastOnce
)

// expectRound checks that, since the round before, the members have read the
// last round and nothing else, and that their group commits it.
func (s *groupStory) expectRound(t *testing.T, group string, d delivery, readers ...*reader) {
	t.Helper()
	s.awaitCommitted(t, group)
	s.awaitShares(t, readers...)
	var want []record
	for partition := range int32(sharedPartitions) {
		want = append(want, s.lastRound(partition)...)
	}
	var got []record
	// A library may commit records just before its application sees them.
	must(t, proc.Await(func() error {
		for _, r := range readers {
			got = append(got, r.news(t)...)
		}
		slices.SortFunc(got, func(a, b record) int { return strings.Compare(a.Value, b.Value) })
		if d == atLeastOnce {
			got = slices.Compact(got)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("%s has read (-want +got):\n%s", group, diff)
		}
		return nil
	}))
	s.expectProtocol(t, group)
}

func (s *groupStory) awaitCommitted(t *testing.T, group string) {
	t.Helper()
	must(t, s.helper.with(func(c *kgo.Client) error {
		ctx := patiently(t)
		return proc.Await(func() error {
			committed, err := kadm.NewClient(c).FetchOffsets(ctx, group)
			if err != nil {
				return err
			}
			for partition := range int32(sharedPartitions) {
				if got, _ := committed.Lookup(s.topic, partition); got.At != s.end {
					return fmt.Errorf("%s has committed %+v, want offset %d everywhere", group, committed, s.end)
				}
			}
			return nil
		})
	}))
}

// expectProtocol catches a library that falls back to the classic protocol in silence.
func (s *groupStory) expectProtocol(t *testing.T, group string) {
	t.Helper()
	coordinator, err := s.helper.coordinatorOf(t, group)
	must(t, err)
	must(t, s.helper.with(func(c *kgo.Client) error {
		listed, err := kmsg.NewPtrListGroupsRequest().RequestWith(patiently(t), c.Broker(int(coordinator)))
		if err == nil && !slices.ContainsFunc(listed.Groups, func(g kmsg.ListGroupsResponseGroup) bool {
			return g.Group == group && g.GroupType == s.protocol
		}) {
			err = fmt.Errorf("%s is no %s group in %+v", group, s.protocol, listed)
		}
		return err
	}))
}

func (f franz) coordinatorOf(t *testing.T, group string) (node int32, err error) {
	err = f.with(func(c *kgo.Client) error {
		found := kadm.NewClient(c).FindGroupCoordinators(patiently(t), group)[group]
		node = found.NodeID
		return found.Err
	})
	return node, err
}
