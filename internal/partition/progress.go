package partition

import (
	"time"

	"highwater/internal/kafka"
)

// Progress is how far a leader's followers have got.
type Progress struct {
	EpochStart kafka.Offset
	Followers  []FollowerProgress
}

// FollowerProgress is what one follower's fetches have shown in this leader epoch.
type FollowerProgress struct {
	ID         int32
	Start, End kafka.Offset // NoOffset until its first fetch
	Silence    time.Duration
}

// Progress returns false unless the partition leads.
func (p *Partition) Progress() (Progress, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leadership == nil {
		return Progress{}, false
	}
	progress := Progress{EpochStart: p.leadership.epochStart}
	for _, f := range p.leadership.followers {
		f.creditRest()
		heard := f.lastFetch
		if heard.IsZero() {
			heard = f.expected
		}
		progress.Followers = append(progress.Followers, FollowerProgress{ID: f.id, Start: f.start, End: f.end.Offset, Silence: time.Since(heard)})
	}
	return progress, true
}
