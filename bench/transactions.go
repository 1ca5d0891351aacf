package main

import (
	"context"
	"fmt"
	"os"

	"highwater/test/txntest"
)

const (
	recordBytes           = 1 << 10
	recordsPerTransaction = 1000
	transactionsPerTurn   = 16
	turnsPerRound         = 6

	abortedTransactions = 10_000
	recordsPerAbort     = 16
	abortingProducers   = 20
)

// transactionCost compares transactions with the same writes from an idempotent producer.
func transactionCost(ctx context.Context, s *server) (float64, error) {
	l, err := connect(ctx, s)
	if err != nil {
		return 0, err
	}
	defer l.close()
	transactional, err := l.newWriter(new("bench"))
	if err != nil {
		return 0, err
	}
	idempotent, err := l.newWriter(nil)
	if err != nil {
		return 0, err
	}
	turn := func(w *writer) func() error {
		return func() error {
			return repeat(transactionsPerTurn, func() error { return w.transact(recordsPerTransaction, txntest.Commit) })
		}
	}
	ratio, err := cpuRatio(s, turn(transactional), turn(idempotent))
	if err != nil {
		return 0, err
	}
	return ratio, l.wantRead(readCommitted, 2*(1+turnsPerRound)*transactionsPerTurn*recordsPerTransaction, 0)
}

// isolationCost compares the two isolation levels on one log, which takes too long to make anew each round.
func isolationCost(ctx context.Context, s *server) (float64, error) {
	l, err := connect(ctx, s)
	if err != nil {
		return 0, err
	}
	defer l.close()
	if err := l.fillWithAborts(); err != nil {
		return 0, err
	}
	const records = abortedTransactions * recordsPerAbort
	var ratios []float64
	for range rounds {
		ratio, err := cpuRatio(s,
			func() error { return l.wantRead(readCommitted, records, abortedTransactions) },
			func() error { return l.wantRead(readUncommitted, records, 0) })
		if err != nil {
			return 0, err
		}
		ratios = append(ratios, ratio)
	}
	return median(ratios), nil
}

// fillWithAborts has producers take turns, so that none waits for its last marker.
func (l *load) fillWithAborts() error {
	var writers []*writer
	for i := range abortingProducers {
		w, err := l.newWriter(new(fmt.Sprint("bench-", i)))
		if err != nil {
			return err
		}
		writers = append(writers, w)
	}
	for i := range abortedTransactions {
		if err := writers[i%len(writers)].transact(recordsPerAbort, txntest.Abort); err != nil {
			return err
		}
	}
	return nil
}

// cpuRatio returns the server's CPU time during work over that during baseline.
// They take turns, after one each that is not counted.
func cpuRatio(s *server, work, baseline func() error) (float64, error) {
	var spent [2]float64
	for turn := range 1 + turnsPerRound {
		for i := range spent {
			side := (turn + i) % len(spent)
			seconds, err := cpuSeconds(s, []func() error{work, baseline}[side])
			if err != nil {
				return 0, err
			}
			if turn > 0 {
				spent[side] += seconds
			}
		}
	}
	fmt.Fprintf(os.Stderr, "%.3f s of CPU against %.3f s\n", spent[0], spent[1])
	return spent[0] / spent[1], nil
}

func repeat(times int, do func() error) error {
	for range times {
		if err := do(); err != nil {
			return err
		}
	}
	return nil
}

// cpuSeconds returns what the server spends during work.
func cpuSeconds(s *server, work func() error) (float64, error) {
	before, err := s.CPUTime()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := s.CPUTime()
	return (after - before).Seconds(), err
}
