package peer

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/wait"
	"highwater/internal/watch"
)

// ControllerClient sends requests to whichever node is the active controller.
type ControllerClient struct {
	// Linger is how long a reply is still awaited once another node has taken over.
	Linger time.Duration

	client     *Client
	controller *watch.Value[Endpoint]
}

// NewControllerClient returns a client that follows controller, which is the
// zero Endpoint while there is none, and is stored only when it changes.
func NewControllerClient(dial Dialer, clientID string, controller *watch.Value[Endpoint]) *ControllerClient {
	return &ControllerClient{client: NewClient(dial, clientID), controller: controller}
}

// Do waits until a controller is known and sends request to it, once. It stops
// waiting for the reply Linger after another node takes over. The caller
// retries, also on NOT_CONTROLLER, if its request is safe to repeat.
func (c *ControllerClient) Do(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	to, err := c.controller.Await(ctx, func(e Endpoint) bool { return e != Endpoint{} })
	if err != nil {
		return nil, &NotSentError{To: Endpoint{Address: "the controller"}, Cause: err}
	}
	ctx, cancel := context.WithCancel(ctx)
	watching := make(chan struct{})
	go func() {
		defer close(watching)
		defer cancel()
		_, _ = c.controller.Await(ctx, func(e Endpoint) bool { return e != to && e != Endpoint{} })
		wait.Sleep(ctx, c.Linger)
	}()
	defer func() { cancel(); <-watching }()
	return c.client.Do(ctx, to, request)
}

// Close drops the connection, after any request in flight.
func (c *ControllerClient) Close() { c.client.Close() }

// Changed returns a channel that closes when the controller next changes.
func (c *ControllerClient) Changed() <-chan struct{} {
	_, changed := c.controller.Watch()
	return changed
}
