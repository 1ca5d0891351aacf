// Package property runs property tests from a fixed seed, so that a run is
// repeatable. Explore with -rapid.seed=N and -rapid.checks=N.
package property

import (
	"flag"

	"pgregory.net/rapid"
)

func init() {
	// The command line is parsed later, and wins.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Check is rapid.Check, seeded.
func Check(t rapid.TB, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
