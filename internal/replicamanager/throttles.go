package replicamanager

import (
	"math"
	"slices"
	"strconv"
	"time"

	"highwater/internal/metadata"
	"highwater/internal/partition"
	"highwater/internal/quota"
	"highwater/internal/topicconfig"
)

// throttles limit copying that no acknowledgement waits for: to and from
// listed replicas outside the ISR, and between disks.
type throttles struct {
	leader, follower, moves quota.Bucket
}

// update takes each rate from the broker's own dynamic settings, the cluster's,
// or else the static ones.
func (t *throttles) update(image *metadata.Image, s Settings) {
	for key, bucket := range map[string]*quota.Bucket{
		topicconfig.LeaderRateKey: &t.leader, topicconfig.FollowerRateKey: &t.follower, topicconfig.MoveRateKey: &t.moves,
	} {
		rate := s.Rates[key]
		for _, resource := range []metadata.Resource{metadata.AllBrokers, metadata.OneBroker(s.NodeID)} {
			if set, err := strconv.ParseInt(image.Config(resource)[key], 10, 64); err == nil {
				rate = set
			}
		}
		if rate == math.MaxInt64 {
			rate = 0
		}
		bucket.SetRate(float64(rate), float64(rate)/2)
	}
}

// leaderThrottle shares the leader's throttle among the reads of one fetch.
type leaderThrottle struct {
	bucket         *quota.Bucket
	self, follower int32
	sent           int
	delay          time.Duration // until reads that were held back may go on
}

// limit lowers request's size if the read is throttled, and reports whether it is.
func (t *leaderThrottle) limit(r *Read, request *partition.ReadRequest) bool {
	r.heldBack = false
	if t.follower < 0 || !r.replica.Log().Config().LeaderThrottled.Has(r.Partition.Partition, t.self) ||
		t.bucket.Rate() == 0 || slices.Contains(r.replica.Status().ISR, t.follower) {
		return false
	}
	request.MaxBytes = min(request.MaxBytes, max(t.bucket.Portion(math.MaxInt32)-t.sent, 0))
	if delay := t.bucket.Delay(time.Now()); delay > 0 {
		request.MaxBytes, request.AtLeastOne, r.heldBack, t.delay = 0, false, true, delay
	}
	return true
}
