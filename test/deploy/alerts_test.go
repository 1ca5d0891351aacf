package deploy

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"highwater/test/cluster"
)

var recordTo = flag.String("record", "", "write a promtool test of each fault's samples into this `directory`")

type alert struct {
	Alert, Expr string
	Annotations struct{ Summary, Description string }
}

func alerts(t *testing.T) map[string]alert {
	byName := map[string]alert{}
	for _, group := range documents[struct{ Groups []struct{ Rules []alert } }](t, "prometheus/alerts.yml")[0].Groups {
		for _, a := range group.Rules {
			if _, taken := byName[a.Alert]; taken {
				t.Errorf("two rules are named %s", a.Alert)
			}
			byName[a.Alert] = a
		}
	}
	return byName
}

func TestEveryAlertHasAFaultAndSaysWhatToDo(t *testing.T) {
	var provoked []string
	for _, f := range faults {
		provoked = append(provoked, f.alerts...)
	}
	for name, a := range alerts(t) {
		if !slices.Contains(provoked, name) {
			t.Errorf("no fault provokes %s", name)
		}
		if a.Annotations.Summary == "" || a.Annotations.Description == "" {
			t.Errorf("%s does not say what is wrong and what to do", name)
		}
	}
}

func TestARealFaultMovesEveryMetricThatAnAlertWatches(t *testing.T) {
	byName := alerts(t)
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, cluster.Combined(f.nodes, append(f.settings, withHTTP)...), func(t *testing.T, c *cluster.Cluster) {
				var watched []selector
				for _, name := range f.alerts {
					if byName[name].Expr == "" {
						t.Fatalf("there is no alert %s", name)
					}
					watched = append(watched, selectors(byName[name].Expr)...)
				}
				var before, after samples
				f.story(t, c, func(strike func()) {
					before = scrape(t, c)
					strike()
					after = awaitMoved(t, c, before, watched)
				})
				for _, name := range f.alerts {
					wantSeries(t, after, byName[name].Expr, byName[name].Annotations.Summary+byName[name].Annotations.Description)
				}
				if *recordTo != "" {
					record(t, filepath.Join(*recordTo, name+".yml"), f.alerts, before, after)
				}
			})
		})
	}
}

func awaitMoved(t *testing.T, c *cluster.Cluster, before samples, watched []selector) samples {
	t.Helper()
	for deadline := time.Now().Add(cluster.Patience); ; {
		time.Sleep(5 * time.Second)
		now := scrape(t, c)
		still := slices.DeleteFunc(slices.Clone(watched), func(s selector) bool {
			return slices.ContainsFunc(s.find(now), func(series string) bool { return now[series] != before[series] })
		})
		if len(still) == 0 {
			return now
		}
		if time.Now().After(deadline) {
			t.Fatalf("the fault did not move %v", still)
		}
	}
}

// record writes a test for promtool, in which the cluster stays for 20 minutes as it was before
// the fault and for 20 as it was after. No alert may stir in the first half, and the named ones must fire in the second.
func record(t *testing.T, file string, names []string, before, after samples) {
	type fields = map[string]any
	used := map[string]bool{}
	for _, a := range alerts(t) {
		for _, s := range selectors(a.Expr) {
			for _, series := range slices.Concat(s.find(before), s.find(after)) {
				used[series] = true
			}
		}
	}
	var input []fields
	for _, series := range slices.Sorted(maps.Keys(used)) {
		first, second := "_x20", "stale"
		origin := 0.0
		if strings.Contains(series, "_timestamp_seconds{") { // promtool's clock starts at 0.
			origin = float64(time.Now().Unix())
		}
		if value, ok := before[series]; ok {
			first = fmt.Sprintf("%fx19", value-origin)
		}
		if value, ok := after[series]; ok {
			second = fmt.Sprintf("%fx20", value-origin)
		}
		input = append(input, fields{"series": series, "values": first + " " + second})
	}
	checks := []fields{{"expr": "count_over_time(ALERTS[19m])", "eval_time": "19m", "exp_samples": []fields{}}}
	for _, name := range names {
		checks = append(checks, fields{
			"expr":      fmt.Sprintf(`group(count_over_time(ALERTS{alertname=%q, alertstate="firing"}[20m]))`, name),
			"eval_time": "39m", "exp_samples": []fields{{"labels": "{}", "value": 1}},
		})
	}
	rules, err := filepath.Abs("../../deploy/prometheus/alerts.yml")
	must(t, err)
	text, err := yaml.Marshal(fields{
		"rule_files": []string{rules},
		"tests":      []fields{{"interval": "1m", "input_series": input, "promql_expr_test": checks}},
	})
	must(t, err)
	must(t, os.WriteFile(file, text, 0o644))
}
