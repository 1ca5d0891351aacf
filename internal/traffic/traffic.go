// Package traffic keeps a broker's recent throughput, so that the status page
// has a past to show when someone arrives. It only reads counters that the data
// path keeps anyway.
package traffic

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"highwater/internal/peer"
	"highwater/internal/wait"
)

// A Meter takes a sample every Step, and keeps the last Samples.
const (
	Step    = 5 * time.Second
	Samples = 180
)

// Flow is an amount of clients' traffic: a running total, or a rate per second.
type Flow struct {
	RecordsIn float64 `json:"records_in"`
	BytesIn   float64 `json:"bytes_in"`
	BytesOut  float64 `json:"bytes_out"`
}

// Plus returns the sum of two flows.
func (f Flow) Plus(g Flow) Flow {
	return Flow{f.RecordsIn + g.RecordsIn, f.BytesIn + g.BytesIn, f.BytesOut + g.BytesOut}
}

// rateSince takes a total that has fallen for that of a new topic of the same name.
func (f Flow) rateSince(old Flow, elapsed time.Duration) Flow {
	if f.RecordsIn < old.RecordsIn || f.BytesIn < old.BytesIn || f.BytesOut < old.BytesOut {
		old = Flow{}
	}
	s := elapsed.Seconds()
	return Flow{(f.RecordsIn - old.RecordsIn) / s, (f.BytesIn - old.BytesIn) / s, (f.BytesOut - old.BytesOut) / s}
}

// Report is one broker's rates. It travels as JSON, in version 0 of peer.KeyTraffic.
type Report struct {
	// History is a Step apart and ends with the latest sample. It names no
	// times, so reports can be added up whatever the brokers' clocks say.
	History []Flow `json:"history"`
	// Topics holds those that were busy in the latest sample.
	Topics map[string]Flow `json:"topics"`
}

// Meter samples one broker.
type Meter struct {
	cancel  context.CancelFunc
	sampler sync.WaitGroup

	mu     sync.Mutex
	report Report // replaced, never changed
}

// Start samples totals, which returns each busy topic's, until Close.
func Start(totals func() map[string]Flow) *Meter {
	ctx, cancel := context.WithCancel(context.Background())
	m := &Meter{cancel: cancel}
	m.sampler.Go(func() { m.run(ctx, totals) })
	return m
}

// Close stops the sampling.
func (m *Meter) Close() {
	m.cancel()
	m.sampler.Wait()
}

func (m *Meter) run(ctx context.Context, totals func() map[string]Flow) {
	var before map[string]Flow
	for last := time.Now(); ; {
		// On the clock's own beat, so that all brokers sample the same spans.
		if !wait.Sleep(ctx, time.Until(last.Truncate(Step).Add(Step))) {
			return
		}
		now, current := time.Now(), totals()
		m.record(before, current, max(now.Sub(last), time.Millisecond))
		last, before = now, current
	}
}

func (m *Meter) record(before, current map[string]Flow, elapsed time.Duration) {
	var sum Flow
	topics := map[string]Flow{}
	for name, total := range current {
		if total != before[name] {
			topics[name] = total.rateSince(before[name], elapsed)
			sum = sum.Plus(topics[name])
		}
	}
	// A process that was paused has missed samples, and they get the average.
	steps := min(max(int(elapsed.Round(Step)/Step), 1), Samples)
	m.mu.Lock()
	defer m.mu.Unlock()
	history := slices.Concat(m.report.History, slices.Repeat([]Flow{sum}, steps))
	m.report = Report{History: history[max(0, len(history)-Samples):], Topics: topics}
}

// Handle answers another node's Ask.
func (m *Meter) Handle(_ context.Context, request *peer.Private) (*peer.Private, error) {
	m.mu.Lock()
	report := m.report
	m.mu.Unlock()
	body, err := json.Marshal(report)
	return &peer.Private{APIKey: request.APIKey, Version: request.Version, Body: body}, err
}

// Ask fetches a broker's report from where it takes other nodes' requests.
func Ask(ctx context.Context, client *peer.Client, broker peer.Endpoint) (report Report, err error) {
	reply, err := client.Do(ctx, broker, &peer.Private{APIKey: peer.KeyTraffic})
	if err == nil {
		err = json.Unmarshal(reply.(*peer.Private).Body, &report)
	}
	return report, err
}
