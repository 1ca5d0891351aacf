package deploy

import (
	"fmt"
	"strings"
	"testing"

	"go.uber.org/zap"

	"highwater/internal/node"
	"highwater/test/cluster"
)

type dashboard struct {
	Templating struct {
		List []struct{ Type, Query string }
	}
	Panels []struct {
		Type, Title string
		Targets     []struct {
			Expr   string
			Legend string `yaml:"legendFormat"`
		}
	}
}

func TestEverySeriesOnTheDashboardExists(t *testing.T) {
	board := documents[dashboard](t, "grafana/dashboard.json")[0]
	// A node on fake time has no process of its own to report on.
	ofTheProcess, err := node.RealEnv(zap.NewNop()).Registry.Gather()
	must(t, err)

	cluster.Run(t, cluster.Combined(3, withHTTP, "default.replication.factor=3"), func(t *testing.T, c *cluster.Cluster) {
		passRecords(t, c, neighbour(c), c.Node(1).Address(), "t")
		served := scrape(t, c)
		for _, family := range ofTheProcess {
			served[fmt.Sprintf(`%s{job="highwater",instance="node1"}`, family.GetName())] = 0
		}
		for _, panel := range board.Panels {
			if len(panel.Targets) == 0 && panel.Type != "row" {
				t.Errorf("%q has no query", panel.Title)
			}
			for _, target := range panel.Targets {
				wantSeries(t, served, target.Expr, target.Legend)
			}
		}
		for _, variable := range board.Templating.List {
			if variable.Type == "query" {
				wantSeries(t, served, strings.TrimSuffix(variable.Query, ", job)"), "")
			}
		}
	})
}
