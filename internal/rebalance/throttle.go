package rebalance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/topicconfig"
)

const (
	leaderListKey   = "leader.replication.throttled.replicas"
	followerListKey = "follower.replication.throttled.replicas"

	// A run marks its throttles, so that the next can tell them from an
	// operator's. Its items in a list stand between two that name no real
	// partition, and its rates end in the digits of rateMark.
	openMark  = "2147483647:0"
	closeMark = "2147483647:1"
	rateMark  = 947

	// MinThrottle is the lowest rate, in bytes a second. The mark would distort a lower one.
	MinThrottle = 10 << 10
)

var (
	listKeys = []string{leaderListKey, followerListKey}
	rateKeys = []string{topicconfig.LeaderRateKey, topicconfig.FollowerRateKey}
)

func markRate(rate int64) string { return strconv.FormatInt(rate-(rate-rateMark)%1000, 10) }

func isMarked(rate string) bool { return strings.HasSuffix(rate, strconv.Itoa(rateMark)) }

// withItems replaces the marked items of a list, and keeps the operator's.
func withItems(list string, ours []string) string {
	if list == "*" {
		return list
	}
	var items []string
	marked := false
	for _, item := range topicconfig.SplitList(list) {
		if item == openMark || item == closeMark {
			marked = item == openMark
		} else if !marked && item != "" {
			items = append(items, item)
		}
	}
	if len(ours) > 0 {
		items = slices.Concat(items, []string{openMark}, ours, []string{closeMark})
	}
	return strings.Join(items, ",")
}

// throttle owns the settings that slow a run's copying.
type throttle struct {
	admin
	listed   map[string]bool // topics that may have marked items
	rated    map[string]bool // brokers on which this run has set rates
	replaced settings        // the operator's rates on those
}

// adopt finds the lists that an earlier run has left.
func (t *throttle) adopt(ctx context.Context, partitions []Partition) error {
	topics := map[string]bool{}
	for _, p := range partitions {
		topics[p.Name.Topic] = true
	}
	current, err := t.describe(ctx, kmsg.ConfigResourceTypeTopic, slices.Sorted(maps.Keys(topics)), listKeys)
	for at, list := range current {
		if strings.Contains(list, openMark) {
			t.listed[at.resource] = true
		}
	}
	return err
}

// list makes moves the only ones that are throttled by marked items.
func (t *throttle) list(ctx context.Context, moves []Move) error {
	items, wanted := map[setting][]string{}, map[string]bool{}
	for _, m := range moves {
		added := m.Added()
		if len(added) == 0 {
			continue
		}
		wanted[m.Name.Topic], t.listed[m.Name.Topic] = true, true
		// Any replica may come to lead before the move ends.
		for key, ids := range map[string][]int32{leaderListKey: slices.Concat(m.From, added), followerListKey: added} {
			at := setting{m.Name.Topic, key}
			for _, id := range ids {
				items[at] = append(items[at], fmt.Sprint(m.Name.Partition, ":", id))
			}
		}
	}
	lists, err := t.describe(ctx, kmsg.ConfigResourceTypeTopic, slices.Sorted(maps.Keys(t.listed)), listKeys)
	if err != nil {
		return err
	}
	for at, list := range lists {
		if lists[at] = withItems(list, items[at]); len(lists[at]) > topicconfig.MaxValueBytes {
			return fmt.Errorf("%s of topic %s has no room for the replicas that move; shorten it, set it to *, or use --throttle 0", at.key, at.resource)
		}
	}
	if err := t.alter(ctx, kmsg.ConfigResourceTypeTopic, lists); err != nil {
		return err
	}
	t.listed = wanted
	return nil
}

// setRates gives every broker that is up the rate, in both directions.
func (t *throttle) setRates(ctx context.Context, rate int64) error {
	rates, err := t.rates(ctx)
	if err != nil {
		return err
	}
	for at, old := range rates {
		if old != "" && !isMarked(old) {
			t.replaced[at] = old
		}
		rates[at], t.rated[at.resource] = markRate(rate), true
	}
	return t.alter(ctx, kmsg.ConfigResourceTypeBroker, rates)
}

// restoreRates puts back the operator's rates, which no later run could know.
// If all is set, it also removes the other marked ones.
func (t *throttle) restoreRates(ctx context.Context, all bool) error {
	rates, err := t.rates(ctx)
	if err != nil {
		return err
	}
	restored := settings{}
	for at, rate := range rates {
		// A broker may not show yet what was set a moment ago.
		ours := isMarked(rate) || (t.rated[at.resource] && rate == t.replaced[at])
		if ours && (all || t.replaced[at] != "") {
			restored[at] = t.replaced[at]
		}
	}
	return t.alter(ctx, kmsg.ConfigResourceTypeBroker, restored)
}

func (t *throttle) remove(ctx context.Context) error {
	if err := t.list(ctx, nil); err != nil {
		return err
	}
	return t.restoreRates(ctx, true)
}

func (t *throttle) rates(ctx context.Context) (settings, error) {
	brokers, err := t.brokers(ctx)
	if err != nil {
		return nil, err
	}
	var up []string
	for id, b := range brokers {
		if !b.Down {
			up = append(up, fmt.Sprint(id))
		}
	}
	return t.describe(ctx, kmsg.ConfigResourceTypeBroker, up, rateKeys)
}
