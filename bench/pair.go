package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"highwater/test/proc"
)

// pairPatience bounds a row on a pair, which should take minutes.
const pairPatience = 20 * time.Minute

// setting is how both brokers run for some rows. Neighbouring rows of one setting
// share their clusters, so that Kafka's JIT compiles its common code once.
type setting struct {
	layout proc.Layout
	// arrange, if not nil, changes a cluster before it starts.
	arrange func(*proc.Cluster) error
	// warmCommon gives a new cluster of Kafka every kind of load that its rows
	// have, so that none of them later throws compiled code away.
	warmCommon func(context.Context, rig) error
	// rowWarmUp bounds the time for which a row's own load then warms it.
	rowWarmUp time.Duration
}

var (
	// oneNode has both brokers' defaults, but for what lets a consumer start at once.
	oneNode = &setting{layout: proc.Layout{Combined: 1, Settings: map[string]string{
		"group.initial.rebalance.delay.ms": "0",
		"offsets.topic.num.partitions":     "1",
		"offsets.topic.replication.factor": "1",
	}}, warmCommon: warmOneNode, rowWarmUp: 20 * time.Second}

	// threeNodes makes acks=all wait for at least two replicas.
	threeNodes = &setting{
		layout: proc.Layout{Combined: 3, Settings: map[string]string{"min.insync.replicas": "2"}}, warmCommon: warmThreeNodes, rowWarmUp: 30 * time.Second,
	}
)

// pair is a cluster of each broker. Both stay up between their turns.
type pair struct {
	setting     *setting
	ours, kafka rig
	close       func()
}

// beside makes a row that is measured on a pair.
func beside(s *setting, name, about string, measure func(context.Context, *pair) ([]line, error)) row {
	return row{name: name, about: about, setting: s, measure: func(ctx context.Context, l lab) ([]line, error) {
		ctx, cancel := context.WithTimeout(ctx, pairPatience)
		defer cancel()
		lines, err := measure(ctx, l.pair)
		if err != nil {
			return nil, fmt.Errorf("%w\nHighwater:\n%sKafka:\n%s", errors.Join(ctx.Err(), err), l.pair.ours.Logs(), l.pair.kafka.Logs())
		}
		return lines, nil
	}}
}

// arrange leaves the lab with a pair in that setting, or with none if it is nil.
func (l *lab) arrange(ctx context.Context, s *setting) (err error) {
	if l.pair != nil && l.pair.setting != s {
		l.dropPair()
	}
	if l.pair == nil && s != nil {
		l.pair, err = l.startPair(ctx, s)
	}
	return err
}

func (l *lab) dropPair() {
	if l.pair != nil {
		l.pair.close()
		l.pair = nil
	}
}

func (l lab) startPair(ctx context.Context, s *setting) (*pair, error) {
	theirs := s.layout
	if standIn == "" { // Kafka would keep the files of each turn's topic for a minute
		theirs.Settings = map[string]string{"log.segment.delete.delay.ms": "200", "log.initial.task.delay.ms": "200"}
		maps.Copy(theirs.Settings, s.layout.Settings)
	}
	kafka, closeKafka, err := contender(apacheKafka).running(ctx, theirs, s.arrange)
	if err != nil {
		return nil, err
	}
	if standIn == "" {
		bounded, cancel := context.WithTimeout(ctx, pairPatience)
		defer cancel()
		if err := s.warmCommon(bounded, kafka); err != nil {
			closeKafka()
			return nil, fmt.Errorf("%w\n%s", err, kafka.Logs())
		}
	}
	ours, closeOurs, err := contender(l.highwater).running(ctx, s.layout, s.arrange)
	if err != nil {
		closeKafka()
		return nil, err
	}
	return &pair{setting: s, ours: ours, kafka: kafka, close: func() {
		closeOurs()
		closeKafka()
	}}, nil
}

// takeTurns interleaves the turns, and says how far Kafka's compilers disturbed them.
func (p *pair) takeTurns(ctx context.Context, turns ...turn) (figures [][]sample, err error) {
	share, err := p.kafka.compilersShare(func() (err error) {
		figures, err = interleave(ctx, 0, turns...)
		return err
	})
	if err == nil && standIn == "" {
		fmt.Fprintf(os.Stderr, "  in the counted rounds Kafka's compilers took %.0f%% of its CPU\n", 100*share)
	}
	return figures, err
}
