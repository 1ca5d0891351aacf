package api

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth"
	"highwater/internal/auth/acl"
	"highwater/internal/fetchsession"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/metadata"
	"highwater/internal/replicamanager"
	"highwater/internal/server"
)

var fetchReplies = sync.Pool{New: func() any { return new(fetchReply) }}

// fetchReply holds a Fetch request from decoding until its records are sent.
type fetchReply struct {
	router   *Router
	caller   auth.Identity
	follower bool
	params   replicamanager.FetchParams
	hints    leaderHints
	round    fetchsession.Round
	pending  replicamanager.Pending
	response fetchResponse

	reads    []replicamanager.Read // those that are refused on sight come last
	places   []int                 // of each of the round's partitions in reads
	outcomes []fetchsession.Outcome
}

// plan makes a read of each of the round's partitions that has none, and returns
// those worth trying. Ids are resolved and topics authorized anew each round: a
// session outlives both topics and ACLs.
func (f *fetchReply) plan(mayRead func(topic string) bool) []replicamanager.Read {
	image := f.router.Images.Image()
	first := len(f.reads)
	known, refused := first, len(f.round.Partitions)
	f.reads = slices.Grow(f.reads, refused-first)[:refused]
	for i := first; i < len(f.reads); i++ {
		p := &f.round.Partitions[i]
		name, err := f.nameOf(image, p.Topic)
		if err == nil && !mayRead(name) {
			err = kerr.TopicAuthorizationFailed
		}
		if err != nil {
			refused--
			f.reads[refused].Err = err
			f.places = append(f.places, refused)
			continue
		}
		f.reads[known] = replicamanager.Read{
			Partition: kafka.TopicPartition{Topic: name, Partition: p.Partition}, TopicID: p.Topic.ID,
			Offset: p.Offset, FollowerStart: p.LogStart, FollowerSynced: p.Synced, MaxBytes: p.MaxBytes,
			CurrentEpoch: p.CurrentEpoch, LastFetchedEpoch: p.LastFetchedEpoch,
		}
		f.places = append(f.places, known)
		known++
	}
	return f.reads[first:known]
}

func (f *fetchReply) nameOf(image *metadata.Image, asked fetchsession.Topic) (string, error) {
	if f.response.version < 13 {
		return asked.Name, nil
	}
	if topic := image.TopicByID(asked.ID); topic != nil {
		return topic.Name, nil
	}
	return "", kerr.UnknownTopicID
}

func (f *fetchReply) Ready() bool { return f.pending == nil }

func (f *fetchReply) Await(ctx context.Context) {
	f.pending.Await(ctx)
	// After a reply with records, the next fetch comes at once and reads the roused.
	if f.round.Watch != nil && ctx.Err() == nil && f.recordBytes() == 0 {
		f.router.sessions.Extend(&f.round)
		f.router.Replicas.FetchRoused(f.params, f.plan(everyTopic))
	}
	if f.router.Authorizer != nil {
		f.withholdRevoked()
	}
}

// withholdRevoked follows a wait, which the caller can make as long as it likes.
func (f *fetchReply) withholdRevoked() {
	authorizer := f.router.Authorizer
	isReplica := f.follower && authorizer.Allows(f.caller, acl.ClusterAction, acl.Cluster, acl.ClusterName)
	for i := range f.reads {
		read := &f.reads[i]
		if read.Err != nil || isReplica || !f.follower && authorizer.Allows(f.caller, acl.Read, acl.Topic, read.Partition.Topic) {
			continue
		}
		read.Records.Release()
		read.Records, read.Err = logstore.Region{}, kerr.TopicAuthorizationFailed
	}
}

func (f *fetchReply) Encode(out *server.Output) error {
	for _, at := range f.places {
		f.outcomes = append(f.outcomes, outcomeOf(&f.reads[at]))
	}
	if err := f.router.sessions.Finish(f.round, f.outcomes); err != nil {
		f.response.errorCode = kafka.ErrorCode(err)
		return f.response.encode(out)
	}
	for i, outcome := range f.outcomes {
		if !outcome.Omit {
			f.response.partitions = append(f.response.partitions,
				f.answer(f.round.Partitions[i].Key, &f.reads[f.places[i]], outcome.Marks))
		}
	}
	f.response.sessionID = f.round.SessionID
	if !f.follower { // A follower has every address in its metadata.
		f.response.brokers = f.hints.brokers
	}
	return f.response.encode(out)
}

func outcomeOf(read *replicamanager.Read) fetchsession.Outcome {
	if read.Err != nil {
		none := fetchsession.Marks{HighWatermark: kafka.NoOffset, LastStable: kafka.NoOffset, LogStart: kafka.NoOffset}
		return fetchsession.Outcome{Marks: none, Failed: true}
	}
	return fetchsession.Outcome{
		Marks: fetchsession.Marks{
			HighWatermark: read.HighWatermark, LastStable: read.LastStable, LogStart: read.LogStart,
			FullyReplicated: read.FullyReplicated, Purged: read.Purged,
		},
		HasRecords: read.Records.Len() > 0,
		Redirects:  read.Diverging != kafka.NoEpochEnd || read.PreferredReplica != kafka.NoNode,
		Rests:      read.Rests,
	}
}

func (f *fetchReply) answer(key fetchsession.Key, read *replicamanager.Read, marks fetchsession.Marks) fetchedPartition {
	p := fetchedPartition{
		Key: key, Marks: marks, errorCode: kafka.ErrorCode(read.Err),
		diverging: kafka.NoEpochEnd, preferredReplica: kafka.NoNode, leader: kafka.NoNode, leaderEpoch: int32(kafka.NoEpoch),
	}
	p.listsAborted = f.listsAborted(read)
	switch {
	case read.Err == nil:
		p.diverging, p.preferredReplica, p.records, p.aborted = read.Diverging, read.PreferredReplica, &read.Records, read.Aborted
	case f.response.version >= 16:
		p.leader, p.leaderEpoch = f.router.leaderHint(&f.hints, read.Partition, read.Err)
	case f.response.version < 6 && errors.Is(read.Err, kerr.KafkaStorageError):
		p.errorCode = kerr.NotLeaderForPartition.Code // The client predates that error.
	}
	return p
}

// listsAborted follows Kafka, whose list of aborted transactions is null unless
// committed records were read, or the partition was refused on sight.
func (f *fetchReply) listsAborted(read *replicamanager.Read) bool {
	if err := read.Err; err != nil {
		return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.TopicAuthorizationFailed)
	}
	return f.params.ReadCommitted && read.Diverging == kafka.NoEpochEnd && read.PreferredReplica == kafka.NoNode
}

func (f *fetchReply) Release() {
	for i := range f.reads {
		f.reads[i].Records.Release()
	}
	if cap(f.round.Partitions) > maxPooledItems {
		return
	}
	*f = fetchReply{
		round:    fetchsession.Round{Partitions: emptied(f.round.Partitions)},
		response: fetchResponse{partitions: emptied(f.response.partitions)},
		reads:    emptied(f.reads),
		places:   f.places[:0],
		outcomes: f.outcomes[:0],
	}
	fetchReplies.Put(f)
}

func (f *fetchReply) recordBytes() (total int) {
	for i := range f.reads {
		total += f.reads[i].Records.Len()
	}
	return total
}
