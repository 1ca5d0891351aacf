//go:build conformance

package conformance

import (
	"fmt"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// suite is how the cases of one API are run. Its options return a changed copy.
type suite struct {
	t         *testing.T
	pair      *pair
	key       kmsg.Key
	versions  versionRange
	exclusive bool
}

// api begins the cases of an API. They run on plain, at every version that
// Highwater advertises, and at the same time as the test's other cases.
func api(t *testing.T, key kmsg.Key) suite {
	return suite{t: t, pair: plain, key: key, versions: versionRange{0, math.MaxInt16}}
}

func (u suite) on(p *pair) suite          { u.pair = p; return u }
func (u suite) from(version int16) suite  { u.versions.oldest = version; return u }
func (u suite) until(version int16) suite { u.versions.newest = version; return u }

// newest is for cases in which the version plays no part.
func (u suite) newest() suite { return u.from(math.MaxInt16) }

// alone is for cases that change or observe the whole cluster. They must undo their changes.
func (u suite) alone() suite { u.exclusive = true; return u }

// story runs a case once for each version.
func (u suite) story(name string, story func(s *side)) {
	u.subtest(u.t, name, func(t *testing.T) {
		if err := u.pair.start(); err != nil {
			t.Fatal(err)
		}
		advertised, ok := u.pair.highwater.versions[u.key.Int16()]
		oldest, newest := max(advertised.oldest, u.versions.oldest), min(advertised.newest, u.versions.newest)
		if u.versions.oldest == math.MaxInt16 {
			oldest = newest
		}
		if !ok || oldest > newest {
			t.Fatalf("Highwater advertises %s in none of the case's versions", u.key.Name())
		}
		for version := oldest; version <= newest; version++ {
			u.subtest(t, fmt.Sprint("v", version), func(t *testing.T) { u.runCase(t, version, story) })
		}
	})
}

func (u suite) subtest(t *testing.T, name string, body func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		if !u.exclusive {
			t.Parallel()
		}
		body(t)
	})
}

var (
	runStart  = time.Now()
	caseCount atomic.Int64
)

// newPrefix returns a start for names that no other case or run has. Its length is fixed.
func newPrefix() string {
	return fmt.Sprintf("case-%s-%05d-", strconv.FormatInt(runStart.UnixMicro(), 36), caseCount.Add(1))
}

func (u suite) runCase(t *testing.T, version int16, story func(s *side)) {
	prefix := newPrefix()
	kafka, highwater := newSide(u.pair.kafka, prefix), newSide(u.pair.highwater, prefix)
	var both sync.WaitGroup
	for _, s := range []*side{kafka, highwater} {
		s.version = version
		s.use(u.key, version)
		both.Go(func() {
			if err := s.tell(story); err != nil {
				t.Errorf("%s: %v", s.cluster.name, err)
			}
		})
	}
	both.Wait()
	compare(t, kafka, highwater)
}
