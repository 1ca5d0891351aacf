package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"highwater/internal/auth"
	"highwater/internal/topicconfig"
)

// Sources are where settings come from. Each wins over those before it.
type Sources struct {
	File      string   // The path of a properties file, or "" for none but a container's mounted one.
	Environ   []string // As from os.Environ.
	Overrides []string // Each is key=value.

	// These stand in for the machine, and are optional.
	Hostname string // What a listener without a host advertises.
	Root     string // Where a container's mounts are looked for, in place of /.
}

// Config is one node's effective settings.
type Config struct {
	values   map[string]string // Every setting in the table and every given key, trimmed.
	origins  map[string]string // Of the values that are not the table's defaults.
	given    map[string]bool   // Every key that a source named, known or not.
	warnings []string

	file      string
	root      string // Where a container's mounts are looked for.
	environ   []string
	hostname  string // "" for the machine's own.
	container bool   // The image's defaults apply.

	// Derived from values.
	nodeID             int32
	logDirs            []string
	metadataDir        string
	seeds              []Seed
	listeners          []Listener
	protocols          map[string]auth.Protocol // By listener, in upper case.
	interBroker        string
	controllerListener string
}

// Load reads, checks and completes the settings. An error is one line, and
// starts with the key at fault.
func Load(src Sources) (*Config, error) {
	c, err := read(src)
	if err != nil {
		return nil, err
	}
	// Each step relies on those before it.
	for _, step := range []func() error{
		c.checkZooKeeper,
		c.checkValues,
		c.checkRelations,
		c.resolveIdentity,
		c.resolveDirectories,
		c.resolveSeeds,
		c.resolveListeners,
		c.checkHTTPAddress,
		c.checkAddressLimits,
		c.adoptImageSecrets,
		c.checkProtection,
	} {
		if err := step(); err != nil {
			return nil, c.withHints(err)
		}
	}
	c.warnOfLoopback()
	c.warnOfIdleProtection()
	c.warnOfIgnoredKeys()
	return c, nil
}

// Warnings describes what was set but has no effect, or looks mistaken.
func (c *Config) Warnings() []string { return slices.Clone(c.warnings) }

// IsSet reports whether a source gave key a value, even an empty one.
func (c *Config) IsSet(key string) bool {
	mustFind(key)
	return c.given[key]
}

// String returns a setting's text.
func (c *Config) String(key string) string {
	mustFind(key)
	return c.values[key]
}

// List returns the items of a comma-separated setting.
func (c *Config) List(key string) []string { return topicconfig.SplitList(c.String(key)) }

// Bool returns a boolean setting.
func (c *Config) Bool(key string) bool {
	if mustFind(key).Type != topicconfig.Boolean {
		panic("config: " + key + " is not a boolean")
	}
	return strings.EqualFold(c.values[key], "true")
}

// Int64 returns a numeric setting.
func (c *Config) Int64(key string) int64 {
	n, err := strconv.ParseInt(c.String(key), 10, 64)
	if err != nil {
		panic("config: " + key + " is not a number")
	}
	return n
}

// Int returns a numeric setting.
func (c *Config) Int(key string) int { return int(c.Int64(key)) }

// Float returns a setting that may have a fraction.
func (c *Config) Float(key string) float64 {
	f, err := strconv.ParseFloat(c.String(key), 64)
	if err != nil {
		panic("config: " + key + " is not a number")
	}
	return f
}

// Duration returns a setting that is in milliseconds. It saturates.
func (c *Config) Duration(key string) time.Duration {
	if !strings.HasSuffix(key, ".ms") {
		panic("config: " + key + " is not in milliseconds")
	}
	return topicconfig.Millis(c.Int64(key))
}

// NodeID returns this node's id.
func (c *Config) NodeID() int32 { return c.nodeID }

// IsBroker reports whether this node holds partitions and serves clients.
func (c *Config) IsBroker() bool { return slices.Contains(c.List(keyRoles), "broker") }

// IsController reports whether this node votes in the quorum.
func (c *Config) IsController() bool { return slices.Contains(c.List(keyRoles), "controller") }

// ClusterID returns the cluster that this node must belong to, or "" for any.
func (c *Config) ClusterID() string { return c.String(keyClusterID) }

// LogDirs returns the directories for partitions: none unless this is a broker.
func (c *Config) LogDirs() []string { return slices.Clone(c.logDirs) }

// MetadataDir returns the directory for Raft's state. It may be a log directory.
func (c *Config) MetadataDir() string { return c.metadataDir }

// Seeds returns the controllers that were listed, or else this node alone.
func (c *Config) Seeds() []Seed { return slices.Clone(c.seeds) }

// Listeners returns every address to bind for the Kafka protocol.
func (c *Config) Listeners() []Listener { return slices.Clone(c.listeners) }

// InterBrokerListener names the listener that followers fetch from. It is ""
// unless this node is a broker.
func (c *Config) InterBrokerListener() string { return c.interBroker }

// ControllerListener names the listener at which controllers are reached.
func (c *Config) ControllerListener() string { return c.controllerListener }

// TopicDefaults returns the defaults for topics that were set on this node,
// by their topic-level names and in their topic-level units.
func (c *Config) TopicDefaults() map[string]string {
	defaults := make(map[string]string)
	for _, topic := range topicconfig.Settings {
		if topic.BrokerName == "" {
			continue
		}
		for _, fallback := range slices.Backward(topic.Fallbacks) {
			if c.given[fallback.Name] {
				defaults[topic.Name] = topic.InOwnUnit(fallback.Name, c.values[fallback.Name])
			}
		}
		if c.given[topic.BrokerName] {
			defaults[topic.Name] = c.values[topic.BrokerName]
		}
	}
	return defaults
}

func (c *Config) givenKeys() []string { return slices.Sorted(maps.Keys(c.given)) }
