package fetcher

import (
	"cmp"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
)

// session is the follower's half of a fetch session (KIP-227): it remembers
// what the leader has been told, so that a request names only what changed.
type session struct {
	id    int32
	epoch int32 // 0 asks for a new session, and closes the one under id
	told  map[kafka.PartitionID]wish
}

// wish is what a follower wants of one partition.
type wish struct {
	partition.Cursor
	maxBytes int32
}

// describe fills in request's session and partitions.
func (s *session) describe(request *kmsg.FetchRequest, partitions *roster, maxBytes int32) {
	request.SessionID, request.SessionEpoch = s.id, s.epoch
	if s.epoch == 0 {
		s.told = make(map[kafka.PartitionID]wish, len(partitions.all))
		partitions.activateAll()
	}

	places := map[kafka.UUID]int{}
	asked := len(partitions.all)
	for _, state := range partitions.active {
		id := state.id
		if state.isSetAside() {
			s.forget(request, id)
			asked--
			continue
		}
		want := wish{state.cursor, cmp.Or(state.limit, maxBytes)}
		if told, ok := s.told[id]; ok && told == want {
			continue
		}
		s.told[id] = want
		place, ok := places[id.Topic]
		if !ok {
			place, places[id.Topic] = len(request.Topics), len(request.Topics)
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{TopicID: id.Topic})
		}
		request.Topics[place].Partitions = append(request.Topics[place].Partitions, wanted(id, want.Cursor, want.maxBytes))
	}
	if len(s.told) == asked {
		return
	}
	for id := range s.told {
		if partitions.all[id] == nil {
			s.forget(request, id)
		}
	}
}

func (s *session) forget(request *kmsg.FetchRequest, id kafka.PartitionID) {
	if _, told := s.told[id]; told {
		delete(s.told, id)
		request.ForgottenTopics = append(request.ForgottenTopics,
			kmsg.FetchRequestForgottenTopic{TopicID: id.Topic, Partitions: []int32{id.Index}})
	}
}

func wanted(id kafka.PartitionID, cursor partition.Cursor, maxBytes int32) kmsg.FetchRequestTopicPartition {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.PartitionMaxBytes = id.Index, maxBytes
	p.CurrentLeaderEpoch, p.LastFetchedEpoch = int32(cursor.LeaderEpoch), int32(cursor.LastEpoch)
	p.FetchOffset, p.LogStartOffset = int64(cursor.End), int64(cursor.Start)
	if cursor.Synced > 0 {
		peer.SetSyncedEnd(&p, int64(cursor.Synced))
	}
	return p
}

// advance notes the leader's reply, and returns its error for the whole request.
func (s *session) advance(reply *kmsg.FetchResponse) error {
	if err := kerr.ErrorForCode(reply.ErrorCode); err != nil {
		s.restart()
		return fmt.Errorf("fetch session: %w", err)
	}
	if s.id = reply.SessionID; s.id == 0 {
		s.restart() // The leader has no room for a session.
	} else {
		s.epoch = s.epoch%math.MaxInt32 + 1
	}
	return nil
}

// restart makes the next request a full one.
func (s *session) restart() { s.epoch = 0 }
