package main

import (
	"encoding/xml"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheChartShowsGainsLossesAndTargets(t *testing.T) {
	useResultsFile(t)
	err := updateResults(resultsFile, func(r *results) {
		r.put("row", []line{
			{figure: "a cost <of> a quarter", broker: sample{1, 2, 9}, kafka: sample{8}, ofKafka: atMost(0.5)},
			{figure: "twice the rate", broker: sample{2}, kafka: sample{1}, ofKafka: atLeast(4)},
			{figure: "twice the cost", broker: sample{2}, kafka: sample{1}, ofKafka: atMost(1)},
			{figure: "no target", broker: sample{2}, kafka: sample{1}},
		})
	})
	file := filepath.Join(t.TempDir(), "chart.svg")
	if err := errors.Join(err, drawChart(resultsFile, file)); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Boxes []struct {
			Class string  `xml:"class,attr"`
			X     float64 `xml:"x,attr"`
		} `xml:"rect"`
	}
	drawn, err := os.ReadFile(file)
	if err := errors.Join(err, xml.Unmarshal(drawn, &svg)); err != nil {
		t.Fatal(err)
	}
	a := axis{0.5, 10}
	want := []struct {
		class string
		left  float64
	}{{"met", a.x(1)}, {"target", a.x(2) - 1}, {"short", a.x(1)}, {"target", a.x(4) - 1}, {"loss", a.x(0.5)}, {"target", a.x(1) - 1}}
	for i, box := range svg.Boxes[len(svg.Boxes)-len(want):] {
		if box.Class != want[i].class || math.Abs(box.X-want[i].left) > 0.1 {
			t.Errorf("box %d is %+v, want %+v", i, box, want[i])
		}
	}
	if !strings.Contains(string(drawn), ">0.5×<") {
		t.Errorf("the loss is not stated in:\n%s", drawn)
	}
}
