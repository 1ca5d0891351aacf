package rebalance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"highwater/internal/wait"
	"highwater/internal/words"
)

const (
	// maxWaveReplicas bounds the old and new replicas of the moves that start
	// together. At 22 bytes each at most, they fit in a list of throttled replicas.
	maxWaveReplicas = 1000
	// A run gives up when a wave comes no nearer to its end for stallTimeout, or
	// when metadata does not show the outcome within settleTimeout.
	stallTimeout  = 5 * time.Minute
	settleTimeout = 30 * time.Second
	// leaveTimeout bounds tidying up after an interrupt or a failure.
	leaveTimeout = 5 * time.Second

	firstPoll, slowestPoll = 50 * time.Millisecond, time.Second
)

// mover carries out one plan.
type mover struct {
	admin
	options  Options
	survey   survey
	throttle throttle
	progress *progress
}

func (m *mover) execute(ctx context.Context, w work) error {
	if err := m.throttle.adopt(ctx, m.survey.Partitions); err != nil {
		return err
	}
	if m.options.Throttle == 0 {
		if err := m.throttle.remove(ctx); err != nil {
			return err
		}
	}
	for _, wave := range w.waves() {
		if err := m.start(ctx, wave); err != nil {
			return err
		}
		if err := m.await(ctx, wave); err != nil {
			return err
		}
	}
	if err := m.throttle.remove(ctx); err != nil {
		return err
	}
	return m.settle(ctx, w.all())
}

func (w work) waves() (waves [][]Move) {
	if len(w.adopted) > 0 {
		waves = append(waves, w.adopted)
	}
	room := 0
	for _, move := range w.fresh {
		size := len(move.From) + len(move.To)
		if size > room {
			waves, room = append(waves, nil), maxWaveReplicas
		}
		waves[len(waves)-1], room = append(waves[len(waves)-1], move), room-size
	}
	return waves
}

func (m *mover) start(ctx context.Context, wave []Move) error {
	if m.options.Throttle > 0 {
		if err := m.throttle.list(ctx, wave); err != nil {
			return err
		}
		if err := m.throttle.setRates(ctx, m.options.Throttle); err != nil {
			return err
		}
	}
	unsent := slices.DeleteFunc(slices.Clone(wave), func(move Move) bool { return slices.Equal(move.To, m.survey.inFlight[move.Name].To) })
	if len(unsent) == 0 {
		return nil
	}
	return m.reassign(ctx, unsent, m.options.Factor > 0)
}

// await outlasts failovers and restarts: only a lack of progress ends it early.
func (m *mover) await(ctx context.Context, wave []Move) error {
	var nearest remainder
	var since time.Time
	for poll := firstPoll; ; poll = min(2*poll, slowestPoll) {
		inFlight, err := m.inFlight(ctx)
		if err == nil {
			running := slices.DeleteFunc(slices.Clone(wave), func(move Move) bool { return inFlight[move.Name].To == nil })
			left := m.measure(ctx, running)
			m.progress.show(wave, left)
			if len(running) == 0 {
				return nil
			}
			if since.IsZero() || left.moves < nearest.moves || left.bytes < nearest.bytes {
				nearest, since = left, time.Now()
			}
			err = fmt.Errorf("%s has come no nearer to brokers %s for %v; check that they are up, and that --throttle is above the rate of writes",
				running[0].Name, words.IDs(running[0].To), stallTimeout)
		}
		if since.IsZero() || time.Since(since) > stallTimeout {
			return err
		}
		if !wait.Sleep(ctx, poll) {
			return ctx.Err()
		}
	}
}

// measure compares new replicas with the largest of their partition. A broker
// that does not answer in time counts as having nothing.
func (m *mover) measure(ctx context.Context, running []Move) remainder {
	left := remainder{moves: len(running)}
	sizes := m.sizesOf(ctx, running)
	for _, move := range running {
		var full int64
		for _, id := range move.From {
			full = max(full, sizes[id][move.Name])
		}
		if full == 0 {
			full = move.Bytes
		}
		for _, id := range move.Added() {
			left.bytes += max(full-sizes[id][move.Name], 0)
		}
	}
	return left
}

// settle checks that the moves ended as planned, and elects preferred leaders.
func (m *mover) settle(ctx context.Context, moves []Move) error {
	deadline := time.Now().Add(settleTimeout)
	for poll := firstPoll; ; poll = min(2*poll, slowestPoll) {
		err := m.trySettle(ctx, moves)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		if !wait.Sleep(ctx, poll) {
			return ctx.Err()
		}
	}
}

func (m *mover) trySettle(ctx context.Context, moves []Move) error {
	now, err := m.partitions(ctx)
	if err != nil {
		return err
	}
	for _, move := range moves {
		if state, ok := now[move.Name]; ok && !slices.Equal(state.Replicas, move.To) {
			return fmt.Errorf("%s is on brokers %s, not %s: someone else has cancelled or changed its move", move.Name, words.IDs(state.Replicas), words.IDs(move.To))
		}
	}
	if drained := m.options.Drain; drained != nil {
		for name, state := range now {
			if slices.Contains(state.Replicas, *drained) {
				return fmt.Errorf("%s was placed on broker %d after the plan was made", name, *drained)
			}
		}
	}
	misled := now.misled(m.survey.Partitions)
	if len(misled) == 0 {
		return nil
	}
	for some := range slices.Chunk(misled, maxWaveReplicas) {
		if err := m.elect(ctx, some); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s is not led by its preferred leader yet", misled[0].Name)
}

// leave tidies up what it can after a run that did not finish, and says what goes on.
func (m *mover) leave(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		cause = errors.New("interrupted")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	inFlight, err := m.inFlight(ctx)
	state := "no partition is moving"
	switch {
	case err != nil:
		state = "partitions may still be moving"
	case len(inFlight) == 0:
		err = m.throttle.remove(ctx)
	default:
		state = "the cluster goes on moving " + words.Count(len(inFlight), "partition")
		if len(m.throttle.listed) > 0 {
			state += ", throttled"
		}
		err = m.throttle.restoreRates(ctx, false)
	}
	if err != nil {
		state += ", and throttles may remain"
		for at, rate := range m.throttle.replaced {
			printf(m.options.Out, "Broker %s had %s=%s; set it again afterwards.\n", at.resource, at.key, rate)
		}
	}
	return fmt.Errorf("%w; %s; run the same command again to continue", cause, state)
}
