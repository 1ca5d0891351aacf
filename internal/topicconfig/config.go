// Package topicconfig is the one table of topic settings, with Kafka 4's
// names, units, defaults and ranges. It checks a value before it is stored,
// and turns stored values into an immutable snapshot for the data path.
package topicconfig

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

// Config is one topic's effective settings. It never changes once shared.
// Durations saturate at the greatest time.Duration, which means "never".
type Config struct {
	SegmentBytes       int64
	SegmentAge         time.Duration
	SegmentJitter      time.Duration
	SegmentIndexBytes  int
	IndexIntervalBytes int

	Delete, Compact   bool          // The cleanup policy. With neither, nothing is removed.
	Retention         time.Duration // Negative for no limit.
	RetentionBytes    int64         // Negative for no limit.
	DeleteRetention   time.Duration
	MinCompactionLag  time.Duration
	MaxCompactionLag  time.Duration
	MinCleanableRatio float64

	MaxMessageBytes      int
	MaxDecompressedBytes int
	FlushMessages        int64
	FlushInterval        time.Duration

	MinISR          int
	UncleanElection bool

	LeaderThrottled, FollowerThrottled *ReplicaSet

	Compression string // "producer", "uncompressed", "gzip", "snappy", "lz4" or "zstd".
	GzipLevel   int
	LZ4Level    int
	ZstdLevel   int

	LogAppendTime      bool
	TimestampBeforeMax int64 // In milliseconds.
	TimestampAfterMax  int64 // In milliseconds.
}

// MaxValueBytes bounds a stored value.
const MaxValueBytes = math.MaxInt16

// Validate returns an INVALID_CONFIG error unless name is a topic setting and
// value is in its domain.
func Validate(name, value string) error {
	setting, ok := Lookup(name)
	if !ok {
		return kafka.Errorf(kerr.InvalidConfig, "unknown or unsupported topic setting %.100q", name)
	}
	if len(value) > MaxValueBytes {
		return kafka.Errorf(kerr.InvalidConfig, "%s: the value is over %d bytes", name, MaxValueBytes)
	}
	if err := setting.Check(value); err != nil {
		return kafka.Errorf(kerr.InvalidConfig, "%s: %w", name, err)
	}
	return nil
}

// ValidateRelations returns an INVALID_CONFIG error if values, each valid by
// itself, contradict each other.
func ValidateRelations(values map[string]string) error {
	if c := Resolve(values); c.MinCompactionLag > c.MaxCompactionLag {
		return kafka.Errorf(kerr.InvalidConfig, "min.compaction.lag.ms must not exceed max.compaction.lag.ms")
	}
	return nil
}

// Resolve lays values, keyed by topic-level name, over the defaults. Later
// layers win.
//
// Ranges are Validate's business: what was once accepted and stored stays in
// force. A value of the wrong type leaves the one beneath it in force.
func Resolve(layers ...map[string]string) *Config {
	c := new(Config)
	for _, setting := range Settings {
		if setting.field == nil {
			continue
		}
		field := setting.field(c)
		assign(field, setting.Default)
		for _, layer := range layers {
			if value, ok := layer[setting.Name]; ok {
				assign(field, strings.TrimSpace(value))
			}
		}
	}
	return c
}

// ByTopicName picks the defaults for topics out of dynamic broker settings, and
// keys them by topic-level name.
func ByTopicName(broker map[string]string) map[string]string {
	if len(broker) == 0 {
		return nil
	}
	defaults := make(map[string]string)
	for _, setting := range Settings {
		if value, set := broker[setting.BrokerName]; set {
			defaults[setting.Name] = value
		}
	}
	return defaults
}

// appendTimeFlag is a boolean that is spelled as a timestamp type.
type appendTimeFlag bool

// cleanupPolicy is a Config seen as the two flags that one list sets.
type cleanupPolicy Config

func assign(field any, value string) {
	switch field := field.(type) {
	case *cleanupPolicy:
		policies := SplitList(value)
		field.Delete, field.Compact = slices.Contains(policies, "delete"), slices.Contains(policies, "compact")
	case **ReplicaSet:
		if set, err := parseReplicaSet(value); err == nil {
			*field = set
		}
	case *float64:
		if f, err := strconv.ParseFloat(value, 64); err == nil {
			*field = f
		}
	case *string:
		*field = value
	case *appendTimeFlag:
		*field = value == logAppendTime
	case *bool:
		if b, err := strconv.ParseBool(strings.ToLower(value)); err == nil {
			*field = b
		}
	case *int:
		if n, err := strconv.Atoi(value); err == nil {
			*field = n
		}
	case *int64:
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			*field = n
		}
	case *time.Duration:
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			*field = Millis(n)
		}
	default:
		panic("topicconfig: a setting's field has a type that cannot be assigned")
	}
}

// Millis converts milliseconds to a duration, saturating instead of
// overflowing: Kafka spells "never" as the greatest long, or as a negative one.
func Millis(ms int64) time.Duration {
	if ms > math.MaxInt64/int64(time.Millisecond) {
		return math.MaxInt64
	}
	return time.Duration(max(ms, -1)) * time.Millisecond
}
