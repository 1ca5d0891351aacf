// Package format numbers what nodes store and say to each other.
//
// A cluster is at one Level, which only rises, and only once every member knows
// the next. A build knows every level from First to Latest. It stores and sends
// nothing that belongs to a level above its cluster's, so any build that knows
// the cluster's level can take its place.
package format

import "fmt"

// Level is a set of records, files and messages, which includes all lower ones.
type Level int16

// First is the level of the first release.
const First Level = 1

// TooNewError says that a build cannot take part at a level.
type TooNewError struct{ Level, Known Level }

func (e TooNewError) Error() string {
	return fmt.Sprintf("is at format level %d, and this release knows only up to %d; run a newer release", e.Level, e.Known)
}
