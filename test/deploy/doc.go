// Package deploy tests the files under deploy/ against real nodes: that their
// variables start working clusters, and that what they watch exists and moves.
// The checks that need other projects' tools are in validators.
package deploy
