package inspect

import (
	"fmt"
	"slices"
	"strings"
)

// nodes gives "node 1" or "nodes 1, 2 and 3".
func nodes(ids ...int32) string {
	var names []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		names = append(names, fmt.Sprint(id))
	}
	switch n := len(names); n {
	case 0:
		return "no node"
	case 1:
		return "node " + names[0]
	default:
		return "nodes " + strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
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
