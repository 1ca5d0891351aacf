package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
)

const resultsVersion = 1

// results is the file that -json keeps.
type results struct {
	Version int        `json:"version"`
	Rows    []savedRow `json:"rows"`
}

type savedRow struct {
	Name    string      `json:"name"`
	Machine string      `json:"machine"`
	Lines   []savedLine `json:"lines"`
}

type savedLine struct {
	Figure    string `json:"figure"`
	Label     string `json:"label,omitempty"`
	Unit      string `json:"unit"`
	Highwater sample `json:"highwater"`
	Kafka     sample `json:"kafka,omitempty"`
	Bare      sample `json:"bare,omitempty"`
	// The target for our median over Kafka's is one of these, or neither.
	AtMost  float64 `json:"atMostOfKafka,omitempty"`
	AtLeast float64 `json:"atLeastOfKafka,omitempty"`
}

func (l line) saved() savedLine {
	s := savedLine{Figure: l.figure, Label: l.label, Unit: l.unit, Highwater: l.broker, Kafka: l.kafka, Bare: l.bare}
	if math.IsInf(l.ofKafka.least, -1) {
		s.AtMost = l.ofKafka.most
	} else {
		s.AtLeast = l.ofKafka.least
	}
	return s
}

func readResults(path string) (r results, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s: %w", path, err)
	}
	if r.Version != resultsVersion {
		return r, fmt.Errorf("%s has version %d of the results, want %d", path, r.Version, resultsVersion)
	}
	return r, nil
}

// updateResults changes the file, or makes it. An interruption leaves it as it was.
func updateResults(path string, change func(*results)) error {
	r, err := readResults(path)
	if errors.Is(err, fs.ErrNotExist) {
		r, err = results{Version: resultsVersion}, nil
	}
	if err != nil {
		return err
	}
	change(&r)
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// put replaces the row of that name, or adds it.
func (r *results) put(name string, lines []line) {
	saved := savedRow{Name: name, Machine: machine()}
	for _, l := range lines {
		saved.Lines = append(saved.Lines, l.saved())
	}
	if i := slices.IndexFunc(r.Rows, func(old savedRow) bool { return old.Name == name }); i >= 0 {
		r.Rows[i] = saved
	} else {
		r.Rows = append(r.Rows, saved)
	}
}
