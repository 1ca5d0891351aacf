package api

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/controller"
	"highwater/internal/metadata"
	"highwater/internal/quota"
	"highwater/internal/replicamanager"
	"highwater/internal/server"
)

const (
	// socketWork stands for reading a request and writing its reply, which are
	// not timed.
	socketWork = 15 * time.Microsecond

	// maxWorkDelay is the longest wait for request_percentage, as in Kafka: one
	// slow moment of the broker's must not cost a client its group.
	maxWorkDelay = time.Second

	// maxDelay is the longest that a reply can tell of.
	maxDelay = math.MaxInt32 * time.Millisecond
)

type serveFunc = func(context.Context, *server.Call) (server.Reply, error)

func clientOf(call *server.Call) quota.Client {
	return quota.Client{User: call.Identity.Principal.Name(), ID: call.ClientID}
}

// throttled puts a handler under the client quotas. As KIP-219 has it for every
// version, the reply leaves at once and says how long to wait, and the
// connection is muted for that long in case its client does not.
func (r *Router) throttled(serve serveFunc) serveFunc {
	return func(ctx context.Context, call *server.Call) (server.Reply, error) {
		image := r.Images.Image()
		if image.QuotaCount() == 0 {
			return serve(ctx, call)
		}
		start := time.Now()
		reply, err := serve(ctx, call)
		if err != nil || r.isFollowers(call, reply) {
			return reply, err
		}
		m := &meter{
			Reply: reply, quotas: r.quotas, image: image, client: clientOf(call), mute: call.Mute, onBroker: call.Listener.Clients,
		}
		m.chargeWork(socketWork + time.Since(start))
		if call.Key == kmsg.Produce.Int16() {
			m.delay(metadata.ProducerByteRate, m.charge(metadata.ProducerByteRate, float64(len(call.Body))))
		}
		if reply == nil {
			return nil, nil
		}
		return m, nil
	}
}

// isFollowers knows the two requests that a follower shares with clients.
func (r *Router) isFollowers(call *server.Call, reply server.Reply) bool {
	if call.Key == kmsg.ListOffsets.Int16() {
		var req kmsg.ListOffsetsRequest
		return decode(call, &req) == nil && req.ReplicaID >= 0 && r.isNode(call)
	}
	fetch, ok := reply.(*fetchReply)
	return ok && fetch.follower
}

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

func (f *fetchReply) recordBytes() (total int) {
	for i := range f.reads {
		total += f.reads[i].Records.Len()
	}
	return total
}

// fitToQuota keeps a consumer's fetch to a second's worth, or else one large
// reply could be many times what its rate allows.
func (r *Router) fitToQuota(call *server.Call, params *replicamanager.FetchParams) {
	image, who := r.Images.Image(), clientOf(call)
	if image.QuotaCount() == 0 {
		return
	}
	if rate, _ := image.QuotaFor(metadata.ConsumerByteRate, who.User, who.ID); rate > 0 && rate < float64(params.MaxBytes) {
		params.MaxBytes, params.MinBytes = int32(rate), min(params.MinBytes, int32(rate))
	}
}

// mutate has the controller serve a request under its client's mutation quota.
// From version strictFrom on, a client knows THROTTLING_QUOTA_EXCEEDED.
func mutate[R kmsg.Request, A throttleResponse](
	ctx context.Context, r *Router, call *server.Call, req R, strictFrom int16, serve func(context.Context, R) A,
) A {
	mutations := r.quotas.Mutations(r.Images.Image(), clientOf(call), time.Now(), call.Version >= strictFrom)
	resp := serve(controller.WithMutations(ctx, mutations), req)
	resp.SetThrottle(throttleMillis(mutations.Delay(time.Now())))
	return resp
}
