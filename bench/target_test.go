package main

import "testing"

func TestABandFailsOnEitherSide(t *testing.T) {
	band := within(15, 4)
	for value, want := range map[float64]bool{3.3: false, 3.5: true, 4.5: true, 4.7: false} {
		if band.admits(value) != want {
			t.Errorf("%v admits %v: want %v", band, value, want)
		}
	}
	if got := band.String(); got != "3.4 to 4.6" {
		t.Errorf("the band reads %q", got)
	}
}
