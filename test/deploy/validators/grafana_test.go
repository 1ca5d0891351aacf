package validators

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const dashboardFile = deploy + "grafana/dashboard.json"

func TestGrafanasTypesAcceptTheDashboard(t *testing.T) {
	plugins.RegisterDefaultPlugins()
	var board dashboard.Dashboard //nolint:staticcheck // Only the newest Grafana reads the format that replaces it.
	// On success, the SDK returns an empty list of errors in place of nil.
	if err := board.UnmarshalJSONStrict(read(t, dashboardFile)); err != nil && err.Error() != "" {
		t.Fatal(err)
	}
	must(t, board.Validate())
}

func TestPromtoolAcceptsTheDashboardsQueries(t *testing.T) {
	var board struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal(read(t, dashboardFile), &board))
	var rules []map[string]string
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, map[string]string{
				"record": fmt.Sprint("query", len(rules)), "expr": strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"),
			})
		}
	}
	if len(rules) == 0 {
		t.Fatal("the dashboard has no query")
	}
	text, err := json.Marshal(map[string]any{"groups": []map[string]any{{"name": "dashboard", "rules": rules}}})
	must(t, err)
	run(t, "", "promtool", "check", "rules", writeTemporary(t, "rules.yml", text))
}
