package api

import (
	"context"
	"math"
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
