//go:build conformance

package conformance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// infallible are the APIs in whose replies no client can cause an error code.
var infallible = []kmsg.Key{kmsg.ListGroups}

// oldestProduce is the first version that works. Older ones are only advertised.
const oldestProduce = 3

var totals = tally{successes: map[[2]int16]bool{}, failures: map[int16]bool{}, used: map[allowance]bool{}}

// tally is what a run has covered.
type tally struct {
	mu             sync.Mutex
	cases, replies int
	successes      map[[2]int16]bool // by API and version
	failures       map[int16]bool    // by API
	used           map[allowance]bool
}

func (y *tally) addCase(allowed []allowance) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.cases++
	for _, a := range allowed {
		if !y.used[a] {
			y.used[a] = false
		}
	}
}

func (y *tally) addUse(a allowance) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.used[a] = true
}

func (y *tally) addReply(e entry) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.replies++
	switch {
	case e.reply == nil:
	case succeeded(e.reply):
		y.successes[[2]int16{e.reply.Key(), e.reply.GetVersion()}] = true
	default:
		y.failures[e.reply.Key()] = true
	}
}

func (y *tally) summary() string {
	rows := map[string]bool{}
	for a, used := range y.used {
		if used {
			rows[a.row] = true
		}
	}
	return fmt.Sprintf("%d cases, %d replies compared, %d listed differences", y.cases, y.replies, len(rows))
}

// gaps returns what a whole run should have met, and did not.
func (y *tally) gaps() error {
	var gaps []error
	advertised := plain.highwater.versions
	for _, key := range slices.Sorted(maps.Keys(advertised)) {
		var missed []int16
		for version := advertised[key].oldest; version <= advertised[key].newest; version++ {
			if !y.successes[[2]int16{key, version}] && (key != kmsg.Produce.Int16() || version >= oldestProduce) {
				missed = append(missed, version)
			}
		}
		if missed != nil {
			gaps = append(gaps, fmt.Errorf("%s never succeeded in versions %v", kmsg.NameForKey(key), missed))
		}
		if !y.failures[key] && !slices.Contains(infallible, kmsg.Key(key)) {
			gaps = append(gaps, fmt.Errorf("%s never failed", kmsg.NameForKey(key)))
		}
	}
	for a, used := range y.used {
		if !used {
			gaps = append(gaps, fmt.Errorf("no case met the difference in %s that %q allows: Kafka %s, Highwater %s", a.field, a.row, a.kafka, a.highwater))
		}
	}
	return errors.Join(gaps...)
}
