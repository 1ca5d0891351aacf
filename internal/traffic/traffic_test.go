package traffic

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestRatesSurviveATopicThatIsDeletedAndCreatedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		totals := []map[string]Flow{
			{"a": {BytesIn: 50}, "b": {BytesIn: 500}},
			{"a": {BytesIn: 100}},
			{"a": {BytesIn: 5}},
			{"a": {BytesIn: 5}},
		}
		m := Start(func() (next map[string]Flow) {
			next, totals = totals[0], totals[1:]
			return next
		})
		time.Sleep(4*Step + time.Second)
		m.Close()
		if want := []Flow{{BytesIn: 110}, {BytesIn: 10}, {BytesIn: 1}, {}}; !slices.Equal(m.report.History, want) || len(m.report.Topics) > 0 {
			t.Errorf("got %v, want %v and no busy topic", m.report, want)
		}
	})
}

func TestAPauseIsSpreadOverItsSamplesAndTheHistoryIsBounded(t *testing.T) {
	var m Meter
	m.record(nil, map[string]Flow{"a": {BytesOut: 150}}, 3*Step)
	if want := slices.Repeat([]Flow{{BytesOut: 10}}, 3); !slices.Equal(m.report.History, want) {
		t.Errorf("got %v, want %v", m.report.History, want)
	}
	m.record(nil, nil, 24*time.Hour)
	if len(m.report.History) != Samples {
		t.Errorf("%d samples are kept, want %d", len(m.report.History), Samples)
	}
}
