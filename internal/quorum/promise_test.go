package quorum

import (
	"slices"
	"testing"

	"highwater/test/promise"
)

// These are stored or sent under their Go names, so a rename would lose them silently.
func TestPromisedQuorumFields(t *testing.T) {
	promise.Keep(t, "quorum-fields", slices.Concat(
		promise.JSONNames[Head]("head"), promise.JSONNames[roster]("roster"),
		promise.JSONNames[question]("question"), promise.JSONNames[answer]("answer"),
	))
}
