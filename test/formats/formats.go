// Package formats holds data directories that releases wrote, in testdata, and
// tests that this build finds everything in them. None of them ever changes: a
// release with a new format level adds one, by the program in write.
package formats

import (
	"time"

	"highwater/internal/auth"
	"highwater/test/secure"
)

// What each directory in testdata holds.
const (
	DataDir  = "data"    // node 1's
	TimeFile = "written" // when it stopped, in RFC 3339
)

// Security is that of the node, both when it writes and when it reads.
var Security = secure.Plan{Protocol: auth.SASLPlaintext, Mechanism: auth.ScramSHA256, ACLs: true}

// Stamp returns the timestamps that records are given, a second apart.
func Stamp(second int) time.Time { return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC) }
