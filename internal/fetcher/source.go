package fetcher

import (
	"context"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
)

// source is where a fetcher gets its records: a leader, or this broker's other disks.
type source interface {
	// endpoint returns where to send the next round. Any goroutine may call it.
	endpoint() peer.Endpoint
	// pace applies the throttle, by setting partitions aside or limiting them.
	pace(active []*followed, now time.Time)
	// fetch asks for every partition that is not set aside, and passes on each answer.
	fetch(ctx context.Context, to peer.Endpoint, partitions *roster, wait time.Duration, use func(*followed, answer)) error
	// span asks where the source's log starts and ends.
	span(ctx context.Context, to peer.Endpoint, state *followed) (start, end kafka.Offset, err error)
	// saveStarts is called before a fetch that names a higher log start.
	saveStarts() error
	// askAnew makes the next fetch answer for every partition, even with no news.
	askAnew()
	close()
}

// answer is the source's reply for one partition. Its records are valid only
// during the call that receives it.
type answer struct {
	partition.Fetched
	diverging kafka.EpochEnd
	err       error
}
