package api

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metadata"
	"highwater/internal/quota"
	"highwater/internal/server"
)

// meter is a reply whose client is charged for it.
type meter struct {
	server.Reply
	quotas   *quota.Clients
	image    *metadata.Image
	client   quota.Client
	mute     *server.Mute
	onBroker bool // a controller's listener has only the mutation quota

	until time.Time // when the client may go on
}

func (m *meter) charge(kind metadata.QuotaKind, amount float64) time.Duration {
	if !m.onBroker {
		return 0
	}
	return m.quotas.Charge(m.image, kind, m.client, time.Now(), amount)
}

func (m *meter) chargeWork(work time.Duration) {
	m.delay(metadata.RequestPercentage, min(m.charge(metadata.RequestPercentage, work.Seconds()), maxWorkDelay))
}

func (m *meter) delay(kind metadata.QuotaKind, wait time.Duration) {
	if end := time.Now().Add(min(wait, maxDelay)); wait > 0 && end.After(m.until) {
		m.quotas.CountWait(kind, min(wait, maxDelay, end.Sub(m.until)), m.until.IsZero())
		m.until = end
		m.mute.Until(end)
	}
}

func (m *meter) Await(ctx context.Context) {
	watch := &stopwatch{Context: ctx, start: time.Now()}
	m.Reply.Await(watch)
	m.chargeWork(watch.stop())
}

func (m *meter) Encode(out *server.Output) error {
	switch reply := m.Reply.(type) {
	case *produceReply:
		reply.response.ThrottleMillis = throttleMillis(time.Until(m.until))
	case *fetchReply:
		m.delay(metadata.ConsumerByteRate, m.charge(metadata.ConsumerByteRate, float64(reply.recordBytes())))
		reply.response.throttleMillis = throttleMillis(time.Until(m.until))
	case *wholeReply:
		if response, ok := reply.response.(throttleResponse); ok && reply.err == nil {
			byController, _ := response.Throttle()
			m.delay(metadata.ControllerMutationRate, millis(byController))
			response.SetThrottle(throttleMillis(time.Until(m.until)))
		}
	}
	start := time.Now()
	err := m.Reply.Encode(out)
	m.charge(metadata.RequestPercentage, time.Since(start).Seconds()) // Too late to tell, so the next request pays.
	return err
}

type throttleResponse interface {
	kmsg.ThrottleResponse
	kmsg.SetThrottleResponse
}

// throttleMillis rounds up, so that a client that obeys is never early.
func throttleMillis(wait time.Duration) int32 {
	return int32((min(max(wait, 0), maxDelay) + time.Millisecond - 1) / time.Millisecond)
}

// stopwatch times a handler until it first prepares to wait, which it cannot do
// without asking for Done. Waiting for records or for a group is not work.
type stopwatch struct {
	context.Context
	start  time.Time
	worked atomic.Pointer[time.Duration]
}

func (s *stopwatch) Done() <-chan struct{} {
	s.stop()
	return s.Context.Done()
}

func (s *stopwatch) stop() time.Duration {
	if s.worked.Load() == nil {
		s.worked.CompareAndSwap(nil, new(time.Since(s.start)))
	}
	return *s.worked.Load()
}
