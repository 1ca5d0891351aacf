package quota

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// Mutations is one request's use of its client's controller mutation quota
// (KIP-599). A nil Mutations admits everything.
type Mutations struct {
	bucket *Bucket
	strict bool

	charged int
	refused bool
}

// Mutations begins a request. A strict one is refused while its client is in
// debt; any other is served, and its client made to wait afterwards.
func (c *Clients) Mutations(im *metadata.Image, who Client, now time.Time, strict bool) *Mutations {
	bucket := c.bucket(im, metadata.ControllerMutationRate, who, now)
	if bucket == nil {
		return nil
	}
	return &Mutations{bucket: bucket, strict: strict}
}

// Admit charges for the partitions of one topic, or refuses them all. A topic
// of any size is admitted when there is no debt.
func (m *Mutations) Admit(now time.Time, partitions int) error {
	if m == nil {
		return nil
	}
	if m.strict && m.bucket.Delay(now) > 0 {
		m.refused = true
		return kafka.Errorf(kerr.ThrottlingQuotaExceeded, "this client has used up its %s", metadata.ControllerMutationRate)
	}
	m.charged += partitions
	m.bucket.Charge(now, float64(partitions))
	return nil
}

// Refund takes back what was admitted, because it did not happen.
func (m *Mutations) Refund(now time.Time) {
	if m != nil {
		m.bucket.Charge(now, -float64(m.charged))
		m.charged, m.refused = 0, false
	}
}

// Delay returns how long the client is to be told to wait.
func (m *Mutations) Delay(now time.Time) time.Duration {
	if m == nil || !m.refused && (m.strict || m.charged == 0) {
		return 0
	}
	return m.bucket.Delay(now)
}
