package main

import (
	"fmt"
	"math"
)

// target is the band of values that pass. The zero value asks nothing.
type target struct{ least, most float64 }

func atMost(most float64) target { return target{math.Inf(-1), most} }

func atLeast(least float64) target { return target{least, math.Inf(1)} }

// within is the band that reaches percent to either side of middle.
func within(percent, middle float64) target {
	return target{middle * (1 - percent/100), middle * (1 + percent/100)}
}

func (t target) admits(value float64) bool { return t.least <= value && value <= t.most }

func (t target) String() string {
	if math.IsInf(t.least, -1) {
		return fmt.Sprintf("≤ %.3g", t.most)
	}
	if math.IsInf(t.most, 1) {
		return fmt.Sprintf("≥ %.3g", t.least)
	}
	return fmt.Sprintf("%.4g to %.4g", t.least, t.most)
}
