package peer

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
)

// Health is a node's reply under KeyHealth, which it gives in any state.
type Health struct {
	NodeID     int32
	NotServing string // why it serves no clients; empty if it does
	NotReady   string // why no other node may be restarted; empty if one may
}

// AskHealth asks the node at an endpoint how it is, over a connection of its own.
func AskHealth(ctx context.Context, dial Dialer, to Endpoint) (Health, error) {
	client := NewClient(dial, "highwater-health")
	defer client.Close()
	reply, err := client.Do(ctx, to, &Private{APIKey: KeyHealth})
	if err != nil {
		return Health{}, err
	}
	reader := kbin.Reader{Src: reply.AppendTo(nil)}
	health := Health{NodeID: reader.Int32(), NotServing: reader.CompactString(), NotReady: reader.CompactString()}
	if err := reader.Complete(); err != nil {
		return Health{}, fmt.Errorf("the answer is malformed: %w", err)
	}
	return health, nil
}

// Reply is the node's half of AskHealth.
func (h Health) Reply() *Private {
	body := kbin.AppendCompactString(kbin.AppendInt32(nil, h.NodeID), h.NotServing)
	return &Private{APIKey: KeyHealth, Body: kbin.AppendCompactString(body, h.NotReady)}
}
