package inspect

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Span gives a duration in its two largest units, such as 3m12s or 2d5h.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0).Round(time.Second); {
	case d >= day:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return d.String()
}

// Size gives bytes in a binary unit, such as 1.5 GiB. Unknown is empty.
func Size(bytes int64) string {
	if bytes < 0 {
		return ""
	}
	if bytes < 1<<10 {
		return fmt.Sprint(bytes, " B")
	}
	value, unit := float64(bytes)/(1<<10), 0
	for ; value >= 1<<10; unit++ {
		value /= 1 << 10
	}
	return fmt.Sprintf("%.1f %ciB", value, "KMGTPE"[unit])
}

// nodes gives "node 1" or "nodes 1, 2 and 3".
func nodes(ids ...int32) string {
	var words []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		words = append(words, fmt.Sprint(id))
	}
	switch n := len(words); n {
	case 0:
		return "no node"
	case 1:
		return "node " + words[0]
	default:
		return "nodes " + strings.Join(words[:n-1], ", ") + " and " + words[n-1]
	}
}

func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// sentences joins clauses of our own wording, less the empty and the repeated.
func sentences(clauses ...string) string {
	var kept []string
	for _, clause := range clauses {
		if clause == "" {
			continue
		}
		if clause = strings.ToUpper(clause[:1]) + clause[1:] + "."; !slices.Contains(kept, clause) {
			kept = append(kept, clause)
		}
	}
	return strings.Join(kept, " ")
}

func those(ids []int32, match func(int32) bool) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return !match(id) })
}

func without(ids, unwanted []int32) []int32 {
	return those(ids, func(id int32) bool { return !slices.Contains(unwanted, id) })
}
