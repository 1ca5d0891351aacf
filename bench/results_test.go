package main

import (
	"context"
	"encoding/xml"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func rowOf(name string, value float64, err error) row {
	return single(name, "figure", "s", target{}, func(context.Context, lab) (float64, error) { return value, err })
}

func useResultsFile(t *testing.T) {
	resultsFile = filepath.Join(t.TempDir(), "results.json")
	t.Cleanup(func() { resultsFile = "" })
}

func TestResultsOutliveAFailedRowAndMergeAcrossRuns(t *testing.T) {
	useResultsFile(t)
	var out strings.Builder
	err := lab{}.measureAll(t.Context(), []row{rowOf("first", 1, nil), rowOf("broken", 2, errors.New("no")), rowOf("last", 3, nil)}, &out)
	if err == nil || !strings.HasSuffix(err.Error(), "failed: broken") || !strings.Contains(out.String(), "\nlast ") {
		t.Fatalf("got error %v, and:\n%s", err, out.String())
	}
	if err := (lab{}).measureAll(t.Context(), []row{rowOf("first", 4, nil), rowOf("last", 5, errors.New("no"))}, &out); err == nil {
		t.Error("a failure went unreported")
	}
	saved, err := readResults(resultsFile)
	var values sample
	for _, r := range saved.Rows {
		values = append(values, r.Lines[0].Highwater...)
	}
	if err != nil || !slices.Equal(values, sample{4, 3}) {
		t.Errorf("the file holds %v, with error %v", values, err)
	}
}

func TestAForeignFileIsRefusedBeforeAnyRowAndKept(t *testing.T) {
	useResultsFile(t)
	for _, content := range []string{"prose", `{"version":2}`} {
		if err := os.WriteFile(resultsFile, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		err := lab{}.measureAll(t.Context(), []row{rowOf("first", 1, nil)}, &out)
		if kept, _ := os.ReadFile(resultsFile); err == nil || out.Len() > 0 || string(kept) != content {
			t.Errorf("%s became %s, with error %v and output %q", content, kept, err, out.String())
		}
	}
}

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

func TestAWarmUpEndsWithTheCompilersOrItsTime(t *testing.T) {
	for limit, want := range map[time.Duration]float64{time.Hour: 0.04, 0: 0.5} {
		shares := []float64{0.5, 0.2, 0.04, 0.01}
		got, err := repeatUntilWarm(limit, func() (share float64, _ error) {
			share, shares = shares[0], shares[1:]
			return share, nil
		})
		if got != want || err != nil {
			t.Errorf("within %v it ended at %v, with error %v, want %v", limit, got, err, want)
		}
	}
}

func TestATurnThatSitsOutAddsNoFigures(t *testing.T) {
	one := func(context.Context) ([]float64, error) { return []float64{1}, nil }
	got, err := interleave(t.Context(), 0, one, firstTurns(2, one))
	if err != nil || len(got[0][0]) != rounds || len(got[1][0]) != 2 {
		t.Errorf("got %v, with error %v", got, err)
	}
}
