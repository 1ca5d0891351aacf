package config

import (
	"slices"
	"strings"
)

var separatorsToDots = strings.NewReplacer("_", ".", "-", ".")

// closestKey returns the setting, ours or Kafka's, that key is most likely a
// misspelling of, or "".
func closestKey(key string) string {
	key = strings.TrimPrefix(strings.TrimPrefix(separatorsToDots.Replace(key), "kafka."), "cfg.")
	if _, ours := find("highwater." + key); ours {
		return "highwater." + key
	}
	var candidates []string
	for _, s := range settings { // First, so that a tie goes to a setting that works.
		candidates = append(candidates, s.name)
	}
	closest, limit := "", min(3, len(key)/4)
	for _, candidate := range slices.Concat(candidates, strings.Fields(kafkaKeys), []string{keyZooKeeper}) {
		if max(len(key)-len(candidate), len(candidate)-len(key)) > limit {
			continue
		}
		if d := editDistance(key, candidate); d <= limit {
			closest, limit = candidate, d-1
		}
	}
	return closest
}

// editDistance counts the bytes to insert, delete or replace, and the
// neighbours to swap, that turn a into b.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
