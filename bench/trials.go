package main

import (
	"context"
	"time"
)

const (
	mib = 1 << 20
	gib = 1 << 30

	warmUpBytes   = 16 * mib
	producedBytes = 256 * mib
	fetchPasses   = 4
	idlePeriod    = time.Second
)

func produceCost(ctx context.Context, s *server) (float64, error) {
	l, err := connect(ctx, s)
	if err != nil {
		return 0, err
	}
	defer l.close()
	if err := l.produce(warmUpBytes); err != nil {
		return 0, err
	}
	cost, err := cpuPerGiB(s, producedBytes, func() error { return l.produce(producedBytes) })
	if err != nil {
		return 0, err
	}
	return cost, l.fetchAll() // what was acknowledged is there
}

func fetchCost(ctx context.Context, s *server) (float64, error) {
	l, err := connect(ctx, s)
	if err != nil {
		return 0, err
	}
	defer l.close()
	if err := l.produce(producedBytes); err != nil {
		return 0, err
	}
	if err := l.fetchAll(); err != nil { // warms up
		return 0, err
	}
	return cpuPerGiB(s, fetchPasses*producedBytes, func() error {
		for range fetchPasses {
			if err := l.fetchAll(); err != nil {
				return err
			}
		}
		return nil
	})
}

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
