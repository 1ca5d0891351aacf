package main

import (
	"context"
	"time"
)

const (
	mib = 1 << 20
	gib = 1 << 30

	idlePeriod = time.Second
)

// cpuPerGiB returns the seconds that the server spends during work, scaled.
func cpuPerGiB(s *server, bytes float64, work func() error) (float64, error) {
	before, err := s.CPUTime()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := s.CPUTime()
	return (after - before).Seconds() * gib / bytes, err
}

// timeToFirstWrite includes the creation of the topic.
func timeToFirstWrite(ctx context.Context, s *server) (float64, error) {
	l, err := connect(ctx, s)
	if err != nil {
		return 0, err
	}
	defer l.close()
	if err := l.produce(batchBytes); err != nil {
		return 0, err
	}
	elapsed := time.Since(s.started)
	return float64(elapsed) / float64(time.Millisecond), l.fetchAll()
}

// idleMemory measures a node with one topic, a moment after its last request.
func idleMemory(ctx context.Context, s *server) (float64, error) {
	if err := s.prepare(ctx); err != nil {
		return 0, err
	}
	select {
	case <-time.After(idlePeriod):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	resident, err := s.ResidentBytes()
	return float64(resident) / mib, err
}
