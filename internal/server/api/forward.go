package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/server"
)

const (
	// maxForwarded is how many requests may be with the controller at once.
	maxForwarded = 16

	// defaultForwardTimeout serves requests that name no timeout.
	defaultForwardTimeout = 30 * time.Second

	// forwardGrace lets the controller's own, more exact, timeout come first.
	forwardGrace = 500 * time.Millisecond

	// forwardLinger lets a controller that has just handed over say what became
	// of a request, which may be the very one that made it hand over.
	forwardLinger = 3 * time.Second

	maxForwardPause = 100 * time.Millisecond
)

// controllerLine gives each request its own connection to the controller. A
// kept one could have died unnoticed, which would turn a request that was
// never received into one whose outcome is unknown.
type controllerLine struct{ *Router }

func (l controllerLine) Do(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	client := peer.NewControllerClient(l.Dial, fmt.Sprintf("forwarder-%d", l.NodeID), l.Quorum.Controller())
	defer client.Close()
	client.Linger = forwardLinger
	return client.Do(ctx, request)
}

// forward has the controller serve a client's request. It tries again only
// while it is certain that nothing was done: the request never left, or
// notController says so of its reply. The error is for the client.
func forward[R kmsg.Response](
	ctx context.Context, r *Router, call *server.Call, request kmsg.Request, notController func(R) bool,
) (reply R, err error) {
	markForwarded(ctx)
	timeout := defaultForwardTimeout
	if timed, ok := request.(kmsg.TimeoutRequest); ok && timed.Timeout() > 0 {
		timeout = millis(timed.Timeout()) + forwardGrace
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	select {
	case r.forwarding <- struct{}{}:
		defer func() { <-r.forwarding }()
	case <-ctx.Done():
		return reply, kafka.Errorf(kerr.RequestTimedOut, "too many requests are waiting for the controller; nothing was changed")
	}

	envelope := wrap(ctx, call, request)
	for backoff := (peer.Backoff{Max: maxForwardPause}); ; {
		reply = request.ResponseKind().(R)
		err = r.exchange(ctx, envelope, reply)
		if err == nil && notController(reply) {
			err = kerr.NotController
		}
		if _, unsent := errors.AsType[*peer.NotSentError](err); !unsent && !errors.Is(err, kerr.NotController) {
			return reply, err
		}
		if backoff.Wait(ctx) != nil {
			return reply, kafka.Errorf(kerr.RequestTimedOut, "no active controller was reached, and nothing was changed: %s", err.Error())
		}
	}
}

func (r *Router) exchange(ctx context.Context, envelope *kmsg.EnvelopeRequest, reply kmsg.Response) error {
	raw, err := controllerLine{r}.Do(ctx, envelope)
	if err == nil {
		answer := raw.(*kmsg.EnvelopeResponse)
		if answer.ErrorCode != 0 {
			return kerr.ErrorForCode(answer.ErrorCode)
		}
		err = unwrap(answer.ResponseData, reply)
	}
	if _, unsent := errors.AsType[*peer.NotSentError](err); err == nil || unsent {
		return err
	}
	return kafka.Errorf(kerr.RequestTimedOut, "the controller did not answer, and may or may not have made the change: %s", err.Error())
}

func wrap(ctx context.Context, call *server.Call, request kmsg.Request) *kmsg.EnvelopeRequest {
	const sizeBytes = 4
	envelope := kmsg.NewPtrEnvelopeRequest()
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(call.ClientID))
	envelope.RequestData = formatter.AppendRequest(nil, request, call.CorrelationID)[sizeBytes:]
	setOrigin(ctx, envelope, call)
	return envelope
}

func unwrap(data []byte, reply kmsg.Response) error {
	reader := kbin.Reader{Src: data}
	reader.Int32() // The correlation id.
	if reply.IsFlexible() {
		server.SkipTags(&reader)
	}
	if err := reader.Complete(); err != nil {
		return err
	}
	return reply.ReadFrom(reader.Src)
}

// allNotController reports whether every item of a reply was turned away by a
// node that is not the active controller.
func allNotController[T any](items []T, code func(T) int16) bool {
	for _, item := range items {
		if code(item) != kerr.NotController.Code {
			return false
		}
	}
	return len(items) > 0
}

// atLeader runs serve if this node leads the quorum, and returns its error.
// Otherwise, and if serve finds the lead gone, it returns the leader's reply, or
// why there is none. So any listener will do, and a hand-over needs no retry.
func atLeader(
	ctx context.Context, r *Router, call *server.Call, req kmsg.Request, serve func(context.Context) error,
) (forwarded kmsg.Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, defaultForwardTimeout)
	defer cancel()
	if r.Quorum.Status().Load().Active {
		switch err := serve(ctx); {
		case errors.Is(err, quorum.ErrOutcomeUnknown):
			return nil, kafka.Errorf(kerr.RequestTimedOut, "%w", err)
		case !errors.Is(err, quorum.ErrNotLeader):
			return nil, err
		}
	}
	// The leader takes our word for who asks, and stale users may have let a deleted one in.
	if call.Early() && call.Listener.SASL != nil {
		return nil, kafka.Errorf(kerr.NotController, "this node has yet to catch up with the cluster's users; ask another")
	}
	if forwarded, err = forward(ctx, r, call, req, func(kmsg.Response) bool { return false }); err != nil {
		return nil, err
	}
	return forwarded, nil
}
