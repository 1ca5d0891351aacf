package quorum

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	pb "go.etcd.io/raft/v3/raftpb"

	"highwater/internal/format"
	"highwater/internal/kafka"
)

// The cluster's format level is part of the roster, so raising it and admitting
// a node are changes of one kind, made one at a time. Hence every member knows
// the level of the roster that lists it.

// RaiseLevel takes the cluster to a format level for good. Every member must
// know it, and must answer: nobody can tell which build a stopped one will run.
// Its errors are those of AddVoter.
func (q *Quorum) RaiseLevel(ctx context.Context, level format.Level) error {
	err := q.amend(ctx, func(r roster, present attendance) (change, error) { return r.raise(level, present) })
	if errors.Is(err, errNoChange) {
		return nil
	}
	return err
}

func (r roster) raise(level format.Level, present attendance) (change, error) {
	switch {
	case level == r.Level:
		return change{}, errNoChange
	case level < r.Level:
		return change{}, kafka.Errorf(kerr.InvalidUpdateVersion, "the cluster is at format level %d, and its level never falls", r.Level)
	}
	var obstacles []string
	for _, m := range r.Members {
		switch {
		case m.Knows < level:
			obstacles = append(obstacles, fmt.Sprintf("node %d knows only level %d", m.NodeID, m.Knows))
		case present[m.RaftID] == silent:
			obstacles = append(obstacles, fmt.Sprintf("node %d does not answer", m.NodeID))
		}
	}
	if len(obstacles) > 0 {
		return change{}, passingError{kafka.Errorf(kerr.InvalidUpdateVersion,
			"the cluster cannot go to format level %d: %s", level, strings.Join(slices.Compact(obstacles), ", "))}
	}
	r.Level = level
	c := change{roster: r}
	c.step(pb.ConfChangeUpdateNode, r.Members[0]) // To Raft, a change without steps would end a joint one.
	return c, nil
}

// foundingLevel returns the highest level that all who were asked know.
func (s survey) foundingLevel() format.Level {
	level := s.self.Knows
	for _, f := range s.findings {
		level = min(level, f.answer.From.Knows)
	}
	return level
}

// level returns the highest that any node has seen our cluster at.
func (s survey) level() (level format.Level) {
	for _, a := range s.answers() {
		level = max(level, a.Level)
	}
	return level
}

// checkLevel keeps this node out of a cluster whose level it does not know.
func (s Settings) checkLevel(level format.Level) error {
	if level > s.Knows {
		return fmt.Errorf("the cluster %w", format.TooNewError{Level: level, Known: s.Knows})
	}
	return nil
}
