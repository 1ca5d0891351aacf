package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/inspect/facts"
	"highwater/internal/kafka"
	"highwater/internal/words"
)

// quorumSilence is how long the controller may miss a node that is well. Raft's
// heartbeats come several times as often.
const quorumSilence = 1500 * time.Millisecond

// survey is all that one round of questions has found. What follows from it
// takes no I/O.
type survey struct {
	*facts.Answer // the freshest view of the cluster
	seed          reply
	brokers       map[int32]*broker
	replicas      map[replicaID]*facts.Replica

	// claimed is the controller that some broker believes in, and active the
	// one that has answered as such. Either may be Unknown.
	claimed, active int32
	term            uint64
	heard           map[int32]time.Time // by the active one, on its clock
}

// broker is a registration, and what came of dialling its advertised address.
type broker struct {
	facts.Broker
	own     *facts.Answer // nil unless it answered, there or as the bootstrap server
	failure error
}

type replicaID struct {
	topic           string
	partition, node int32
}

func (c *Inspector) survey(ctx context.Context, q facts.Question) (*survey, error) {
	whole := q
	whole.Topics = true
	seed, err := c.bootstrap(ctx, whole)
	if err != nil {
		return nil, err
	}
	view := seed
	replies := c.askEach(ctx, seed.ClusterID, seed.Brokers, q)
	// The bootstrap server may be cut off, or have just woken, and so be behind.
	if best, found := freshest(replies); found && best.Revision > seed.Revision {
		if again := c.ask(ctx, best.from, whole); again.err == nil {
			view = again
		}
	}
	asked := slices.Clone(seed.Brokers)
	news := slices.DeleteFunc(slices.Clone(view.Brokers), func(b facts.Broker) bool {
		return slices.ContainsFunc(asked, func(old facts.Broker) bool { return old.ID == b.ID && old.Address == b.Address })
	})
	asked, replies = append(asked, news...), append(replies, c.askEach(ctx, view.ClusterID, news, q)...)

	s := &survey{Answer: view.Answer, seed: seed, brokers: map[int32]*broker{}, replicas: map[replicaID]*facts.Replica{}}
	for _, b := range view.Brokers {
		s.brokers[b.ID] = &broker{Broker: b}
	}
	for i, r := range replies {
		if b := s.brokers[asked[i].ID]; b != nil {
			b.own, b.failure = r.Answer, r.err
		}
	}
	if b := s.brokers[seed.Node]; b != nil && b.own == nil {
		b.own = seed.Answer
	}
	if b := s.brokers[view.Node]; b != nil {
		b.own = view.Answer
	}
	for id, b := range s.brokers {
		for i := 0; b.own != nil && i < len(b.own.Replicas); i++ {
			r := &b.own.Replicas[i]
			s.replicas[replicaID{r.Topic, r.Partition, id}] = r
		}
	}
	c.hearQuorum(ctx, s, append(replies, seed, view))
	return s, ctx.Err()
}

// hearQuorum comes last, so that a node which kept us waiting has by then been
// missed by the controller too. That tells a silent node from a wrong address.
func (c *Inspector) hearQuorum(ctx context.Context, s *survey, replies []reply) {
	s.claimed, s.active, s.term = Unknown, Unknown, s.Term
	var via reply
	for _, r := range replies {
		if r.err == nil && r.Controller != kafka.NoNode && (via.Answer == nil || r.Term > via.Term || r.Term == via.Term && via.Starting) {
			via = r
		}
	}
	if via.Answer == nil {
		return
	}
	s.claimed, s.term = via.Controller, via.Term
	if via.Starting { // It would pass nothing on.
		s.active = s.claimed
		return
	}
	ctx, cancel := context.WithTimeout(ctx, c.patience())
	defer cancel()
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Version = 1
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	response, err := c.send(ctx, via.from, request)
	if err != nil {
		return
	}
	for _, topic := range response.(*kmsg.DescribeQuorumResponse).Topics {
		for _, log := range topic.Partitions {
			if log.ErrorCode != 0 {
				continue
			}
			s.active, s.term, s.heard = log.LeaderID, uint64(log.LeaderEpoch), map[int32]time.Time{}
			for _, m := range slices.Concat(log.CurrentVoters, log.Observers) {
				// A wiped node has two members for a moment.
				if at := time.UnixMilli(m.LastFetchTimestamp); m.LastFetchTimestamp >= 0 && at.After(s.heard[m.ReplicaID]) {
					s.heard[m.ReplicaID] = at
				}
			}
		}
	}
}

// inTouch reports whether the active controller is known to hear from a node.
func (s *survey) inTouch(id int32) bool {
	at, ok := s.heard[id]
	return ok && s.heard[s.active].Sub(at) < quorumSilence
}

// silent reports whether neither we nor the controller hear from a broker.
func (s *survey) silent(id int32) bool {
	b := s.brokers[id]
	return (b == nil || b.own == nil) && !s.inTouch(id)
}

// down reports whether a broker does no work for its partitions.
func (s *survey) down(id int32) bool {
	b := s.brokers[id]
	return b == nil || b.Fenced || b.own != nil && b.own.Starting || s.silent(id)
}

// ago tells the time since an event by the cluster's clocks, not by the asker's.
func (s *survey) ago(event time.Time) string {
	now := s.Time
	if at := s.heard[s.active]; at.After(now) {
		now = at
	}
	return words.Span(now.Sub(event)) + " ago"
}
