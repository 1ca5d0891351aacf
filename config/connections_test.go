package config

import (
	"maps"
	"strings"
	"testing"
)

func TestLimitsByAddressAreReadAsKafkaWritesThem(t *testing.T) {
	c, err := Load(Sources{Overrides: []string{keyPerAddress + "=0", keyOverrides + "=10.0.0.7:500, [fd00::1]:0,::1:3,proxy:9"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := c.AddressLimits(); !maps.Equal(got, map[string]int{"10.0.0.7": 500, "fd00::1": 0, "::1": 3, "proxy": 9}) {
		t.Errorf("the limits are %v", got)
	}
	for _, bad := range []string{keyOverrides + "=host", keyOverrides + "=7", keyOverrides + "=host:-1", keyPerAddress + "=0"} {
		key, _, _ := strings.Cut(bad, "=")
		if _, err := Load(Sources{Overrides: []string{bad}}); err == nil || !strings.HasPrefix(err.Error(), key) {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
