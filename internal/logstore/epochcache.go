package logstore

import (
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"highwater/internal/kafka"
)

// epochCache says at which offset each leader epoch starts. Epochs and starts
// both ascend strictly.
type epochCache []epochStart

type epochStart struct {
	epoch kafka.LeaderEpoch
	start kafka.Offset
}

// assign notes that offset belongs to epoch, dropping the entries that this
// contradicts, and reports whether anything changed.
func (c *epochCache) assign(epoch kafka.LeaderEpoch, offset kafka.Offset) bool {
	entries := *c
	if epoch < 0 {
		return false
	}
	for len(entries) > 0 {
		last := entries[len(entries)-1]
		if last.epoch <= epoch && last.start < offset || last == (epochStart{epoch, offset}) {
			break
		}
		entries = entries[:len(entries)-1]
	}
	changed := len(entries) != len(*c)
	if entries.latest() != epoch {
		entries, changed = append(entries, epochStart{epoch, offset}), true
	}
	*c = entries
	return changed
}

func (c epochCache) latest() kafka.LeaderEpoch {
	if len(c) == 0 {
		return kafka.NoEpoch
	}
	return c[len(c)-1].epoch
}

// startedBy counts the epochs that start at or before offset.
func (c epochCache) startedBy(offset kafka.Offset) int {
	return sort.Search(len(c), func(i int) bool { return c[i].start > offset })
}

func (c epochCache) at(offset kafka.Offset) kafka.LeaderEpoch {
	return c[:c.startedBy(offset)].latest()
}

func (c epochCache) endOf(epoch kafka.LeaderEpoch, logEnd kafka.Offset) kafka.EpochEnd {
	next := sort.Search(len(c), func(i int) bool { return c[i].epoch > epoch })
	switch {
	case epoch == kafka.NoEpoch || epoch > c.latest():
		return kafka.NoEpochEnd
	case next == len(c):
		return kafka.EpochEnd{Epoch: epoch, End: logEnd}
	case next == 0:
		return kafka.EpochEnd{Epoch: epoch, End: c[0].start}
	default:
		return kafka.EpochEnd{Epoch: c[next-1].epoch, End: c[next].start}
	}
}

// trimEnd drops the epochs that start at or after end.
func (c *epochCache) trimEnd(end kafka.Offset) { *c = (*c)[:c.startedBy(end-1)] }

// trimStart forgets what lies before start.
func (c *epochCache) trimStart(start kafka.Offset) {
	if n := c.startedBy(start); n > 0 {
		*c = slices.Delete(*c, 0, n-1)
		(*c)[0].start = start
	}
}

// epochFileVersion is the first line of leader-epoch-checkpoint. The number of
// entries follows, then one line of epoch and start for each.
const epochFileVersion = 0

func (c epochCache) encode() []byte {
	data := fmt.Appendf(nil, "%d\n%d\n", epochFileVersion, len(c))
	for _, e := range c {
		data = fmt.Appendf(data, "%d %d\n", e.epoch, e.start)
	}
	return data
}

// decodeEpochs returns nothing unless data is just what encode writes.
func decodeEpochs(data []byte) epochCache {
	var c epochCache
	fields := strings.Fields(string(data))
	for i := 2; i+1 < len(fields); i += 2 {
		epoch, epochErr := strconv.ParseInt(fields[i], 10, 32)
		start, startErr := strconv.ParseInt(fields[i+1], 10, 64)
		if epochErr != nil || startErr != nil {
			return nil
		}
		c.assign(kafka.LeaderEpoch(epoch), kafka.Offset(start))
	}
	if !slices.Equal(c.encode(), data) {
		return nil
	}
	return c
}
