package txn

import (
	"time"

	"highwater/internal/allowance"
)

// Settings configure a Coordinator. Each field names its Kafka setting and
// that setting's default.
type Settings struct {
	MaxTimeout          time.Duration // transaction.max.timeout.ms, 900000
	IDExpiration        time.Duration // transactional.id.expiration.ms, 604800000
	ExpiryCheckInterval time.Duration // transaction.remove.expired.transaction.cleanup.interval.ms, 3600000
	CommitTimeout       time.Duration // request.timeout.ms, 30000

	Bytes *allowance.Pool // highwater.max.transaction.state.bytes; nil for no limit
}
