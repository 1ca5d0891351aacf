package controller

import (
	"errors"
	"sync"
	"syscall"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/watch"
)

// roster is what one tenure has seen of the brokers: their heartbeats, their
// answers to its orders, and their deaths. It does no I/O and reads no clock.
type roster struct {
	sessionTimeout time.Duration
	firstIndex     uint64 // of the image that the tenure began with
	news           *watch.Value[struct{}]

	mu       sync.Mutex
	sessions map[int32]*session
	// The controller has run without a pause from awakeSince to lastAwake. Only
	// silence since then counts against a broker.
	awakeSince, lastAwake time.Time
}

// session belongs to one registration.
type session struct {
	epoch   int64
	opened  time.Time
	heardAt time.Time // zero before the first heartbeat
	willing bool      // it has caught up, and does not ask to be fenced

	gone         error         // why its process is taken to be gone
	silentBefore time.Duration // how much of its first session had passed when the tenure began

	acknowledged acknowledgement
	failure      error     // of the last order
	failingSince time.Time // when the first of the failed orders was sent
}

// acknowledgement says that a broker has taken its roles in image, apart from
// those of the failed partitions. It is immutable.
type acknowledgement struct {
	image  *metadata.Image // nil before the first
	failed map[kafka.PartitionID]bool
}

func newRoster(sessionTimeout time.Duration, index uint64, now time.Time) *roster {
	return &roster{
		sessionTimeout: sessionTimeout, firstIndex: index, news: watch.New(struct{}{}),
		sessions: make(map[int32]*session), awakeSince: now, lastAwake: now,
	}
}

// changed returns a channel that closes at the next news worth acting on.
func (r *roster) changed() <-chan struct{} {
	_, changed := r.news.Watch()
	return changed
}

// session returns b's session. That of a replaced registration is a throwaway.
func (r *roster) session(b *metadata.Broker, now time.Time) *session {
	current := r.sessions[b.ID]
	if current != nil && current.epoch == b.Epoch {
		return current
	}
	s := &session{epoch: b.Epoch, opened: now}
	if current == nil || current.epoch < b.Epoch {
		r.sessions[b.ID] = s
	}
	return s
}

// noteAwake detects a pause of the controller itself, by the gap in its calls.
func (r *roster) noteAwake(now time.Time) {
	if now.Sub(r.lastAwake) > r.sessionTimeout/3 {
		r.awakeSince = now
	}
	if now.After(r.lastAwake) {
		r.lastAwake = now
	}
}

func (r *roster) heard(b *metadata.Broker, willing bool, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteAwake(now)
	s := r.session(b, now)
	s.heardAt, s.willing = now, willing
	if willing != b.Active() {
		r.news.Store(struct{}{})
	}
}

func (r *roster) orderAcknowledged(b *metadata.Broker, ack acknowledgement, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.session(b, now)
	s.acknowledged, s.failure = ack, nil
	r.news.Store(struct{}{})
}

func (r *roster) orderFailed(b *metadata.Broker, err error, sent time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.session(b, sent)
	if s.failure == nil {
		s.failingSince = sent
	}
	s.failure = err
	if !b.Fenced || s.failingSince.Equal(sent) {
		r.news.Store(struct{}{})
	}
}

// judge returns the brokers that must be fenced and those that may be unfenced.
// None is unfenced before the quorum has formed.
func (r *roster) judge(im *metadata.Image, formed bool, now time.Time) (verdicts []verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteAwake(now)
	for _, b := range im.Brokers() {
		s := r.session(b, now)
		if b.Active() {
			if reason := r.reasonToFence(s, now); reason != "" {
				verdicts = append(verdicts, verdict{broker: b.ID, fence: true, reason: reason})
			}
			continue
		}
		takesOrders := s.acknowledged.image != nil && s.failure == nil && s.gone == nil
		if formed && !b.Stopping && s.willing && now.Sub(s.heardAt) < r.sessionTimeout && takesOrders {
			verdicts = append(verdicts, verdict{broker: b.ID})
		}
	}
	return verdicts
}

func (r *roster) reasonToFence(s *session, now time.Time) string {
	sessionHasPassed := func(since time.Time) bool {
		return min(now.Sub(since), now.Sub(r.awakeSince)) >= r.sessionTimeout
	}
	// After a pause of our own, what the quorum saw before it proves nothing.
	silentThroughout := s.heardAt.IsZero() && !r.awakeSince.After(s.opened) && now.Sub(s.opened)+s.silentBefore >= r.sessionTimeout
	switch {
	case s.gone != nil:
		return s.gone.Error()
	case errors.Is(s.failure, syscall.ECONNREFUSED):
		return peer.ErrPortClosed.Error()
	case sessionHasPassed(s.heardAt) || silentThroughout:
		return "its session expired"
	case s.failure != nil && sessionHasPassed(s.failingSince):
		return "it takes no orders"
	case !s.heardAt.IsZero() && !s.willing:
		return "it asked to be"
	}
	return ""
}

// leaderServes reports whether p's leader has acknowledged p's present state.
func (r *roster) leaderServes(p partition) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.sessions[p.Leader]
	if s == nil || s.acknowledged.image == nil || s.acknowledged.failed[p.id()] {
		return false
	}
	known := s.acknowledged.image.TopicByID(p.topic.ID).Partition(p.index)
	return known != nil && known.PartitionEpoch == p.PartitionEpoch
}

// owes reports whether b has yet to acknowledge revision, and is worth waiting
// for. An active broker whose port is closed is: it is about to be fenced, and
// its partitions to get other leaders.
func (r *roster) owes(b *metadata.Broker, revision uint64, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.session(b, now)
	if s.acknowledged.image != nil && s.acknowledged.image.Revision >= revision {
		return false
	}
	if !b.Active() {
		return s.failure == nil && s.gone == nil
	}
	return !peer.Undialled(s.failure) || s.gone != nil || errors.Is(s.failure, syscall.ECONNREFUSED)
}

// stillHeard reports whether b, though it may be fenced, is sending heartbeats.
func (r *roster) stillHeard(b *metadata.Broker, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.session(b, now)
	return !b.Stopping && now.Sub(s.heardAt) < r.sessionTimeout && s.gone == nil && !errors.Is(s.failure, syscall.ECONNREFUSED)
}

// justRegistered reports whether b is on its way to being unfenced.
func (r *roster) justRegistered(b *metadata.Broker, within time.Duration, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.session(b, now)
	return b.Fenced && !b.Stopping && b.Epoch > int64(r.firstIndex) && s.failure == nil && s.gone == nil && now.Sub(s.opened) < within
}
