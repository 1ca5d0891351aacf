package page

import (
	"context"
	"sync"
	"time"

	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/traffic"
)

// throughput is the sum of the brokers' rates.
type throughput struct {
	StepSeconds float64        `json:"step_seconds"`
	History     []traffic.Flow `json:"history"` // oldest first
	Silent      []int32        `json:"silent,omitempty"`
	topics      map[string]traffic.Flow
}

// histories holds what each broker last reported, so that one that falls silent
// does not take its past out of the chart. One gathering uses it at a time.
type histories map[int32]history

type history struct {
	rates []traffic.Flow
	at    time.Time
}

func (p *Page) gatherThroughput(ctx context.Context, image *metadata.Image) throughput {
	t := throughput{StepSeconds: traffic.Step.Seconds(), topics: map[string]traffic.Flow{}}
	now := time.Now().Truncate(traffic.Step)
	var mu sync.Mutex
	t.Silent = p.askBrokers(ctx, image.Brokers(), func(ctx context.Context, client *peer.Client, b *metadata.Broker) error {
		report, err := traffic.Ask(ctx, client, peer.Endpoint{Listener: b.NodeListener, Address: b.NodeAddress})
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		p.histories[b.ID] = history{report.History, now}
		for name, rate := range report.Topics {
			t.topics[name] = t.topics[name].Plus(rate)
		}
		return nil
	})
	t.History = p.histories.sum(now)
	return t
}

// sum drops the histories that have aged out.
func (hs histories) sum(now time.Time) []traffic.Flow {
	sum, first := make([]traffic.Flow, traffic.Samples), traffic.Samples
	for id, h := range hs {
		end := traffic.Samples - max(0, int(now.Sub(h.at)/traffic.Step))
		if end <= 0 {
			delete(hs, id)
		}
		for i, rate := range h.rates {
			if slot := end - len(h.rates) + i; slot >= 0 {
				sum[slot], first = sum[slot].Plus(rate), min(first, slot)
			}
		}
	}
	return sum[first:]
}
