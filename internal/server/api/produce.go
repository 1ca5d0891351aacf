package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/record"
	"highwater/internal/replicamanager"
	"highwater/internal/server"
)

const (
	minProduceVersion = 3 // earlier ones carry an older record format

	// implicitAddVersion is the first in which a write adds its partition to its transaction.
	implicitAddVersion = 12

	// adminClientID may write to internal topics, as in Kafka.
	adminClientID = "__admin_client"

	// maxPooledItems keeps the state of a rare, huge request out of the pools.
	maxPooledItems = 4096
)

var produceReplies = sync.Pool{New: func() any { return new(produceReply) }}

// produceReply holds a Produce request from decoding to encoding.
type produceReply struct {
	router  *Router
	request produceRequest
	hints   leaderHints
	appends []replicamanager.Append
	pending replicamanager.Pending

	response kmsg.ProduceResponse
	answers  []kmsg.ProduceResponseTopicPartition // backs the Partitions of all response.Topics
	places   []int                                // of each append in answers
}

func (r *Router) produce(ctx context.Context, call *server.Call) (server.Reply, error) {
	if call.Version < minProduceVersion {
		return nil, fmt.Errorf("versions below %d carry a record format that is not supported", minProduceVersion)
	}
	p := produceReplies.Get().(*produceReply)
	if err := p.request.decode(call.Body, call.Version); err != nil {
		p.Release()
		return nil, err
	}
	p.router, p.hints.listener, p.response.Version = r, call.Listener.Name, call.Version
	p.plan(call, r.Images.Image())
	params := replicamanager.ProduceParams{
		Acks:          p.request.acks,
		Timeout:       millis(p.request.timeoutMillis),
		AllowZstd:     call.Version >= 7,
		AllowInternal: call.ClientID == adminClientID,
		Tab:           allowance.TabOf(ctx),
	}
	switch id := p.request.transactionalID; {
	case len(p.appends) == 0:
	case id == nil:
		p.pending = r.Replicas.Produce(params, p.appends)
	default:
		// Waiting for the coordinator here keeps pipelined writes in order.
		p.pending = r.Replicas.ProduceTransactional(ctx, params, string(id), call.Version >= implicitAddVersion, p.appends)
	}
	if p.request.acks != 0 {
		return p, nil
	}
	defer p.Release()
	return nil, p.firstError()
}

// plan lays out the response, and makes an append of each partition that is not
// refused on sight.
func (p *produceReply) plan(call *server.Call, image *metadata.Image) {
	id := p.request.transactionalID
	mayTransact := !p.request.isTransactional() || id != nil && p.router.may(call, acl.Write, acl.TransactionalID, kbin.UnsafeString(id))
	p.answers = slices.Grow(p.answers, len(p.request.partitions))
	for _, topic := range p.request.topics {
		if topic.partitions == 0 {
			continue
		}
		name, known := topic.resolve(image)
		var refused error
		switch {
		case !mayTransact:
			refused = kerr.TransactionalIDAuthorizationFailed
		case known == nil && topic.name == nil:
			refused = kerr.UnknownTopicID
		default:
			refused = p.router.checkTopic(call, acl.Write, name)
		}
		first := len(p.answers)
		for _, partition := range p.request.partitions[first : first+topic.partitions] {
			answer := kmsg.NewProduceResponseTopicPartition()
			answer.Partition, answer.BaseOffset = partition.index, -1
			switch {
			case refused != nil:
				p.fail(&answer, refused)
			case known.Partition(partition.index) == nil:
				p.fail(&answer, kerr.UnknownTopicOrPartition)
			default:
				tp := kafka.TopicPartition{Topic: name, Partition: partition.index}
				p.appends = append(p.appends, replicamanager.Append{Partition: tp, TopicID: topic.id, Records: partition.records})
				p.places = append(p.places, len(p.answers))
			}
			p.answers = append(p.answers, answer)
		}
		p.response.Topics = append(p.response.Topics,
			kmsg.ProduceResponseTopic{Topic: name, TopicID: topic.id, Partitions: p.answers[first:]})
	}
}

// isTransactional is false for a request that only names a transactional id.
func (p *produceRequest) isTransactional() bool {
	return slices.ContainsFunc(p.partitions, func(partition producePartition) bool {
		batch, _, err := record.Next(partition.records)
		return err == nil && batch.IsTransactional()
	})
}

// resolve returns a name that outlives the frame, and the topic if it exists.
func (t produceTopic) resolve(image *metadata.Image) (string, *metadata.Topic) {
	topic := image.Topic(kbin.UnsafeString(t.name))
	if t.name == nil {
		topic = image.TopicByID(t.id)
	}
	if topic == nil {
		return string(t.name), nil
	}
	return topic.Name, topic
}

// Ready turns true without an Await, so that the acknowledgements of one rise of
// the high watermark share a write.
func (p *produceReply) Ready() bool {
	if p.pending != nil && p.pending.Satisfied() {
		p.pending.Await(context.Background())
		p.pending = nil
	}
	return p.pending == nil
}

func (p *produceReply) Await(ctx context.Context) { p.pending.Await(ctx) }

func (p *produceReply) Encode(out *server.Output) error {
	for i := range p.appends {
		a, answer := &p.appends[i], &p.answers[p.places[i]]
		answer.BaseOffset, answer.LogAppendTime, answer.LogStartOffset = int64(a.BaseOffset), a.AppendTime, int64(a.LogStart)
		if a.Err == nil {
			continue
		}
		p.fail(answer, a.Err)
		p.router.Replicas.CountFailedWrite(a.Partition, a.Err)
		if refusedByLog(answer.ErrorCode) && !a.Unverified() && !errors.Is(a.Err, record.ErrNotOneBatch) {
			answer.LogStartOffset = p.router.logStart(a.Partition)
		}
		if p.response.Version >= 10 {
			answer.CurrentLeader.LeaderID, answer.CurrentLeader.LeaderEpoch = p.router.leaderHint(&p.hints, a.Partition, a.Err)
		}
	}
	for i := range p.answers {
		out.CountError(p.answers[i].ErrorCode)
	}
	for _, broker := range p.hints.brokers {
		p.response.Brokers = append(p.response.Brokers, kmsg.ProduceResponseBroker(broker))
	}
	out.B = p.response.AppendTo(out.B)
	return nil
}

func (p *produceReply) Release() {
	if cap(p.request.topics)+cap(p.request.partitions) > maxPooledItems {
		return
	}
	*p = produceReply{
		request:  produceRequest{topics: emptied(p.request.topics), partitions: emptied(p.request.partitions)},
		appends:  emptied(p.appends),
		response: kmsg.ProduceResponse{Topics: emptied(p.response.Topics)},
		answers:  emptied(p.answers),
		places:   p.places[:0],
	}
	produceReplies.Put(p)
}

// emptied keeps a slice's memory, but nothing that it pointed to.
func emptied[T any](items []T) []T {
	clear(items)
	return items[:0]
}
