package deploy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"highwater/test/cluster"
)

const withHTTP = "highwater.http.address=:9404"

// samples holds the value of each series, which is written as `name{labels}`.
type samples map[string]float64

var sampleLine = regexp.MustCompile(`(?m)^(\w+)(?:\{(.*)\})? (\S+)$`)

// scrape does what Prometheus does: it adds job and instance to each series, and reports up.
func scrape(t *testing.T, c *cluster.Cluster) samples {
	all := samples{}
	for _, n := range c.Nodes() {
		text, err := get(neighbour(c), "http://"+n.Host+":9404/metrics")
		if err == nil {
			text += "up 1\n"
		} else {
			text = "up 0\n"
		}
		for _, line := range sampleLine.FindAllStringSubmatch(text, -1) {
			labels := strings.TrimSuffix(fmt.Sprintf(`job="highwater",instance=%q,%s`, n.Host, line[2]), ",")
			all[line[1]+"{"+labels+"}"], err = strconv.ParseFloat(line[3], 64)
			must(t, err)
		}
	}
	return all
}

// selector is a metric in a query, with the text between its braces.
type selector struct{ name, matchers string }

var (
	grouping      = regexp.MustCompile(`\bby \(([^)]*)\)`)
	notASelector  = regexp.MustCompile(grouping.String() + `|\[[^\]]*\]|\b(sum|count|max|unless)\b|\w+\(`)
	selectorText  = regexp.MustCompile(`\b([a-zA-Z_]\w*)(?:\{([^}]*)\})?`)
	equalMatcher  = regexp.MustCompile(`\w+="[^"$]*"`)
	matchedLabel  = regexp.MustCompile(`(\w+)(?:=|!=|=~|!~)"`)
	templateLabel = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
)

// selectors takes any word that it does not know for a metric, so it errs towards failing.
func selectors(query string) (all []selector) {
	for _, match := range selectorText.FindAllStringSubmatch(notASelector.ReplaceAllString(query, " "), -1) {
		all = append(all, selector{match[1], match[2]})
	}
	return all
}

// find returns the series that have the selector's name, and the label values that it asks for.
func (s selector) find(in samples) (found []string) {
	wanted := equalMatcher.FindAllString(s.matchers, -1)
	for series := range in {
		if strings.HasPrefix(series, s.name+"{") && !slices.ContainsFunc(wanted, func(label string) bool { return !strings.Contains(series, label) }) {
			found = append(found, series)
		}
	}
	return found
}

// wantSeries fails unless each metric of a query exists, with every label that the query or its caption names.
func wantSeries(t *testing.T, in samples, query, caption string) {
	t.Helper()
	var labels []string
	for _, match := range slices.Concat(
		grouping.FindAllStringSubmatch(query, -1), matchedLabel.FindAllStringSubmatch(query, -1), templateLabel.FindAllStringSubmatch(caption, -1),
	) {
		labels = append(labels, strings.Split(match[1], ", ")...)
	}
	if len(selectors(query)) == 0 {
		t.Errorf("%q names no metric", query)
	}
	for _, s := range selectors(query) {
		found := s.find(in)
		if len(found) == 0 {
			t.Errorf("no node serves %s{%s}", s.name, s.matchers)
			continue
		}
		for _, label := range labels {
			if !strings.Contains(found[0], "{"+label+"=") && !strings.Contains(found[0], ","+label+"=") {
				t.Errorf("%s has no label %s", found[0], label)
			}
		}
	}
}
