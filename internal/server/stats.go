package server

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metrics"
)

// Counters lie in arrays, so that a request needs no lock and no map, and so
// that no client can make more of them.
const (
	countedKeys     = kmsg.MaxKey + 1 // our private keys lie beyond
	countedVersions = 32
	countedCodes    = 256 // from -1

	// followerFetches is the place after the keys. A follower's fetches are kept
	// there, and a consumer's under the key.
	followerFetches = countedKeys
)

// stats counts a Server's requests and connections.
type stats struct {
	born time.Time
	apis [countedKeys + 1]atomic.Pointer[apiStats] // nil until called

	limits map[limit]*limitStats // never changes

	mu        sync.Mutex // never taken for a request
	listeners map[string]*listenerStats
	windows   map[string]*metrics.Window // by the request's name
}

type apiStats struct {
	requests [countedVersions]atomic.Int64
	times    metrics.Timer
	codes    [countedCodes]atomic.Int64
}

type listenerStats struct {
	opened, closed atomic.Int64
	logins         loginStats
}

type limitStats struct{ refusals, waits atomic.Int64 }

func newStats() *stats {
	s := &stats{born: time.Now(), listeners: map[string]*listenerStats{}, windows: map[string]*metrics.Window{}, limits: map[limit]*limitStats{}}
	for _, l := range limits {
		s.limits[l] = new(limitStats)
	}
	return s
}

// now reads only the monotonic clock, which is half of what time.Now does.
func (s *stats) now() time.Duration { return time.Since(s.born) }

func (s *stats) listener(name string) *listenerStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners[name] == nil {
		s.listeners[name] = new(listenerStats)
	}
	return s.listeners[name]
}

// timing is a request that has been counted, but not timed yet. The zero value
// is for one that is not counted.
type timing struct {
	stats *stats
	api   *apiStats
	began time.Duration
}

// count notes a call that its handler has seen, and so knows to be a node's or not.
func (s *stats) count(call *Call, began time.Duration) timing {
	place, version := int(call.Key), call.Version
	switch {
	case place < 0 || place >= countedKeys:
		return timing{}
	case call.Key == kmsg.Fetch.Int16() && call.fromNode:
		place = followerFetches
	}
	if version < 0 || version >= countedVersions { // ApiVersions answers these in version 0.
		version = 0
	}
	if s.apis[place].Load() == nil {
		s.apis[place].CompareAndSwap(nil, new(apiStats))
	}
	api := s.apis[place].Load()
	api.requests[version].Add(1)
	return timing{s, api, began}
}

func (t timing) end() {
	if t.api != nil {
		t.api.times.Observe(t.stats.now() - t.began)
	}
}

func (a *apiStats) countCode(code int16) {
	if place := int(code) + 1; a != nil && place >= 0 && place < countedCodes {
		a.codes[place].Add(1)
	}
}

// CountError notes an error code in the reply that is being encoded, unless it is 0.
func (o *Output) CountError(code int16) {
	if code != 0 {
		o.erred = true
		o.timing.api.countCode(code)
	}
}

// writeCounted is writeReply, with the counting that a reply ends.
func (o *Output) writeCounted(due *owed) error {
	o.timing, o.erred = due.timing, false
	err := o.writeReply(due.correlationID, due.tagged, due.reply)
	if err == nil && !o.erred {
		o.timing.api.countCode(0)
	}
	return err
}
