package cli

import (
	"strings"
	"testing"
)

func TestMovesRefuseBadInputInOneLine(t *testing.T) {
	closed := listen(t)
	_ = closed.Close()
	for args, want := range map[string]string{
		"rebalance --execute":              "no broker answers at " + closed.Addr().String(),
		"rebalance --throttle fast":        "such as 50MiB",
		"rebalance --replication-factor 0": "at least 1",
		"drain":                            "name one broker",
		"drain one":                        "name one broker",
		"drain 1 2":                        "name one broker",
	} {
		status, stdout, stderr := run(t, "", append(strings.Fields(args), "--bootstrap-server", closed.Addr().String())...)
		wantStatus := exitUsage
		if args == "rebalance --execute" {
			wantStatus = exitFailed
		}
		if status != wantStatus || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, output %q, error %q", args, status, stdout, stderr)
		}
	}
}

func TestAThrottleTakesUnits(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "20000": 20000, "50MiB": 50 << 20, "1.5gb/s": 1.5e9, "64 KiB": 64 << 10} {
		if got, err := parseThrottle(text); got != want || err != nil {
			t.Errorf("%q gave %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1", "50", "0.1", "MiB", "5Mbit", "NaN", "99999999999999GiB"} {
		if got, err := parseThrottle(text); err == nil {
			t.Errorf("%q gave %d", text, got)
		}
	}
}
