package rebalance

import (
	"context"
	"errors"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Options say what Run does.
type Options struct {
	Goal
	Topics   []string // evened out among themselves; none means all
	Execute  bool
	Throttle int64 // bytes a second for each broker and direction: 0 for none, or at least MinThrottle

	Out      io.Writer
	Terminal bool          // Out can redraw a line
	Planned  func(Summary) // if set, gets the plan before anything changes
}

// Run prints a plan and, if asked to, carries it out. If ctx ends first, the
// moves that have started go on, throttled, and the error says so.
func Run(ctx context.Context, client *kgo.Client, o Options) error {
	a := admin{client}
	s, err := a.survey(ctx, o.Topics)
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was changed")
	} else if err != nil {
		return err
	}
	plan, err := NewPlan(s.Cluster, o.Goal)
	if err != nil {
		return err
	}
	w := s.work(plan)
	printPlan(o, s, plan, w)
	if o.Planned != nil {
		o.Planned(summarize(s, plan, w))
	}
	if !o.Execute {
		return nil
	}

	m := mover{
		admin: a, options: o, survey: s, progress: newProgress(o, w.all()),
		throttle: throttle{admin: a, listed: map[string]bool{}, rated: map[string]bool{}, replaced: settings{}},
	}
	err = m.execute(ctx, w)
	m.progress.end()
	if err != nil {
		return m.leave(ctx, err)
	}
	if o.Drain != nil {
		printf(o.Out, "Done: broker %d holds no replicas.\n", *o.Drain)
	} else {
		printf(o.Out, "Done.\n")
	}
	return nil
}
