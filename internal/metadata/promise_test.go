package metadata_test

import (
	"testing"

	"highwater/internal/metadata"
	"highwater/test/promise"
)

// A line that is added after a release needs a new format level.
func TestPromisedRecordFields(t *testing.T) {
	promise.Keep(t, "metadata-records", promise.JSONNames[metadata.Record]("record"))
}
