package format

import (
	"errors"
	"testing"
)

func TestASealTellsANewerVersionFromDamage(t *testing.T) {
	file := Seal(0, "42")
	if line, err := Unseal(0, file); line != "42" || err != nil {
		t.Fatalf("%q gave %q, %v", file, line, err)
	}
	if _, err := Unseal(0, Seal(1, "42")); !errors.Is(err, ErrUnknownVersion) {
		t.Errorf("a newer version gave %v", err)
	}
	for bit := range 8 * len(file) {
		changed := append([]byte{}, file...)
		changed[bit/8] ^= 1 << (bit % 8)
		for _, damaged := range [][]byte{changed, file[:bit/8]} {
			if _, err := Unseal(0, damaged); !errors.Is(err, errBrokenSeal) {
				t.Errorf("%q gave %v", damaged, err)
			}
		}
	}
}
