package api

import (
	"fmt"
	"testing"

	"highwater/internal/server"
	"highwater/test/promise"
)

// Those between nodes count too, since two releases meet in an upgrade.
func TestPromisedAPIVersions(t *testing.T) {
	callers := map[audience]string{clients: "client-to-broker", admins: "client-to-controller", toController | toBroker | toNode: "node-to-node"}
	var lines []string
	for _, row := range New(Services{}).table() {
		for among, caller := range callers {
			for version := row.min; row.on&among != 0 && version <= row.max; version++ {
				lines = append(lines, fmt.Sprintf("%s %s(%d) v%02d", caller, server.APIName(row.key.Int16()), row.key, version))
			}
		}
	}
	promise.Keep(t, "apis", lines)
}
