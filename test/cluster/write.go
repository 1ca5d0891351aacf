package cluster

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

// Write is a write on its way, or done.
type Write struct {
	c      *Cluster
	done   chan struct{}
	offset kafka.Offset
	err    error
}

// Pending reports whether the write is still unanswered.
func (w *Write) Pending() bool {
	select {
	case <-w.done:
		return false
	default:
		return true
	}
}

// Result waits for the answer.
func (w *Write) Result() (kafka.Offset, error) {
	<-w.done
	return w.offset, w.err
}

// Want waits for the answer, and fails the test unless its error is want.
func (w *Write) Want(want error) kafka.Offset {
	w.c.t.Helper()
	if _, err := w.Result(); !errors.Is(err, want) {
		w.c.t.Fatalf("the write got %v, want %v", err, want)
	}
	return w.offset
}

// Offer sends one value to one broker, once, and does not wait.
func (t *Topic) Offer(broker int32, acks int16, value string) *Write {
	return t.OfferBatch(broker, acks, recordtest.Batch(value))
}

// OfferBatch is Offer for a batch.
func (t *Topic) OfferBatch(broker int32, acks int16, batch record.Batch) *Write {
	w := &Write{c: t.c, done: make(chan struct{})}
	address := t.c.nodes[broker].Address()
	request := &kmsg.ProduceRequest{Version: 12, Acks: acks, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: t.Name, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}},
	}}}
	t.c.ghosts.Go(func() {
		defer close(w.done)
		reply, err := t.c.Send(t.c.t.Context(), address, request)
		if w.err = err; err != nil {
			return
		}
		result := reply.(*kmsg.ProduceResponse).Topics[0].Partitions[0]
		w.offset, w.err = kafka.Offset(result.BaseOffset), kerr.ErrorForCode(result.ErrorCode)
		if w.err == nil && acks == -1 {
			for i, value := range recordtest.Values(batch) {
				t.promise(w.offset+kafka.Offset(i), value)
			}
		}
	})
	return w
}

// Write has each value acknowledged with acks=all, by whoever leads. It retries,
// so a value may be stored twice.
func (t *Topic) Write(values ...string) {
	t.c.t.Helper()
	for _, value := range values {
		t.withLeader("a write of "+value, func(leader int32) error {
			_, err := t.Offer(leader, -1, value).Result()
			return err
		})
	}
}
