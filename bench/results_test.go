package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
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
