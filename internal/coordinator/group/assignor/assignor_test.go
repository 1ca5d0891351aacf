package assignor

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/test/property"
)

type group struct {
	members    []Member
	partitions map[kafka.UUID]int32
}

func topicID(n int) kafka.UUID { return kafka.UUID{byte(n >> 8), byte(n)} }

// drawGroup includes what an assignor must not trust: unknown topics, and
// previous targets that overlap or no longer fit.
func drawGroup(t *rapid.T, alike bool) group {
	const topics = 5
	g := group{partitions: map[kafka.UUID]int32{}}
	for n := range topics - 1 {
		g.partitions[topicID(n)] = rapid.Int32Range(1, 12).Draw(t, "partitions")
	}
	for i := range rapid.IntRange(1, 8).Draw(t, "members") {
		m := Member{ID: fmt.Sprint("m", i), Current: Assignment{}}
		if rapid.Bool().Draw(t, "static") {
			m.InstanceID = fmt.Sprint("i", 9-i)
		}
		for n := range topics {
			if alike || rapid.Bool().Draw(t, "subscribes") {
				m.Topics = append(m.Topics, topicID(n))
			}
			m.Current[topicID(n)] = rapid.SliceOfNDistinct(rapid.Int32Range(0, 13), 0, 8, rapid.ID).Draw(t, "current")
		}
		g.members = append(g.members, m)
	}
	return g
}

// assign makes the result the members' current assignment, and returns how many
// partitions left a member for that.
func (g group) assign(assignor Assignor) (moved int) {
	for i, next := range assignor(g.members, g.partitions) {
		for topic, partitions := range g.members[i].Current {
			for _, p := range partitions {
				if !slices.Contains(next[topic], p) {
					moved++
				}
			}
		}
		g.members[i].Current = next
	}
	return moved
}

func load(m Member) (sum int) {
	for _, partitions := range m.Current {
		sum += len(partitions)
	}
	return sum
}

func TestEverySubscribedPartitionGoesToOneSubscriberInAnyOrderOfMembers(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		assignor, _ := ByName(rapid.SampledFrom([]string{"uniform", "range"}).Draw(t, "assignor"))
		g := drawGroup(t, false)
		reversed := group{slices.Clone(g.members), g.partitions}
		slices.Reverse(reversed.members)
		g.assign(assignor)
		reversed.assign(assignor)
		if slices.Reverse(reversed.members); !reflect.DeepEqual(g, reversed) {
			t.Fatalf("in order %v, and reversed %v", g, reversed)
		}

		got, want := Assignment{}, Assignment{}
		for _, m := range g.members {
			for topic, partitions := range m.Current {
				if len(partitions) == 0 || !slices.IsSorted(partitions) || !slices.Contains(m.Topics, topic) {
					t.Fatalf("%+v", m)
				}
				got[topic] = slices.Sorted(slices.Values(slices.Concat(got[topic], partitions)))
			}
			for _, topic := range m.Topics {
				for p := int32(len(want[topic])); p < g.partitions[topic]; p++ {
					want[topic] = append(want[topic], p)
				}
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("assigned %v, want %v", got, want)
		}
	})
}

func TestUniformLeavesNoMoveThatWouldHelpAndThenMovesNothing(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		g := drawGroup(t, rapid.Bool().Draw(t, "alike"))
		g.assign(Uniform)
		for _, donor := range g.members {
			for _, taker := range g.members {
				couldTake := slices.ContainsFunc(taker.Topics, func(topic kafka.UUID) bool { return donor.Current[topic] != nil })
				if couldTake && load(donor) >= load(taker)+2 {
					t.Fatalf("%+v should give to %+v", donor, taker)
				}
			}
		}
		if moved := g.assign(Uniform); moved != 0 {
			t.Fatalf("a second run moved %d", moved)
		}
	})
}

func TestUniformMovesOnlyTheShareOfTheMemberThatComesOrGoes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		g := drawGroup(t, true)
		g.assign(Uniform)
		g.members = append(g.members, Member{ID: "newcomer", Topics: g.members[0].Topics})
		if moved, share := g.assign(Uniform), load(g.members[len(g.members)-1]); moved != share {
			t.Fatalf("%d moved for a share of %d", moved, share)
		}
		leaver := rapid.IntRange(0, len(g.members)-1).Draw(t, "leaver")
		g.members = slices.Delete(g.members, leaver, leaver+1)
		if moved := g.assign(Uniform); moved != 0 {
			t.Fatalf("those who stayed lost %d", moved)
		}
	})
}

func TestRangeCutsEqualTopicsAlikeIntoEvenRuns(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		g := drawGroup(t, true)
		left, right := topicID(0), topicID(1)
		g.partitions[right] = g.partitions[left]
		g.assign(Range)
		least := int(g.partitions[left]) / len(g.members)
		for _, m := range g.members {
			run := m.Current[left]
			consecutive := len(run) == 0 || int(run[len(run)-1]-run[0]) == len(run)-1
			if !slices.Equal(run, m.Current[right]) || !consecutive || len(run) < least || len(run) > least+1 {
				t.Fatalf("%+v", m)
			}
		}
	})
}

func TestRangeKeepsStaticMembersInPlaceUnderNewMemberIDs(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		g := drawGroup(t, false)
		g.assign(Range)
		for i := range g.members {
			if g.members[i].InstanceID != "" {
				g.members[i].ID = rapid.String().Draw(t, "new id")
			}
		}
		if moved := g.assign(Range); moved != 0 {
			t.Fatalf("%d moved", moved)
		}
	})
}

func BenchmarkUniformWith500MembersOn5000Partitions(b *testing.B) {
	for _, shape := range []struct{ topics, skipEvery int }{{1, 0}, {50, 0}, {50, 3}, {5000, 0}} {
		g := group{partitions: map[kafka.UUID]int32{}}
		for i := range 500 {
			m := Member{ID: fmt.Sprint(i)}
			for n := range shape.topics {
				g.partitions[topicID(n)] = int32(5000 / shape.topics)
				if shape.skipEvery == 0 || (n+i)%shape.skipEvery != 0 {
					m.Topics = append(m.Topics, topicID(n))
				}
			}
			g.members = append(g.members, m)
		}
		group{g.members[:1], g.partitions}.assign(Uniform) // The first to join has the most to give up.
		b.Run(fmt.Sprintf("%+v", shape), func(b *testing.B) {
			for b.Loop() {
				Uniform(g.members, g.partitions)
			}
		})
	}
}
