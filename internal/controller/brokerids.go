package controller

import "slices"

// Lists of brokers are shared between images, so none of these edits its input.

// without returns those of ids that are not unwanted, in their order.
func without(ids, unwanted []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return slices.Contains(unwanted, id) })
}

// common returns those of ids that are among others, in the order of ids.
func common(ids, others []int32) []int32 { return without(ids, without(ids, others)) }

func hasDuplicates(ids []int32) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(ids)))) < len(ids)
}
