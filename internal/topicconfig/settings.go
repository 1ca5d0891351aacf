package topicconfig

import (
	"math"
	"slices"
	"strconv"
)

// MinISRKey names the one setting that the controller must read too.
const MinISRKey = "min.insync.replicas"

const (
	never           = "9223372036854775807"
	logAppendTime   = "LogAppendTime"
	onlyTiered      = "Matters only with tiered storage, which is always off."
	millisPerMinute = 60 * 1000
	millisPerHour   = 60 * millisPerMinute
)

// Setting describes one topic setting.
type Setting struct {
	Name string
	Domain
	Default string
	Help    string

	// BrokerName is the broker setting that replaces Default, in the same unit.
	// It is empty if there is none.
	BrokerName string
	// Fallbacks are consulted in order when BrokerName is not set.
	Fallbacks []Synonym

	field func(*Config) any // Points at where the value goes, if the data path needs it.
}

// Synonym is a further broker setting for the same default.
type Synonym struct {
	Name string
	Domain
	Default string
	Scale   int64 // Its value times Scale is in the topic setting's unit.
}

// Lookup finds a setting by its topic-level name.
func Lookup(name string) (Setting, bool) {
	i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Name == name })
	if i < 0 {
		return Setting{}, false
	}
	return Settings[i], true
}

// LookupDefault finds a setting by its BrokerName.
func LookupDefault(brokerName string) (Setting, bool) {
	i := slices.IndexFunc(Settings, func(s Setting) bool { return s.BrokerName == brokerName })
	if i < 0 || brokerName == "" {
		return Setting{}, false
	}
	return Settings[i], true
}

// InOwnUnit converts a valid value that was given under any of s's names.
func (s Setting) InOwnUnit(name, value string) string {
	for _, fallback := range s.Fallbacks {
		if n, err := strconv.ParseInt(value, 10, 64); err == nil && fallback.Name == name {
			return strconv.FormatInt(max(n*fallback.Scale, -1), 10) // -1 is "no limit" in every unit.
		}
	}
	return value
}

// Settings lists every topic setting, by name. It must not be modified.
var Settings = []Setting{
	{
		Name: "cleanup.policy", BrokerName: "log.cleanup.policy",
		Domain: Domain{Type: List, Choices: []string{"compact", "delete"}, refuse: refuseEmptyItems}, Default: "delete",
		Help:  "With delete, retention removes old segments. With compact, only the last record of each key is kept. Empty keeps everything.",
		field: func(c *Config) any { return (*cleanupPolicy)(c) },
	},
	{
		Name: "compression.gzip.level", BrokerName: "compression.gzip.level",
		Domain: Domain{Type: Int, Min: 1, Max: 9, Choices: []string{"-1"}}, Default: "-1",
		Help:  "The level at which the broker compresses with gzip. -1 leaves the choice to the codec.",
		field: func(c *Config) any { return &c.GzipLevel },
	},
	{
		Name: "compression.lz4.level", BrokerName: "compression.lz4.level",
		Domain: Between(Int, 1, 17), Default: "9",
		Help:  "The level at which the broker compresses with lz4.",
		field: func(c *Config) any { return &c.LZ4Level },
	},
	{
		Name: "compression.type", BrokerName: "compression.type",
		Domain: OneOf("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"), Default: "producer",
		Help:  "The codec of stored batches. With producer, each batch is stored as it was sent.",
		field: func(c *Config) any { return &c.Compression },
	},
	{
		Name: "compression.zstd.level", BrokerName: "compression.zstd.level",
		Domain: Between(Int, -131072, 22), Default: "3",
		Help:  "The level at which the broker compresses with zstd.",
		field: func(c *Config) any { return &c.ZstdLevel },
	},
	{
		Name: "delete.retention.ms", BrokerName: "log.cleaner.delete.retention.ms",
		Domain: AtLeast(Long, 0), Default: "86400000",
		Help:  "How long a tombstone stays readable after compaction first passes it.",
		field: func(c *Config) any { return &c.DeleteRetention },
	},
	{
		Name:   "errors.deadletterqueue.group.enable",
		Domain: deadLetterQueue, Default: "false",
		Help: "Share groups are not supported, so true is refused.",
	},
	{
		Name: "file.delete.delay.ms", BrokerName: "log.segment.delete.delay.ms",
		Domain: AtLeast(Long, 0), Default: "60000",
		Help: "Has no effect: a removed segment's files go at once, and reads in progress still finish.",
	},
	{
		Name: "flush.messages", BrokerName: "log.flush.interval.messages",
		Domain: AtLeast(Long, 1), Default: never,
		Help:  "Sync a log once this many records are unsynced. With 1, an acks=all write is acknowledged only when it is on the disk of every in-sync replica.",
		field: func(c *Config) any { return &c.FlushMessages },
	},
	{
		Name: "flush.ms", BrokerName: "log.flush.interval.ms",
		Fallbacks: []Synonym{{Name: "log.flush.scheduler.interval.ms", Domain: AtLeast(Long, 0), Default: never, Scale: 1}},
		Domain:    AtLeast(Long, 0), Default: never,
		Help:  "Sync a log once a record has been unsynced this long. Logs are synced about once a minute in any case.",
		field: func(c *Config) any { return &c.FlushInterval },
	},
	{
		Name:   "follower.replication.throttled.replicas",
		Domain: throttledReplicas, Default: "",
		Help:  "The replicas, as partition:broker or *, that fetch within follower.replication.throttled.rate while they are out of sync.",
		field: func(c *Config) any { return &c.FollowerThrottled },
	},
	{
		Name: "index.interval.bytes", BrokerName: "log.index.interval.bytes",
		Domain: AtLeast(Int, 0), Default: "4096",
		Help:  "The bytes of log between two index entries.",
		field: func(c *Config) any { return &c.IndexIntervalBytes },
	},
	{
		Name:   "leader.replication.throttled.replicas",
		Domain: throttledReplicas, Default: "",
		Help:  "The replicas, as partition:broker or *, that serve out-of-sync followers within leader.replication.throttled.rate when they lead.",
		field: func(c *Config) any { return &c.LeaderThrottled },
	},
	{
		Name: "local.retention.bytes", BrokerName: "log.local.retention.bytes",
		Domain: AtLeast(Long, -2), Default: "-2",
		Help: onlyTiered,
	},
	{
		Name: "local.retention.ms", BrokerName: "log.local.retention.ms",
		Domain: AtLeast(Long, -2), Default: "-2",
		Help: onlyTiered,
	},
	{
		Name: "max.compaction.lag.ms", BrokerName: "log.cleaner.max.compaction.lag.ms",
		Domain: AtLeast(Long, 1), Default: never,
		Help:  "Compact a log once it has an uncompacted record this old, however little of it is uncompacted.",
		field: func(c *Config) any { return &c.MaxCompactionLag },
	},
	{
		Name: "max.decompressed.message.bytes", BrokerName: "max.decompressed.message.bytes",
		Domain: Between(Int, 1, 2147483639), Default: "2147483639",
		Help:  "The largest record that a producer may write in a compressed batch, measured after decompression. A whole batch may expand to only 128 MiB in any case.",
		field: func(c *Config) any { return &c.MaxDecompressedBytes },
	},
	{
		Name: "max.message.bytes", BrokerName: "message.max.bytes",
		Domain: AtLeast(Int, 0), Default: "1048588",
		Help:  "The largest batch that a producer may write, measured after compression.",
		field: func(c *Config) any { return &c.MaxMessageBytes },
	},
	{
		Name: "message.timestamp.after.max.ms", BrokerName: "log.message.timestamp.after.max.ms",
		Domain: AtLeast(Long, 0), Default: "3600000",
		Help:  "Refuse a record whose CreateTime is further than this ahead of the broker's clock.",
		field: func(c *Config) any { return &c.TimestampAfterMax },
	},
	{
		Name: "message.timestamp.before.max.ms", BrokerName: "log.message.timestamp.before.max.ms",
		Domain: AtLeast(Long, 0), Default: never,
		Help:  "Refuse a record whose CreateTime is further than this behind the broker's clock.",
		field: func(c *Config) any { return &c.TimestampBeforeMax },
	},
	{
		Name: "message.timestamp.type", BrokerName: "log.message.timestamp.type",
		Domain: OneOf("CreateTime", logAppendTime), Default: "CreateTime",
		Help:  "Whether records keep the producer's timestamp or get the leader's.",
		field: func(c *Config) any { return (*appendTimeFlag)(&c.LogAppendTime) },
	},
	{
		Name: "min.cleanable.dirty.ratio", BrokerName: "log.cleaner.min.cleanable.ratio",
		Domain: Between(Double, 0, 1), Default: "0.5",
		Help:  "Compact a log once this share of its bytes is uncompacted.",
		field: func(c *Config) any { return &c.MinCleanableRatio },
	},
	{
		Name: "min.compaction.lag.ms", BrokerName: "log.cleaner.min.compaction.lag.ms",
		Domain: AtLeast(Long, 0), Default: "0",
		Help:  "Compaction leaves records younger than this alone.",
		field: func(c *Config) any { return &c.MinCompactionLag },
	},
	{
		Name: MinISRKey, BrokerName: MinISRKey,
		Domain: AtLeast(Int, 1), Default: "1",
		Help:  "With fewer in-sync replicas than this, acks=all writes are refused and no new record becomes readable. It is capped at the number of replicas.",
		field: func(c *Config) any { return &c.MinISR },
	},
	{
		Name: "preallocate", BrokerName: "log.preallocate",
		Domain: Domain{Type: Boolean}, Default: "false",
		Help: "Has no effect: a segment's file grows as it is written.",
	},
	{
		Name: "remote.copy.lag.bytes", BrokerName: "log.remote.copy.lag.bytes",
		Domain: AtLeast(Long, -1), Default: "-1",
		Help: onlyTiered,
	},
	{
		Name: "remote.copy.lag.ms", BrokerName: "log.remote.copy.lag.ms",
		Domain: AtLeast(Long, -1), Default: "0",
		Help: onlyTiered,
	},
	{
		Name:   "remote.log.copy.disable",
		Domain: Domain{Type: Boolean}, Default: "false",
		Help: onlyTiered,
	},
	{
		Name:   "remote.log.delete.on.disable",
		Domain: Domain{Type: Boolean}, Default: "false",
		Help: onlyTiered,
	},
	{
		Name:   "remote.storage.enable",
		Domain: TieredStorage, Default: "false",
		Help: "Tiered storage is not supported, so true is refused.",
	},
	{
		Name: "retention.bytes", BrokerName: "log.retention.bytes",
		Domain: AtLeast(Long, math.MinInt64), Default: "-1",
		Help:  "Remove a partition's oldest segments while the rest holds at least this much. -1 sets no limit.",
		field: func(c *Config) any { return &c.RetentionBytes },
	},
	{
		Name: "retention.ms", BrokerName: "log.retention.ms",
		Fallbacks: []Synonym{
			{Name: "log.retention.minutes", Domain: AtLeast(Int, -1), Default: "10080", Scale: millisPerMinute},
			{Name: "log.retention.hours", Domain: AtLeast(Int, -1), Default: "168", Scale: millisPerHour},
		},
		Domain: AtLeast(Long, -1), Default: "604800000",
		Help:  "Remove a segment once its newest record is this old. -1 sets no limit.",
		field: func(c *Config) any { return &c.Retention },
	},
	{
		Name: "segment.bytes", BrokerName: "log.segment.bytes",
		Domain: AtLeast(Int, 1<<20), Default: "1073741824",
		Help:  "Start a new segment before the active one grows past this size.",
		field: func(c *Config) any { return &c.SegmentBytes },
	},
	{
		Name: "segment.index.bytes", BrokerName: "log.index.size.max.bytes",
		Domain: AtLeast(Int, 4), Default: "10485760",
		Help:  "Start a new segment when an index of the active one reaches this size.",
		field: func(c *Config) any { return &c.SegmentIndexBytes },
	},
	{
		Name: "segment.jitter.ms", BrokerName: "log.roll.jitter.ms",
		Fallbacks: []Synonym{{Name: "log.roll.jitter.hours", Domain: AtLeast(Int, 0), Default: "0", Scale: millisPerHour}},
		Domain:    AtLeast(Long, 0), Default: "0",
		Help:  "Shorten each segment's lifetime by a random time up to this, so that logs do not all roll at once.",
		field: func(c *Config) any { return &c.SegmentJitter },
	},
	{
		Name: "segment.ms", BrokerName: "log.roll.ms",
		Fallbacks: []Synonym{{Name: "log.roll.hours", Domain: AtLeast(Int, 1), Default: "168", Scale: millisPerHour}},
		Domain:    AtLeast(Long, 1), Default: "604800000",
		Help:  "Start a new segment when the active one is this old.",
		field: func(c *Config) any { return &c.SegmentAge },
	},
	{
		Name: "unclean.leader.election.enable", BrokerName: "unclean.leader.election.enable",
		Domain: Domain{Type: Boolean}, Default: "false",
		Help:  "When no replica that is known to be complete is alive, elect another. This can lose acknowledged records.",
		field: func(c *Config) any { return &c.UncleanElection },
	},
}
