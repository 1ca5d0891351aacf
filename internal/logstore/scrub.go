package logstore

import "time"

// scrubMark says when a segment was last checked in full, and whether it was
// sealed by then.
type scrubMark struct {
	at     time.Time
	sealed bool
}
