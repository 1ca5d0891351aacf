package local

import (
	"net/http"
	"testing"

	"highwater/test/proc"
)

func TestProfilesAreOptIn(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 2})
	c.Node(2).Settings["highwater.http.pprof.enable"] = "true"
	must(t, c.Start())
	want := func(node int32, profile string, wanted int) {
		if status, _, err := c.Node(node).Get("/debug/pprof/" + profile); err != nil || status != wanted {
			t.Errorf("node %d, %s: got %d, %v; want %d", node, profile, status, err, wanted)
		}
	}
	want(1, "heap", http.StatusNotFound)
	want(2, "heap", http.StatusOK)
	want(2, "cmdline", http.StatusNotFound)
}
