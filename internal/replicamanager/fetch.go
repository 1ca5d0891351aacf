package replicamanager

import (
	"time"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/partition"
	"highwater/internal/purgatory"
)

// FetchParams apply to a whole fetch.
type FetchParams struct {
	ReplicaID          int32 // negative for a consumer
	ReplicaEpoch       int64
	MaxWait            time.Duration
	MinBytes, MaxBytes int32
	ReadCommitted      bool
	AllowFollower      bool   // a consumer may read from a replica that does not lead
	Rack               string // a consumer's

	// Watch, if set, lets a follower's partitions rest, and ends the wait when
	// one that rests is roused.
	Watch *partition.Watch
}

func (p FetchParams) fromFollower() bool { return p.ReplicaID >= 0 }

// isolation returns how far a reader may see.
func isolation(replicaID int32, readCommitted bool) logstore.Isolation {
	switch {
	case replicaID >= 0:
		return logstore.ToEnd
	case readCommitted:
		return logstore.ToLastStable
	}
	return logstore.ToHighWatermark
}

// Read is one partition's part of a fetch, and its result.
type Read struct {
	Partition                      kafka.TopicPartition
	TopicID                        kafka.UUID // zero if the request names topics
	Offset                         kafka.Offset
	FollowerStart, FollowerSynced  kafka.Offset
	CurrentEpoch, LastFetchedEpoch kafka.LeaderEpoch
	MaxBytes                       int32

	Err                                 error
	Records                             logstore.Region    // the caller releases it
	Aborted                             []logstore.Aborted // the transactions among Records that a reader of committed ones skips
	HighWatermark, LastStable, LogStart kafka.Offset
	Diverging                           kafka.EpochEnd // NoEpochEnd if none
	PreferredReplica                    int32
	FullyReplicated                     kafka.Offset // for a follower; else 0
	Purged                              kafka.Offset // for a follower that ends below it; else 0
	Rests                               bool         // it need not be read again until the fetch's Watch names it

	replica             replica
	mark                partition.Mark
	throttled, heldBack bool
	ready               int64 // bytes that have arrived while the fetch waits
}

func (r *Read) set(result partition.ReadResult, err error) {
	r.Err, r.PreferredReplica, r.FullyReplicated, r.Purged, r.Rests, r.ready = err, kafka.NoNode, 0, 0, false, 0
	if err != nil {
		r.Records, r.Aborted, r.Diverging = logstore.Region{}, nil, kafka.NoEpochEnd
		r.HighWatermark, r.LastStable, r.LogStart = kafka.NoOffset, kafka.NoOffset, kafka.NoOffset
		return
	}
	r.Records, r.Aborted, r.Diverging, r.mark = result.Records, result.Aborted, result.Diverging, result.Mark
	r.HighWatermark, r.LastStable, r.LogStart = result.Bounds.HighWatermark.Offset, result.Bounds.LastStable.Offset, result.Bounds.Start
}

// isUrgent reports whether the reader should hear of this at once.
func (r *Read) isUrgent() bool {
	return r.Err != nil || r.Diverging != kafka.NoEpochEnd || r.PreferredReplica != kafka.NoNode
}

// Fetch reads each partition, in order, until the byte limit. It returns nil if
// the results are final.
func (m *Manager) Fetch(params FetchParams, reads []Read) Pending {
	params.MinBytes = min(params.MinBytes, params.MaxBytes)
	bytes, urgent, heldFor := m.readAll(params, reads, params.fromFollower())
	if heldFor > 0 {
		params.MaxWait = min(params.MaxWait, heldFor)
	}
	if params.MaxWait <= 0 || len(reads) == 0 && params.Watch == nil || bytes >= int(params.MinBytes) || urgent {
		m.finishFetch(params, reads)
		return nil
	}

	op := &delayedFetch{manager: m, params: params, reads: reads}
	keys := make([]*purgatory.Key, len(reads), len(reads)+1)
	for i := range reads {
		r := &reads[i]
		r.Records.Release()
		r.Records = logstore.Region{}
		if keys[i] = &r.replica.Commits; params.fromFollower() {
			keys[i] = &r.replica.Appends
		}
	}
	if params.Watch != nil {
		keys = append(keys, &params.Watch.News)
	}
	if op.waiter = m.fetches.Park(op, keys, params.MaxWait); op.waiter == nil {
		op.readAgain()
		return nil
	}
	return op
}

// FetchRoused adds the partitions that were roused during a follower's wait to
// its fetch, which has found no records in the others.
func (m *Manager) FetchRoused(params FetchParams, reads []Read) {
	params.Watch = nil
	m.readAll(params, reads, false)
	m.finishFetch(params, reads)
}

// EndRest notes that a partition has left the session of watch.
func (m *Manager) EndRest(name kafka.TopicPartition, watch *partition.Watch) {
	if r, ok := m.hosted.find(name); ok && r.Partition != nil {
		r.EndRest(watch)
	}
}

// readAll fills in every read. Only a follower's first pass shows its progress:
// by the second, it may be long gone.
func (m *Manager) readAll(params FetchParams, reads []Read, showsProgress bool) (bytes int, urgent bool, heldFor time.Duration) {
	throttle := leaderThrottle{bucket: &m.throttles.leader, self: m.settings.NodeID, follower: params.ReplicaID}
	for i := range reads {
		r := &reads[i]
		request := partition.ReadRequest{
			ReadRequest: logstore.ReadRequest{
				Offset:     r.Offset,
				Isolation:  isolation(params.ReplicaID, params.ReadCommitted),
				MaxBytes:   max(min(int(r.MaxBytes), int(params.MaxBytes)-bytes), 0),
				AtLeastOne: bytes == 0, // Or a batch above the limits would block its reader for ever.
			},
			CurrentEpoch:     r.CurrentEpoch,
			LastFetchedEpoch: r.LastFetchedEpoch,
			LeaderOnly:       params.fromFollower() || !params.AllowFollower,
		}
		var err error
		preferred := kafka.NoNode
		if r.replica, err = m.replica(r.Partition, r.TopicID); err == nil {
			r.throttled = throttle.limit(r, &request)
			if preferred = m.preferredReplica(params, r); preferred != kafka.NoNode {
				request.MaxBytes, request.AtLeastOne = 0, false
			}
		}
		switch {
		case err != nil:
			r.set(partition.ReadResult{}, err)
		case showsProgress:
			by := partition.Follower{
				NodeID: params.ReplicaID, BrokerEpoch: params.ReplicaEpoch, LogStart: r.FollowerStart, Synced: r.FollowerSynced, Watch: params.Watch,
			}
			r.set(r.replica.ReadAsFollower(request, by))
		default:
			r.set(r.replica.Read(request))
		}
		switch {
		case r.Err != nil:
		case params.fromFollower():
			r.FullyReplicated = r.replica.Log().FullyReplicated()
			// Asked after the read, since it rises before anything is dropped.
			if purged := r.replica.Log().Purged(); r.Offset < purged {
				r.Purged = purged
			}
		default:
			r.PreferredReplica = preferred
		}
		if r.throttled {
			throttle.sent += r.Records.Len()
		}
		bytes += r.Records.Len()
		urgent = urgent || r.isUrgent()
	}
	return bytes, urgent, throttle.delay
}

// finishFetch counts what is about to be sent, and lets go of the partitions,
// since a session keeps its reads for long.
func (m *Manager) finishFetch(params FetchParams, reads []Read) {
	for i := range reads {
		r := &reads[i]
		switch size := int64(r.Records.Len()); {
		case r.Err != nil:
			m.countFailedRead(r.Partition, r.Err)
		case size == 0:
			// News of a partition that rests ends the wait, however few its bytes.
			if params.Watch != nil && params.MinBytes <= 1 && !r.isUrgent() {
				told := partition.Told{HighWatermark: r.HighWatermark, Start: r.LogStart, FullyReplicated: r.FullyReplicated}
				r.Rests = r.replica.Rest(params.ReplicaID, r.mark, told, params.Watch)
			}
		case params.fromFollower():
			r.replica.topic.replicationBytesOut.Add(size)
			if r.throttled {
				m.throttles.leader.Charge(time.Now(), float64(size))
			}
		default:
			r.replica.topic.bytesOut.Add(size)
		}
		r.replica, r.mark = replica{}, partition.Mark{}
	}
}
