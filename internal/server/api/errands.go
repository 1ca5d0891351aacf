package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/server"
)

// isErrand knows the requests, besides a follower's fetch, that brokers send each
// other through a client's API. Transactions and replication stop without them.
func (r *Router) isErrand(call *server.Call) bool {
	switch kmsg.Key(call.Key) {
	case kmsg.WriteTxnMarkers:
		return r.isNode(call)
	case kmsg.AddPartitionsToTxn:
		return call.Version >= 4 && r.isNode(call)
	case kmsg.ListOffsets:
		return r.isFollowers(call, nil)
	}
	return false
}
