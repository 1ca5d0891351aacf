// Package inspect finds out how a cluster is doing, and says so in plain words.
// It is a client: all that it needs is the Kafka port of one broker.
//
// Brokers report facts (package facts), and the words are made here. They are
// asked side by side, so any number that hang cost one wait, and each becomes a
// Problem and never an error.
package inspect

import (
	"time"

	"highwater/internal/peer"
)

// Inspector examines one cluster. It holds no connection between calls, and is
// safe for concurrent use.
type Inspector struct {
	Dial peer.Dialer
	// Listener is passed to Dial with every address. A command leaves it empty.
	Listener string
	// Bootstrap lists brokers, or controllers if Listener is theirs, as host:port.
	// One that answers is enough.
	Bootstrap []string
	// Patience is how long a broker may take to answer. Zero means 2 s.
	Patience time.Duration
}
