//go:build conformance

package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the random sequences")
	seedCount = flag.Uint64("seeds", 8, "how many random sequences of each kind to run")
)

// step is one kind of move in a random sequence.
type step struct {
	weight int
	take   func()
}

// sequences runs a case for each seed. begin sets the scene and returns the
// steps, which are then taken at random. Both sides draw the same numbers, so
// a step must not let an id or the clock decide how many it draws.
func (u suite) sequences(length int, begin func(s *side, random *rand.Rand) []step) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		u.newest().story(fmt.Sprint("seed ", seed), func(s *side) {
			random := rand.New(rand.NewPCG(seed, 0))
			var lots []func()
			for _, step := range begin(s, random) {
				for range step.weight {
					lots = append(lots, step.take)
				}
			}
			for range length {
				pick(random, lots...)()
			}
		})
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// anyVersion returns one in which Highwater serves an API, from oldest up.
func (s *side) anyVersion(random *rand.Rand, key kmsg.Key, oldest int16) int16 {
	served := s.pair.highwater.versions[key.Int16()]
	oldest = max(oldest, served.oldest)
	return oldest + int16(random.IntN(int(served.newest-oldest)+1))
}
