//go:build franzgo

package franzgo

import (
	"maps"
	"slices"
	"testing"
)

// needsMissing names the tests that pass against Kafka and are skipped against
// us, each with its feature under "Missing" in docs/compatibility.md.
var needsMissing = map[string]string{
	"TestConsumeRegexShareSkipsInternal": "share groups",
	"TestShareGroup":                     "share groups",
	"TestShareGroupAckOnClose":           "share groups",
	"TestShareGroupETL":                  "share groups",
	"TestShareGroupOffsetsAdmin":         "share groups",
	"TestOAuthAuth":                      "OAUTHBEARER",
}

// skippedByBoth wants Produce to be advertised from v3. Both brokers advertise
// it from v0, for librdkafka's sake.
const skippedByBoth = "TestIssueProduceBrokerTooOldFailsRecords"

// racy waits for records from any two topics, and then demands two certain ones.
// It also reads __consumer_offsets, whose records can come first on a busy
// machine. It alone gets a second run.
const racy = "Test848RegexBrokerResolves"

// expected holds both brokers to the same list, so a run against Kafka shows
// that the list excuses nothing else.
func expected(test string) outcome {
	if test == skippedByBoth || !*kafka && needsMissing[test] != "" {
		return skipped
	}
	return passed
}

func TestSuite(t *testing.T) {
	environment := startCluster(t)
	outcomes := runSuite(t, environment, *only, "suite")
	if outcomes[racy] == failed {
		t.Logf("%s failed, and runs again alone", racy)
		outcomes[racy] = runSuite(t, environment, racy, "again")[racy]
	}

	counts := map[outcome]int{}
	for _, test := range slices.Sorted(maps.Keys(outcomes)) {
		got, want := outcomes[test], expected(test)
		counts[got]++
		switch {
		case got != want:
			t.Errorf("%s: %s, want %s", test, got, want)
		case got == skipped && test != skippedByBoth:
			t.Logf("%s needs %s", test, needsMissing[test])
		}
	}
	t.Logf("of %d tests and subtests, %d passed, %d were skipped, %d failed and %d did not finish",
		len(outcomes), counts[passed], counts[skipped], counts[failed], counts[unfinished])

	if counts[passed] == 0 {
		t.Error("no test has passed")
	}
	for test := range needsMissing {
		if *only == "" && outcomes[test] == "" {
			t.Errorf("the suite has no %s", test)
		}
	}
}
