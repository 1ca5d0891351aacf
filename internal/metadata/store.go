package metadata

import (
	"fmt"
	"sync"

	"highwater/internal/watch"
)

// Outcome is what became of a committed entry.
type Outcome int8

// An entry is Forgotten if it was not seen lately, or came inside a snapshot.
const (
	Forgotten Outcome = iota
	Applied
	Skipped
)

// rememberedOutcomes is ample: a proposer asks as soon as its entry is seen.
const rememberedOutcomes = 64

// Store is the state machine that Raft drives, from one goroutine. Any
// goroutine may read its images and outcomes.
type Store struct {
	images *watch.Value[*Image]

	mu     sync.Mutex
	recent [rememberedOutcomes]indexedOutcome
}

type indexedOutcome struct {
	index   uint64
	outcome Outcome
}

// NewStore returns a Store that holds the empty image.
func NewStore() *Store { return &Store{images: watch.New(Empty())} }

// Images publishes each new image.
func (s *Store) Images() *watch.Value[*Image] { return s.images }

// Image returns the latest image.
func (s *Store) Image() *Image { return s.images.Load() }

// Apply takes the committed entry at index. Raft's own entries have no data.
func (s *Store) Apply(index uint64, data []byte) error {
	next, err := s.Image().after(index, data)
	if err != nil {
		return fmt.Errorf("cannot apply metadata entry %d: %w", index, err)
	}
	outcome := Skipped
	if next.Revision == index {
		outcome = Applied
	}
	s.mu.Lock()
	s.recent[index%rememberedOutcomes] = indexedOutcome{index, outcome}
	s.mu.Unlock()
	s.images.Store(next)
	return nil
}

func (im *Image) after(index uint64, data []byte) (*Image, error) {
	next := new(*im)
	if len(data) > 0 {
		entry, err := Decode(data)
		if err != nil {
			return nil, err
		}
		if entry.Base == im.Revision {
			if next, err = im.With(entry.Records...); err != nil {
				return nil, err
			}
			next.Revision = index
		}
	}
	next.Index = index
	return next, nil
}

// Outcome tells whether the entry at index took effect.
func (s *Store) Outcome(index uint64) Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slot := s.recent[index%rememberedOutcomes]; slot.index == index {
		return slot.outcome
	}
	return Forgotten
}

// Snapshot encodes the latest image, as records.
func (s *Store) Snapshot() ([]byte, error) { return s.Image().snapshot().Encode() }

// Restore replaces the image with a snapshot's. An empty snapshot is the empty
// image.
func (s *Store) Restore(index uint64, snapshot []byte) error {
	im := Empty()
	if len(snapshot) > 0 {
		entry, err := Decode(snapshot)
		if err == nil {
			im, err = im.With(entry.Records...)
		}
		if err != nil {
			return fmt.Errorf("cannot restore the metadata snapshot at %d: %w", index, err)
		}
		im.Revision = entry.Base
	}
	im.Index = index
	s.images.Store(im)
	return nil
}
