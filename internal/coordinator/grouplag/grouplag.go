// Package grouplag reports the groups that a broker coordinates, and how far each
// is behind. It works only during a scrape, and keeps nothing between two.
package grouplag

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"highwater/internal/coordinator/group"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/metrics"
	"highwater/internal/peer"
	"highwater/internal/replicamanager"
)

// How long a scrape waits for a busy coordinator, and then for the leaders.
const (
	censusPatience = 250 * time.Millisecond
	leaderPatience = time.Second
)

// Sources are what the figures come from.
type Sources struct {
	NodeID              int32
	InterBrokerListener string
	PerPartition        bool

	Groups   *group.Coordinator
	Replicas *replicamanager.Manager
	Dial     peer.Dialer
	// InTouch reports whether this node would have heard if it had been deposed.
	InTouch func() bool
}

type reporter struct {
	Sources
	lag, offset, members, groups metrics.Series
	phases                       map[group.Phase]metrics.Series
}

// New returns the collector of groups.
func New(s Sources) prometheus.Collector {
	const counts = "kafka_coordinator_group_groupmetadatamanager_numgroups"
	labels := []string{"consumergroup", "topic"}
	if s.PerPartition {
		labels = append(labels, "partition")
	}
	set := new(metrics.Set)
	r := &reporter{
		Sources: s,
		lag:     set.Gauge("kafka_consumergroup_lag", "Offsets between a group's committed ones and the high watermarks.", labels...),
		offset:  set.Gauge("kafka_consumergroup_current_offset", "A group's committed offset.", "consumergroup", "topic", "partition"),
		members: set.Gauge("kafka_consumergroup_members", "A group's members.", "consumergroup"),
		groups:  set.Gauge(counts, "Groups that this broker coordinates."),
		phases: map[group.Phase]metrics.Series{
			group.Empty:      set.Gauge(counts+"empty", "Groups that are Empty."),
			group.Stable:     set.Gauge(counts+"stable", "Groups that are Stable."),
			group.Preparing:  set.Gauge(counts+"preparingrebalance", "Groups that are PreparingRebalance or Assigning."),
			group.Completing: set.Gauge(counts+"completingrebalance", "Groups that are CompletingRebalance or Reconciling."),
		},
	}
	return set.Collector(r.collect)
}

func (r *reporter) collect(out metrics.Scrape) {
	var groups []group.Summary
	// A broker that is cut off may have a successor, which reports the same groups.
	if r.InTouch() {
		ctx, cancel := context.WithTimeout(context.Background(), censusPatience)
		groups = r.Groups.Census(ctx)
		cancel()
	}
	// The image comes after the offsets, and the high watermarks last, so that
	// neither is older than an offset.
	image := r.Replicas.Images.Load()
	inPhase, wanted := map[group.Phase]int64{}, map[kafka.TopicPartition]struct{}{}
	for _, g := range groups {
		inPhase[g.Phase]++
		for i := range g.Topics {
			t := &g.Topics[i]
			t.Offsets = meaningful(t.Offsets, image.Topic(t.Topic))
			for _, o := range t.Offsets {
				wanted[kafka.TopicPartition{Topic: t.Topic, Partition: o.Partition}] = struct{}{}
			}
		}
	}
	ends := r.highWatermarks(image, wanted)

	out.Int(r.groups, int64(len(groups)))
	for phase, series := range r.phases {
		out.Int(series, inPhase[phase])
	}
	for _, g := range groups {
		out.Int(r.members, int64(g.Members), g.ID)
		for _, t := range g.Topics {
			r.collectLag(out, g.ID, t, ends)
		}
	}
}

// meaningful drops the offsets that name no place in the topic as it is now.
func meaningful(offsets []group.Offset, topic *metadata.Topic) []group.Offset {
	return slices.DeleteFunc(offsets, func(o group.Offset) bool {
		return o.Offset < 0 || topic.Partition(o.Partition) == nil || !o.TopicID.IsZero() && o.TopicID != topic.ID
	})
}

func (r *reporter) collectLag(out metrics.Scrape, id string, t group.TopicOffsets, ends watermarks) {
	sum, whole := int64(0), len(t.Offsets) > 0
	for _, o := range t.Offsets {
		end, known := ends[kafka.TopicPartition{Topic: t.Topic, Partition: o.Partition}]
		lag := int64(max(end-o.Offset, 0))
		sum, whole = sum+lag, whole && known
		if r.PerPartition {
			partition := strconv.Itoa(int(o.Partition))
			out.Int(r.offset, int64(o.Offset), id, t.Topic, partition)
			if known {
				out.Int(r.lag, lag, id, t.Topic, partition)
			}
		}
	}
	if whole && !r.PerPartition {
		out.Int(r.lag, sum, id, t.Topic)
	}
}
