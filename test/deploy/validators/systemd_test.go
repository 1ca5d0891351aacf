package validators

import (
	"bytes"
	"os"
	"testing"
)

func TestSystemdAcceptsTheUnitAndFindsItHardened(t *testing.T) {
	// The unit's program must exist, and none is installed here.
	program, err := os.Executable()
	must(t, err)
	unit := bytes.ReplaceAll(read(t, deploy+"systemd/highwater.service"), []byte("/usr/local/bin/broker"), []byte(program))
	name := writeTemporary(t, "highwater.service", unit)

	// A misspelt key is only a warning.
	if warnings := run(t, "", "systemd-analyze", "verify", "--recursive-errors=no", name); warnings != "" {
		t.Error(warnings)
	}
	// Exposure runs from 0 to 100. A unit with no hardening has 96.
	run(t, "", "systemd-analyze", "security", "--offline=true", "--threshold=20", name)
}
