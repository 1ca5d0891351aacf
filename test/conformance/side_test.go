//go:build conformance

package conformance

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// side is what a story is told to: Kafka or Highwater. As a connection, it is
// one to node 1. It belongs to one goroutine.
type side struct {
	*conn
	*cluster
	// version is that of the API that the case is about.
	version int16

	prefix     string
	pinned     map[int16]int16   // versions, by API
	aliases    map[string]string // what stands for each id that has been seen
	unnamed    map[string]int    // how many ids of each kind were numbered
	transcript []entry
	allowed    []allowance
	cleanups   []func()
}

// entry is one thing that is compared.
type entry struct {
	label string
	where string // the story's line
	value *tree
	reply kmsg.Response // nil if there was none
}

func newSide(c *cluster, prefix string) *side {
	s := &side{cluster: c, prefix: prefix, pinned: map[int16]int16{}, aliases: map[string]string{}, unnamed: map[string]int{}}
	s.conn = s.dial(1)
	return s
}

// name returns a name that is the case's own, and the same on both sides.
// Whatever bears another case's name is left out of replies.
func (s *side) name(short string) string { return s.prefix + short }

// use sets an API's version for the rest of the story. The default is the newest.
func (s *side) use(key kmsg.Key, version int16) { s.pinned[key.Int16()] = version }

func (s *side) versionOf(key int16) int16 {
	if version, ok := s.pinned[key]; ok {
		return version
	}
	return s.versions[key].newest
}

// note compares a value that the story has worked out, as a reply would be.
func (s *side) note(label string, value any) {
	s.transcript = append(s.transcript, entry{label: label, where: storyLine(), value: s.normalise(label, value)})
}

// cleanup runs undo when the story ends, however it ends. Its replies are not compared.
func (s *side) cleanup(undo func()) { s.cleanups = append(s.cleanups, undo) }

type storyFailure struct{ error }

// fatalf ends a story that cannot go on.
func (s *side) fatalf(format string, args ...any) {
	panic(storyFailure{fmt.Errorf("%s: %s", storyLine(), fmt.Sprintf(format, args...))})
}

func (s *side) must(err error) {
	if err != nil {
		s.fatalf("%v", err)
	}
}

func (s *side) tell(story func(*side)) error {
	err := attempt(func() { story(s) })
	told := len(s.transcript)
	for len(s.cleanups) > 0 {
		last := len(s.cleanups) - 1
		undo := s.cleanups[last]
		s.cleanups = slices.Delete(s.cleanups, last, last+1)
		if undoErr := attempt(undo); err == nil {
			err = undoErr
		}
	}
	s.transcript = s.transcript[:told]
	return err
}

// attempt turns a panic into an error, since a story indexes replies that may be empty.
func attempt(do func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case storyFailure:
			err = cause
		default:
			err = fmt.Errorf("%v\n%s", cause, debug.Stack())
		}
	}()
	do()
	return nil
}
