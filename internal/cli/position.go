package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/kafka"
)

const positionHelp = `A POSITION is one of:
  earliest, start        the first record that is kept
  latest, end            just after the last record
  1500                   that offset, or the nearest that exists
  -10                    that many offsets before the end
  2026-01-31T08:00:00Z   the first record from that time on; without a zone, local time
  90m                    the same, for that long ago`

// position is a flag's value that names a place in each partition.
type position struct {
	text string
	// It is found by asking for timestamp, or else is offset; then shift is added.
	timestamp, offset, shift int64
	exact                    bool
}

var earliestPosition = position{text: "start", timestamp: logStart}

func (p *position) String() string { return p.text }
func (p *position) Type() string   { return "position" }

func (p *position) Set(text string) error {
	*p = position{text: text}
	number, err := strconv.ParseInt(text, 10, 64)
	switch word := strings.ToLower(text); {
	case word == "earliest" || word == "start" || word == "beginning":
		p.timestamp = logStart
	case word == "latest" || word == "end":
		p.timestamp = logEnd
	case err == nil && number < 0:
		p.timestamp, p.shift = logEnd, number
	case err == nil && text[0] != '+': // A plus would be meant as a shift.
		p.exact, p.offset = true, number
	default:
		at, ok := parseMoment(text)
		if !ok {
			return errors.New("give start, end, an offset, a time such as 2026-01-31T08:00:00Z, or an age such as 90m")
		}
		p.timestamp = max(at.UnixMilli(), 0) // Negative ones have other meanings.
	}
	return nil
}

func parseMoment(text string) (time.Time, bool) {
	if age, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-age.Abs()), text[0] != '+'
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// span is where partitions start and end.
type span struct{ starts, ends offsets }

func measureSpan(ctx context.Context, client *kgo.Client, partitions []kafka.TopicPartition, committedOnly bool) (s span, err error) {
	if s.starts, err = awaitOffsets(ctx, client, partitions, logStart, committedOnly); err == nil {
		s.ends, err = awaitOffsets(ctx, client, partitions, logEnd, committedOnly)
	}
	return s, err
}

// nearest returns offset plus shift, kept within the partition.
func (s span) nearest(p kafka.TopicPartition, offset, shift int64) int64 {
	// The shift is bounded, not the sum, which could overflow.
	return offset + max(min(shift, s.ends[p]-offset), s.starts[p]-offset)
}

// resolve finds the position in each partition of s.
func (p position) resolve(ctx context.Context, client *kgo.Client, s span) (found offsets, err error) {
	if !p.exact && p.timestamp >= 0 {
		if found, err = awaitOffsets(ctx, client, s.ends.partitions(), p.timestamp, false); err != nil {
			return nil, err
		}
	}
	resolved := offsets{}
	for partition, offset := range s.ends {
		switch {
		case p.exact:
			offset = p.offset
		case p.timestamp == logStart:
			offset = s.starts[partition]
		case p.timestamp >= 0 && found[partition] >= 0: // Else no record is that recent.
			offset = found[partition]
		}
		resolved[partition] = s.nearest(partition, offset, p.shift)
	}
	return resolved, nil
}
