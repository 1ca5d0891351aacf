package validators

import "testing"

func TestPromtoolAcceptsTheRulesAndTheirTests(t *testing.T) {
	run(t, "", "promtool", "check", "config", "--lint-fatal", deploy+"prometheus/prometheus.yml")
	run(t, "", "promtool", "test", "rules", deploy+"prometheus/alerts_test.yml")
}
