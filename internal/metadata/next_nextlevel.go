//go:build nextlevel

package metadata

import "highwater/internal/format"

// NextRecords are those of the level that this test build has beyond the release's.
type NextRecords struct {
	SetNewestEpoch *int64 `json:"setNewestEpoch,omitempty"`
}

// NextState is what they build.
type NextState struct {
	NewestEpoch int64 // that any broker has registered with
}

func (r NextRecords) level() format.Level {
	if r.SetNewestEpoch != nil {
		return format.Latest
	}
	return format.First
}

func (s *NextState) apply(r NextRecords) (known bool) {
	if known = r.SetNewestEpoch != nil; known {
		s.NewestEpoch = *r.SetNewestEpoch
	}
	return known
}

func (s *NextState) nextRecords() []Record {
	if s.NewestEpoch == 0 {
		return nil
	}
	return []Record{{NextRecords: NextRecords{SetNewestEpoch: &s.NewestEpoch}}}
}
