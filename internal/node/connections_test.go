package node

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"highwater/config"
	"highwater/internal/capacity"
)

func TestDefaultLimitsFitTheProcess(t *testing.T) {
	type limits struct{ Total, ForNodes, PerAddress, QueuedMiB, UnreadMiB int }
	for name, c := range map[string]struct {
		machine  capacity.Limits
		settings []string
		want     limits
	}{
		"no limits":     {capacity.Limits{}, nil, limits{100_000, 12_500, 75_000, 128, 64}},
		"few files":     {capacity.Limits{Files: 4096}, nil, limits{2048, 256, 1536, 128, 64}},
		"little memory": {capacity.Limits{Files: 1 << 20, HeapBytes: 240 << 20}, nil, limits{3840, 480, 2880, 40, 30}},
		"chosen": {capacity.Limits{Files: 4096, HeapBytes: 240 << 20},
			[]string{"max.connections=48", "max.connections.per.ip=5", "queued.max.request.bytes=209715200"}, limits{48, 2000, 5, 200, 30}},
	} {
		cfg, err := config.Load(config.Sources{Overrides: c.settings})
		if err != nil {
			t.Fatal(err)
		}
		s, err := serverSettings(cfg, c.machine)
		got := limits{s.Connections.Total, s.Connections.ForNodes, s.Connections.PerAddress, int(s.QueuedRequestBytes >> 20), int(s.UnreadReplyBytes >> 20)}
		if err != nil || got != c.want {
			t.Errorf("%s: %+v, want %+v: %v", name, got, c.want, err)
		}
	}
}

func TestOverridesAreSpelledAsConnectionsAre(t *testing.T) {
	got, err := resolved(map[string]int{"FD00:0::1": 1, "::ffff:10.0.0.7": 2})
	if diff := cmp.Diff(map[string]int{"fd00::1": 1, "10.0.0.7": 2}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
