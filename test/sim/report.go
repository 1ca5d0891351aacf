package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Report says what some seeds did.
type Report struct {
	Seeds int
	// FlushedBlackouts counts the seeds in which every node lost power at once,
	// under flush.messages=1.
	FlushedBlackouts int
	// Reckless counts the seeds whose faults went beyond what min ISR 2 promises to survive.
	Reckless int
	Faults   map[string]int // by kind, with the states that were reached
	Records  map[string]int // by what the checker knew of them
}

// Add counts other's seeds too.
func (r *Report) Add(other Report) {
	r.Seeds += other.Seeds
	r.FlushedBlackouts += other.FlushedBlackouts
	r.Reckless += other.Reckless
	r.Faults, r.Records = sum(r.Faults, other.Faults), sum(r.Records, other.Records)
}

func sum(total, more map[string]int) map[string]int {
	if total == nil {
		total = map[string]int{}
	}
	for name, count := range more {
		total[name] += count
	}
	return total
}

func (r Report) String() string {
	var text strings.Builder
	line := func(count int, what string) { fmt.Fprintf(&text, "%9d  %s\n", count, what) }
	table := func(title string, counts map[string]int) {
		text.WriteString(title + "\n")
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			line(counts[name], name)
		}
	}
	line(r.Seeds, "seeds")
	line(r.FlushedBlackouts, "with a power cut of every node at once, under flush.messages=1")
	line(r.Reckless, "with more losses at a time than min ISR 2 survives")
	table("faults", r.Faults)
	table("checked", r.Records)
	return text.String()
}
