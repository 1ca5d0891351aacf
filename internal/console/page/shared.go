package page

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	// A result is gathered anew once it is older than freshFor. Until usableFor
	// it is served meanwhile, so that a node that hangs slows no viewer down.
	freshFor  = 2 * time.Second
	usableFor = 10 * time.Second

	// maxQuestions bounds what viewers can make a node keep and ask at once.
	maxQuestions = 64
)

var errBusy = errors.New("too many different views are open; this one follows in a few seconds")

// shared answers each question once for all who ask it at about the same time.
type shared[T any] struct {
	ctx       context.Context
	gatherers *sync.WaitGroup

	mu      sync.Mutex
	answers map[string]*answer[T]
}

type answer[T any] struct {
	value     T
	at        time.Time     // zero before the first
	gathering chan struct{} // nil unless it is under way
}

func newShared[T any](ctx context.Context, gatherers *sync.WaitGroup) *shared[T] {
	return &shared[T]{ctx: ctx, gatherers: gatherers, answers: map[string]*answer[T]{}}
}

// get returns the answer to a question, and its age. A viewer that leaves ends
// only its own wait.
func (s *shared[T]) get(ctx context.Context, question string, gather func(context.Context) T) (value T, age time.Duration, err error) {
	a, wait := s.refresh(question, gather)
	if a == nil {
		return value, 0, errBusy
	}
	if wait != nil {
		select {
		case <-wait:
		case <-ctx.Done():
			return value, 0, ctx.Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return a.value, time.Since(a.at), nil
}

// refresh returns nil if there is no room, and a channel if the answer is not usable until that closes.
func (s *shared[T]) refresh(question string, gather func(context.Context) T) (*answer[T], <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.answers, func(_ string, a *answer[T]) bool { return a.gathering == nil && time.Since(a.at) > usableFor })
	a := s.answers[question]
	if a == nil {
		if len(s.answers) >= maxQuestions {
			return nil, nil
		}
		a = new(answer[T])
		s.answers[question] = a
	}
	if a.gathering == nil && time.Since(a.at) > freshFor {
		a.gathering = make(chan struct{})
		s.gatherers.Go(func() {
			value := gather(s.ctx)
			s.mu.Lock()
			defer s.mu.Unlock()
			close(a.gathering)
			a.value, a.at, a.gathering = value, time.Now(), nil
		})
	}
	if time.Since(a.at) > usableFor {
		return a, a.gathering
	}
	return a, nil
}
