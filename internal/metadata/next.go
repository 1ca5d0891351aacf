//go:build !nextlevel

package metadata

import "highwater/internal/format"

// A release has no level beyond its own: see next_nextlevel.go.

// NextRecords are the kinds of record that only a test build knows.
type NextRecords struct{}

// NextState is what they build.
type NextState struct{}

func (NextRecords) level() format.Level   { return format.First }
func (*NextState) apply(NextRecords) bool { return false }
func (*NextState) nextRecords() []Record  { return nil }
