package liveconfig

import (
	"testing"

	"highwater/test/promise"
)

func TestPromisedGroupSettings(t *testing.T) {
	var names []string
	for _, s := range groupSettings {
		names = append(names, s.name)
	}
	promise.Keep(t, "group-settings", names)
}
