package scenario

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/internal/auth"
	"highwater/test/cluster"
	"highwater/test/promise"
	"highwater/test/secure"
)

// listedSeries returns the labels of each series in the tables of a part of the manual.
func listedSeries(text string) map[string][]string {
	listed := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|([^|]*)\\|").FindAllStringSubmatch(text, -1) {
		labels := strings.FieldsFunc(row[2], func(r rune) bool { return strings.ContainsRune("`, ", r) })
		listed[row[1]] = slices.Sorted(slices.Values(labels))
	}
	return listed
}

// keepPromisedSeries has a list for what is served by default, and one for what perPartition adds.
func keepPromisedSeries(t *testing.T, setting string, scrape cluster.Scrape, byDefault map[string][]string) {
	list := "metrics"
	if setting == perPartition {
		list = "metrics-per-partition"
	}
	var lines []string
	for _, family := range scrape {
		labels := labelNames(family)
		if usual, isUsual := byDefault[family.GetName()]; setting != perPartition || !isUsual || !slices.Equal(usual, labels) {
			lines = append(lines, fmt.Sprintf("%s{%s} %s", family.GetName(), strings.Join(labels, ","), family.GetType()))
		}
	}
	promise.Keep(t, list, lines)
}

func labelNames(family *dto.MetricFamily) (names []string) {
	for _, label := range family.GetMetric()[0].GetLabel() {
		names = append(names, label.GetName())
	}
	return names
}

func TestTheManualListsExactlyThePromisedSeriesThatANodeServes(t *testing.T) {
	manual, err := os.ReadFile("../../docs/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	all, _, _ := strings.Cut(string(manual), "## Kafka's series that we lack")
	byDefault, _, _ := strings.Cut(all, "## Series per partition")
	optedIn := listedSeries(all)
	optedIn[groupLagSeries] = []string{"consumergroup", "partition", "topic"}

	for setting, want := range map[string]map[string][]string{oneCoordinator: listedSeries(byDefault), perPartition: optedIn} {
		t.Run(setting, func(t *testing.T) {
			shape := cluster.Combined(1, oneCoordinator, setting).Secured(secure.Plan{Protocol: auth.SSL}) // One series exists only with TLS.
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
				topic, n := c.CreateTopic("t", []int32{1}), c.Node(1)
				topic.Write("before", "spoiled", "after")
				commitAt(t, kadm.NewClient(c.Client()), "g", "t", 1, 0)
				n.Terminate()
				spoilValue(t, n, topic, "spoiled") // One series exists only with damage.
				n.Disk.SetCapacity(1 << 30)
				n.Start()
				time.Sleep(time.Minute)

				scrape, served := n.Scrape(), map[string][]string{}
				for _, family := range scrape {
					served[family.GetName()] = labelNames(family)
				}
				if diff := cmp.Diff(want, served); diff != "" {
					t.Errorf("- listed, + served:\n%s", diff)
				}
				keepPromisedSeries(t, setting, scrape, listedSeries(byDefault))
				if problems, err := promlint.NewWithMetricFamilies(scrape).Lint(); err != nil || len(problems) > 0 {
					t.Errorf("promtool would say %v, %v", problems, err)
				}
				topic.AllowLoss()
				topic.Delete()
			})
		})
	}
}
